import { withArtifact } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { button, eventually, inspector } from "./browser.ts";
import { butler, counting, cutOffChat } from "./chats.ts";

test("a chat that failed, was aborted or spent its budget says so and why, in the list and on its page", async () => {
  const { page, main, entries, open, store } = await inspector();
  const failing = butler(undefined, { model: scriptedModel([new Error("No route.")]) });
  await failing.run("Hi.", { store, chatId: "a" }).catch(() => {});
  await cutOffChat(store, "b");
  await butler().run("Hi.", { store, chatId: "c", budget: { requests: 1 } });
  const expected = { a: /failed.*No route/s, b: /aborted.*was aborted/s, c: /budget.*budget of 1 request\./s };
  for (const [chat, text] of Object.entries(expected)) {
    await open({ chat });
    await eventually(() => entries.and(page.locator("[aria-current]")).innerText()).toMatch(text);
    await eventually(() => main.locator("> header").innerText()).toMatch(text);
  }
  await page.getByLabel("Status").selectOption("failed");
  await eventually(() => entries.allInnerTexts()).toEqual([expect.stringMatching(expected.a)]);
});

test("a search finds text in the middle of a chat, and the chat opens with every match on show", async () => {
  const { page, main, entries, open, store } = await inspector();
  const rows = Array.from({ length: 900 }, (_, at) => ({ at, note: at === 700 ? "Marzipan is late" : "" }));
  const record = {
    lines: Array.from({ length: 900 }, (_, at) => (at === 800 ? 'more marzipan in "C:\\sweets"' : `line ${at}`)),
  };
  const results = [
    `${"Filler. ".repeat(900)}The marzipan melted.`,
    withArtifact("Table.", rows),
    withArtifact("Log.", record),
  ];
  const weather = { toolCalls: results.map(() => ({ name: "weather", args: { city: "Oslo" } })) };
  const model = scriptedModel([weather, "All is well."]);
  await butler(() => results.shift(), { model }).run("Hi.", { store, chatId: "order-17" });
  await butler().run("Hi.", { store, chatId: "other" });
  await open();
  await page.getByLabel("Search chats").fill("marzipan");
  await eventually(() => entries.allInnerTexts()).toEqual([
    expect.stringMatching(/The marzipan melted\..*Butler: All is well\..*order-17/s),
  ]);
  expect(await entries.locator("mark").innerText()).toBe("marzipan");
  await entries.click();
  await eventually(() => main.locator("mark:visible").allInnerTexts()).toEqual(["marzipan", "Marzipan", "marzipan"]);
  await main.getByRole("row", { name: "701 700 Marzipan is late" }).waitFor();

  await main.getByLabel("Find in this chat").fill("is late");
  await eventually(() => main.locator("mark:visible").allInnerTexts()).toEqual(["is late"]);
  await main.getByLabel("Find in this chat").fill('in "C:\\sweets"');
  await eventually(() => main.locator("mark:visible").allInnerTexts()).toEqual(['in \\"C:\\\\sweets\\"']);
  await main.getByLabel("Find in this chat").fill("nougat");
  await main.getByText("Nothing matches.").waitFor();
});

test("a match far down a long chat can be seen among the messages around it", async () => {
  const { main, open, store } = await inspector();
  await counting(store, 600).chat;
  await open({ chat: "count", find: "Number 400." });
  await button(main, "Show in the chat").click();
  const topOf = async (number) => (await main.getByText(`Number ${number}.`, { exact: true }).boundingBox()).y;
  await eventually(async () => [(await topOf(399)) > 100, (await topOf(401)) < 700]).toEqual([true, true]);
});

test("the keyboard gets from a long list to the open chat at once", async () => {
  const { page, entries, open, store } = await inspector();
  for (let at = 1; at <= 105; at++) await butler().run(`Question ${at}.`, { store });
  await open();
  await entries.first().waitFor();
  async function press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  }
  const focused = (selector) => page.locator(`${selector}:focus-within`);
  await press("/", "Tab", "ArrowDown", "ArrowDown", "ArrowUp");
  expect(await focused("li").innerText()).toContain("Question 104.");
  await press("Enter");
  await focused("main").getByRole("heading", { name: "Question 104." }).waitFor();

  await entries.nth(1).focus();
  await press("Tab", "Tab");
  expect(await focused("main").count()).toBe(1);
  await button(page, "Show more chats").click();
  await eventually(() => entries.count()).toBe(105);
});
