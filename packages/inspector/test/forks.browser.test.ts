import { forkChat, listSteps, resumeChat } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { beginRerun } from "../../core/src/api/fork.ts";
import { button, eventually, inspector } from "./browser.ts";
import { butler, call, PNG, WEATHER_STEP } from "./chats.ts";

test("a fork changes only what was edited, and Escape loses no edit", async () => {
  const { page, main, panel, open, store } = await inspector();
  const attachments = [{ mediaType: "image/png", name: "sky.png", data: PNG.toString("base64") }];
  await butler(() => Promise.reject(new Error("no signal"))).run(
    { content: "Hi.", attachments },
    { store, chatId: "c" },
  );
  const field = panel.getByLabel("Outcome in the fork");
  async function forkedOutcome(step) {
    await button(panel, "Fork with this edit").click();
    await main.getByText(`forked from step ${step}`).waitFor();
    const fork = new URLSearchParams(new URL(page.url()).hash.slice(1)).get("chat");
    return (await listSteps(fork, { store })).at(-1).outcome;
  }

  await open({ chat: "c", step: "1" });
  await field.fill("Hello.");
  await page.keyboard.press("Escape");
  await eventually(() => panel.evaluate((element) => element === document.activeElement)).toBe(true);
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "detached" });
  await main.getByRole("link", { name: "Step 1", exact: true }).click();
  expect(await field.inputValue()).toBe("Hello.");
  expect(await forkedOutcome("1")).toMatchObject({ content: "Hello.", attachments });
  await main.getByRole("heading", { name: "Hello." }).waitFor();
  await main.getByRole("img", { name: "sky.png" }).waitFor();
  await main.getByText("This fork has not been resumed yet.").waitFor();

  await open({ chat: "c", step: WEATHER_STEP });
  await field.fill("Error: try later");
  expect(await forkedOutcome(WEATHER_STEP)).toMatchObject({ content: "Error: try later", isError: true });

  await open({ chat: "c", step: WEATHER_STEP });
  await panel.getByLabel("It is an error").uncheck();
  expect((await forkedOutcome(WEATHER_STEP)).isError).toBeUndefined();
});

test("a fork stands beside its original, with what differs marked, and a step of either opens", async () => {
  const { main, panel, open, store } = await inspector();
  const agent = butler(() => "Sun all day in Oslo.");
  const history = [1, 2, 3].map((day) => ({ from: "user", to: "Butler", content: `Day ${day}.` }));
  await agent.run("Hi.", { store, chatId: "c", history });
  const fork = await forkChat("c", { store, at: WEATHER_STEP, replace: "Rain all day in Oslo." });
  await open({ chat: "c" });
  await main.getByText("Forks and reruns (1)").click();
  await main.getByRole("link", { name: "Compare with the fork" }).click();
  await main.getByText("Only in the original").waitFor();
  await resumeChat(fork, { store, agents: [agent], silent: true });
  await eventually(() => main.locator("mark").allInnerTexts()).toEqual(["Sun", "Rain", "Sun", "Rain"]);

  const [before, after] = await Promise.all(
    ["Sun", "Rain"].map((sky) => main.getByText(`I hear: ${sky}`).boundingBox()),
  );
  expect([after.y === before.y, after.x > before.x + before.width]).toEqual([true, true]);
  await button(main, "Show 3 unchanged rows").click();
  await eventually(() => main.getByText("Day 1.").count()).toBe(2);
  for (const [side, sky] of ["Sun", "Rain"].entries()) {
    await main.getByRole("link", { name: "the run of weather" }).nth(side).click();
    await eventually(() => panel.getByLabel("Outcome in the fork").inputValue()).toContain(sky);
  }
  await store.delete("c");
  await open({ chat: fork });
  await main.getByRole("link", { name: "Compare" }).click();
  await main.getByText("The original cannot be shown.").waitFor();
});

test("a rerun stands beside its original, with a call that only it made", async () => {
  const { main, entries, open, store } = await inspector();
  const approving = { needsApproval: true, humanInput: () => ({ approve: true }) };
  await butler(undefined, approving).run("Hi.", { store, chatId: "c" });
  const rerun = await beginRerun("c", store);
  const model = scriptedModel([call("weather", { city: "Lyon" }), call("weather", { city: "Oslo" }), "I hear: Sun."]);
  await resumeChat(rerun, { store, agents: [butler(undefined, { ...approving, model })], silent: true });
  await open({ chat: rerun, view: "compare" });
  await entries.getByText("Rerun ·").waitFor();
  await eventually(() => main.locator(".sides").innerText()).toMatch(/Original.*30 tokens.*Rerun.*45 tokens/s);
  expect(await main.locator(".pair:not(.sides, [data-same])").allInnerTexts()).toEqual([
    expect.stringMatching(/^Only in the rerun.*Lyon.*was not run/s),
  ]);
});
