import { describe, expect, test } from "vitest";
import { usePostgres } from "../../stores/test/postgres.ts";
import { button, eventually, inspector } from "./browser.ts";
import { newStore, refundsChat } from "./chats.ts";

const postgres = usePostgres();

const cardOf = (main, order) => main.getByRole("group").filter({ hasText: order });

test("a second click where an Approve was approves nothing else, however soon or late it comes", async () => {
  const { page, main, open, store } = await inspector();
  const { resume } = await refundsChat(store, "c", ["A17", "A18"]);
  await open({ chat: "c" });
  const [upper, lower] = ["A17", "A18"].map((order) => button(cardOf(main, order), "Approve"));
  await lower.click({ trial: true });
  const [before, { x, y }] = [await upper.boundingBox(), await lower.boundingBox()];
  await lower.dblclick();
  await cardOf(main, "A18").getByText("The answer is stored.").waitFor();
  // By this update the page has learnt that the question is no longer pending.
  await page.waitForResponse(
    async (response) => response.url().includes("/api/chat?") && (await response.json()).pending.length === 1,
  );
  await upper.click({ trial: true });
  expect(await upper.boundingBox()).toEqual(before);
  await page.mouse.click(x + 5, y + 5);
  await button(cardOf(main, "A17"), "Refuse").click();
  await cardOf(main, "A17").getByText("The answer is stored. Refused").waitFor();
  expect(await resume()).toEqual(["A18"]);
  await button(main, "Dismiss").click();
  await main.getByRole("region", { name: "Questions" }).waitFor({ state: "detached" });
});

test("an edit of one call outlasts someone else's answer to another, which is shown in its place", async () => {
  const { main, open, store, newTab } = await inspector();
  const { resume } = await refundsChat(store, "c", ["A17", "A18"]);
  const other = await newTab();
  await Promise.all([open({ chat: "c" }), other.open({ chat: "c" })]);
  await button(cardOf(main, "A17"), "Edit arguments").click();
  await main.getByLabel("Edited arguments").fill('{ "order": "B1" }');
  const writer = await store.open("c");
  await main.getByText("Running…").waitFor();
  await writer.close();
  await cardOf(other.main, "A18").getByLabel("Your name").fill("Kim");
  await button(cardOf(other.main, "A18"), "Refuse").click();
  await cardOf(main, "A18").getByText("it stands: Refused by Kim").waitFor();
  await button(main, "Approve as edited").click();
  await main.getByText("The answer is stored.").waitFor();
  expect(await resume()).toEqual(["B1"]);
});

describe.each([
  ["a folder", newStore],
  ["PostgreSQL", () => postgres.fresh()],
])("in %s", (_, newChats) => {
  test("of two operators who answer at once, the loser is told whose answer stands", async () => {
    const chats = newChats();
    const { resume } = await refundsChat(chats.store, "c", ["A17"]);
    // Each has a server of their own, so only the store stands between them.
    const tabs = await Promise.all([inspector({}, chats), inspector({}, chats)]);
    const operators = [
      { ...tabs[0], name: "Ann", action: "Approve", verdict: "Approved by Ann", paid: ["A17"] },
      { ...tabs[1], name: "Ben", action: "Refuse", verdict: "Refused by Ben", paid: [] },
    ];
    const bothSent = Promise.all(operators.map(({ page }) => page.waitForRequest(/api\/answer/)));
    for (const { page, main, open, name } of operators) {
      await page.route(/api\/answer/, (route) => bothSent.then(() => route.continue()));
      await open({ chat: "c" });
      await main.getByLabel("Your name").fill(name);
    }
    await Promise.all(operators.map(({ main, action }) => button(main, action).click()));

    const verdicts = () => Promise.all(operators.map(({ main }) => main.locator(".verdict").innerText()));
    await eventually(async () => (await verdicts()).filter((text) => text.includes("stored")).length).toBe(2);
    const hasWon = (await verdicts()).map((text) => text.startsWith("The answer is stored."));
    const [winner, loser] = hasWon[0] ? operators : operators.toReversed();
    expect(await resume()).toEqual(winner.paid);
    await loser.main.getByText("Done.").waitFor();
    expect(await loser.main.getByRole("alert").innerText()).toBe(
      `Your answer was not stored. Another came first, and it stands: ${winner.verdict}`,
    );
    expect(await loser.main.getByText("The answer is stored.").count()).toBe(0);

    await loser.page.getByLabel("Search chats").fill("done");
    await eventually(() => loser.entries.locator("mark").allInnerTexts()).toEqual(["Done"]);
  });
});
