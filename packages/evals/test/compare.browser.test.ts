import { evaluate } from "conversable/evals";
import { expect, test } from "vitest";
import { eventually, inspector } from "../../inspector/test/browser.ts";
import { refunds, shop } from "./support.ts";

test("the inspector shows a thread's saved rerun beside the copy of its original", async () => {
  const { store, stored, bot } = shop();
  const thread = bot("Hello.", refunds(17), "It is paid.").thread(stored);
  for (const message of ["Hi.", "Refund me."]) await thread.send(message);
  const { store: saveTo, open, main } = await inspector();
  const { chats } = await evaluate(bot("Hello.", refunds(71), "That failed."), { store, saveTo });

  await open({ chat: chats[0].rerunId });
  await main.getByText("Compare", { exact: true }).click();
  const changed = main.locator(".pair:not([data-same])", { hasText: "That failed." });
  await eventually(() => changed.count()).toBe(1);
  expect(await changed.innerText()).toMatch(/Original.*It is paid\..*Rerun.*That failed\./is);
});
