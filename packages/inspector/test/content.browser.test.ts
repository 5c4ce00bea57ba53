import { readFileSync } from "node:fs";
import { ConversableAgent, withArtifact } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { button, eventually, inspector, PHONE } from "./browser.ts";
import { butler, call } from "./chats.ts";

test("a table of 5,000 rows has pages, whole cells and a download", async () => {
  const { page, main, open, store } = await inspector();
  const long = `${"Wordy. ".repeat(100)}The end.`;
  const rows = Array.from({ length: 5000 }, (_, at) => ({ order: `A${at + 1}`, note: at === 4999 ? long : "-" }));
  await butler(() => withArtifact("Listed.", rows)).run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  await button(main, "Unfold all").click();
  const cell = (name) => main.getByRole("cell", { name, exact: true }).waitFor();
  await cell("A50");
  await button(main, "Next page").click();
  await cell("A51");
  await main.getByRole("spinbutton", { name: "Page" }).fill("42");
  await page.keyboard.press("Enter");
  await cell("A2051");
  await button(main, "Last page").click();
  await button(main, "Show all 708 characters").click();
  await main.getByText(long).waitFor();

  const [download] = await Promise.all([page.waitForEvent("download"), main.getByText("Download CSV").click()]);
  const lines = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\r\n");
  expect([lines.length, lines[0], lines.at(-1)]).toEqual([5001, "order,note", `A5000,${long}`]);
});

test("a model's step shows a long result exactly as the model got it", async () => {
  const { panel, open, store } = await inspector();
  const model = scriptedModel([call("weather", { city: "Oslo" }), "Done."]);
  await butler(() => "Sun. ".repeat(40_000), { model }).run("Hi.", { store, chatId: "c" });
  const { content } = model.requests[1].messages.at(-1);
  expect(content.length).toBe(100_081);
  await open({ chat: "c", step: "2.1.3.1" });
  await panel.getByText("Exactly as the model got them").waitFor();
  await button(panel, "Show all 100,081 characters").click();
  await eventually(
    async () => (await panel.getByRole("article").last().locator(".text").textContent()) === content,
  ).toBe(true);
});

test("Markdown is rendered, with no raw HTML, no image and no link but to the web", async () => {
  const { main, open, store } = await inspector();
  const answer = [
    "## Today",
    "It is **warm**. See [the chart](https://example.com/chart).",
    "- Oslo\n- Lyon",
    "| City | °C |\n| --- | ---: |\n| Oslo | 21 |",
    "```js\nconst a = **b**;\n```",
    "<u>raw</u> ![map](http://127.0.0.1:1/map.png) [run](javascript:ran()) [here](/api/chats)",
    "[1]: Almanac",
  ].join("\n\n");
  await butler(undefined, { model: scriptedModel([answer]) }).run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  const body = main.getByRole("article").last().locator(".markdown");
  await body.getByRole("heading", { name: "Today" }).waitFor();
  const texts = (selector) => body.locator(selector).allInnerTexts();
  expect(await texts("strong, li, td, pre")).toEqual(["warm", "Oslo", "Lyon", "Oslo", "21", "const a = **b**;\n"]);
  expect(await texts("a, img, u")).toEqual(["the chart"]);
  expect(await body.getByRole("link").getAttribute("rel")).toBe("noreferrer");
  expect(await body.innerText()).toMatch(
    /<u>raw<\/u> \[Image not loaded: map http.*\[run\]\(javascript.*\[1\]: Almanac/s,
  );
});

test("a monologue that opens with recalled memories is named as one", async () => {
  const { main, open, store } = await inspector();
  const memory = { tools: [], check() {}, recall: async () => ["Lives in Oslo."] };
  await butler(undefined, { memory }).run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  await button(main, /^Butler's monologue/).click();
  await main.getByText("Lives in Oslo.").waitFor();
});

test("on a phone, a result deep in a team keeps its caption and its whole id", async () => {
  const { main, open, store } = await inspector(PHONE);
  const around = (recipient, name) =>
    new ConversableAgent({ name }).registerNestedChats([{ recipient, maxTurns: 1 }], { trigger: () => true });
  const team = ["A", "B", "C"].reduce(
    around,
    butler(() => Promise.reject(new Error("No signal."))),
  );
  await team.run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  await button(main, "Unfold all").click();
  const line = main.locator(".result > .line");
  const cutOff = (element) => [element, ...element.children].map((each) => each.scrollWidth > each.clientWidth);
  expect(await line.evaluate(cutOff)).toEqual([false, false, false]);
});
