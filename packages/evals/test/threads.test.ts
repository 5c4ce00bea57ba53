import { Type } from "conversable";
import { evaluate } from "conversable/evals";
import { expect, it } from "vitest";
import { agent, script } from "../../core/test/support.ts";
import { refunds, shop } from "./support.ts";

const DOWN = new Error("Down.");
const fails = (chat) => expect(chat).rejects.toThrow("Down.");

it("goes on from its own new answers, with the first state and each turn's schema", async () => {
  const { store, stored, bot, botOf, paid } = shop();
  const thread = bot(refunds(1), "One.", '{"n":2}').thread({ ...stored, state: { orders: [0] } });
  await thread.send("First.");
  await thread.send("Second.", { output: Type.Object({ n: Type.Integer() }) });
  const model = script(refunds(1), "Uno.", '{"n":3}');
  const { chats, failures } = await evaluate(botOf(model), { store });
  expect(model.requests[2].messages.map(({ content }) => content)).toContain("Uno.");
  expect(chats[0].turns[1].after).toMatchObject({ output: { n: 3 }, state: { orders: [0, 1] } });
  expect([failures, paid]).toEqual([["c, turn 2: Its output.n is now 3, and was 2."], [1]]);
});

it("a call that moves to an earlier turn is a regression", async () => {
  const { store, stored, bot } = shop();
  const thread = bot("Are you sure?", refunds(1), "Done.").thread(stored);
  for (const message of ["Refund 1.", "Yes."]) await thread.send(message);
  expect((await evaluate(bot(refunds(1), "Done.", "It is done."), { store })).failures).toEqual([
    'c, turn 1: It now runs refund {"order":1}.',
    'c, turn 2: It no longer runs refund {"order":1}.',
  ]);
});

it("a message that was tried again is sent once, and has the calls of all its attempts", async () => {
  const { store, stored, bot } = shop();
  const thread = bot(refunds(1), "", "Done.", "Bye.").thread(stored);
  await expect(thread.send("Refund.", { id: "m" })).rejects.toThrow("no answer");
  await thread.send("Refund.", { id: "m" });
  await thread.send("Thanks.");
  expect((await evaluate(bot(refunds(1), "Done.", "Bye."), { store })).chats).toMatchObject([
    { status: "same", skippedTurns: [], turns: [{ number: 2, after: { state: { orders: [1] } } }, { number: 3 }] },
  ]);
});

it("skips a turn that failed, was blocked or still waits", async () => {
  const { store, stored, bot } = shop({ needsApproval: true });
  const thread = bot(DOWN, "Hello.", refunds(1)).thread(stored);
  await fails(thread.send("Lost."));
  await thread.send("Secret.", { hooks: { beforeSend: () => "block" } });
  await thread.send("Hi.");
  await thread.send("Refund.");
  expect(await evaluate(bot("Hello."), { store })).toMatchObject({
    passed: true,
    chats: [{ status: "same", skippedTurns: [1, 2, 4], turns: [{ message: "Hi." }] }],
  });
});

it("a turn that failed after a call is rerun, and may go further", async () => {
  const { store, stored, bot } = shop();
  const thread = bot(refunds(1), DOWN, "It is paid.").thread(stored);
  await fails(thread.send("Refund both."));
  await thread.send("Well?");
  expect((await evaluate(bot(refunds(1), refunds(2), "Done.", "It is paid."), { store })).failures).toEqual([]);
  expect((await evaluate(bot(refunds(1, 1), "Done.", "It is paid."), { store })).passed).toBe(false);
});

it("a question that a new message overtook stays refused", async () => {
  const { store, stored, bot, paid } = shop({ needsApproval: true });
  const thread = bot(refunds(1), "Fine.").thread(stored);
  for (const message of ["Refund.", "No, wait."]) await thread.send(message);
  const { failures, chats } = await evaluate(bot(refunds(1), "I could not.", "Fine."), { store });
  expect(chats[0].turns[0]).toMatchObject({
    addedCalls: [],
    droppedCalls: [],
    after: { calls: [{ status: "refused" }] },
  });
  expect([failures, paid]).toEqual([[], []]);
});

it("follows an agent that was renamed along the way", async () => {
  const { store, stored, bot } = shop();
  await agent("old", { model: script("One.") })
    .thread(stored)
    .send("1");
  await bot("Two.").thread(stored).send("2");
  expect((await evaluate(bot("One.", "Two."), { store })).chats).toMatchObject([{ turns: [{}, { isChanged: false }] }]);
});

it("keeps a regression that came before a failure", async () => {
  const { store, stored, bot } = shop();
  const thread = bot(refunds(1), "One.", "Two.").thread(stored);
  for (const message of ["1", "2"]) await thread.send(message);
  expect((await evaluate(bot("No.", DOWN), { store })).failures).toEqual([
    'c: It no longer runs refund {"order":1}.',
    "c: Down.",
  ]);
});
