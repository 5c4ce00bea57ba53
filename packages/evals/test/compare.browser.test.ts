import { evaluate } from "conversable/evals";
import { expect, test } from "vitest";
import { agent, call, plainTool, script } from "../../core/test/support.ts";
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

test("a tool's inner chats are no difference, and a turn that was left out shifts no other", async () => {
  const { store, stored, bot } = shop();
  const work = plainTool("work", async (_, parent) => (await bot("Ok.").run("Help.", { parent })).summary);
  const boss = (...first) => agent("boss", { model: script(...first, call("work"), "Done.", "Bye."), tools: [work] });
  const thread = boss(new Error("No route.")).thread(stored);
  await thread.send("Lost.").catch(() => {});
  for (const message of ["Work.", "Thanks."]) await thread.send(message);
  const { store: saveTo, open, main } = await inspector();
  const { chats } = await evaluate(boss(), { store, saveTo });
  expect(chats[0].status).toBe("same");

  await open({ chat: chats[0].rerunId, view: "compare" });
  await eventually(() => main.locator(".pair:not([data-same], .sides)").allInnerTexts()).toEqual([
    expect.stringMatching(/Only in the original.*No route/is),
    expect.stringMatching(/Only in the original.*Lost\./is),
  ]);
});
