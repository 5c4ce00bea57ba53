import { ConversableAgent, memoryStore, Type, tool } from "conversable";
import { a2aHandler, answerQuestion, remoteAgent } from "conversable/server";
import { scriptedModel } from "conversable/testing";
import { pino } from "pino";
import { serve } from "srvx";
import { expect, onTestFinished, test } from "vitest";

const refunding = (order) => ({ content: "Let me see.", toolCalls: [{ name: "refund", args: { order } }] });

/** A remote agent that `a2aHandler` serves. */
async function billing(replies, handlerOptions = {}, options = {}) {
  const paid = [];
  const refund = tool({
    name: "refund",
    description: "Refund an order.",
    parameters: Type.Object({ order: Type.String() }),
    needsApproval: true,
    execute: ({ order }) => `Payment ${paid.push(order)}.`,
  });
  const [model, store, waiting] = [scriptedModel(replies), memoryStore(), []];
  const fetch = a2aHandler(new ConversableAgent({ name: "Ledger", model, tools: [refund] }), {
    store,
    authenticate: ({ headers }) => (headers.get("x-key") === "shop" ? { userId: "shop" } : undefined),
    onQuestion: (question) => waiting.push(question),
    logger: pino({ level: "silent" }),
    ...handlerOptions,
  });
  const server = await serve({ fetch, hostname: "127.0.0.1", port: 0, silent: true, gracefulShutdown: false }).ready();
  onTestFinished(() => server.close(true));
  async function staffApprove() {
    await expect.poll(() => waiting).toHaveLength(1);
    const [{ chatId, question }] = waiting;
    await answerQuestion(chatId, { store, questionId: question.id, answer: { approve: true } });
  }
  const agent = remoteAgent({ name: "Billing", url: server.url, headers: { "x-key": "shop" }, ...options });
  return { agent, model, paid, staffApprove };
}

test("it remembers a thread, and no other", async () => {
  const { agent } = await billing(({ messages }) => messages.map(({ content }) => content).join("|"));
  const thread = agent.thread();
  await thread.send("A");
  expect((await thread.send("B")).summary).toBe("A|A|B");
  expect((await agent.thread().send("C")).summary).toBe("C");
});

test.each([true, false])(
  "two approvals are held here, and its work is no answer (showTools: %s)",
  async (showTools) => {
    const replies = [refunding("A17"), refunding("A18"), "One is paid."];
    const { agent, paid, model } = await billing(replies, { mayAnswer: () => true, showTools });
    const thread = agent.thread();
    const answer = ({ pending: [{ id }] }, given) => thread.resume({ answers: { [id]: given } });
    const first = await thread.send("Refund both.");
    expect([first.pending[0].toolCall.args, paid]).toEqual([{ name: "refund", args: { order: "A17" } }, []]);
    const second = await answer(first, { approve: true });
    const { summary } = await answer(second, { approve: false, reason: "Too late." });
    expect([summary.replaceAll("Let me see.\n\n", ""), paid]).toEqual(["One is paid.", ["A17"]]);
    expect(model.requests[2].messages.at(-1).content).toContain("Too late.");
  },
);

test("it is waited for while its own staff decide", async () => {
  const { agent, staffApprove } = await billing([refunding("A17"), "Paid."]);
  const [{ summary }] = await Promise.all([agent.run("Refund A17."), staffApprove()]);
  expect(summary).toMatch(/Paid\.$/);
});

test("if they take too long, a resume collects their answer, and nothing runs twice", async () => {
  const { agent, staffApprove, paid, model } = await billing([refunding("A17"), "Paid."], {}, { timeoutMs: 700 });
  const thread = agent.thread();
  await expect(thread.send("Refund A17.")).rejects.toThrow("still waits for its own staff after 700 ms. Resume later.");
  await staffApprove();
  expect([(await thread.resume()).summary, paid]).toEqual([expect.stringMatching(/Paid\.$/), ["A17"]]);
  model.assertDone();
});

test("a failed turn there fails the chat here, and a resume tries it again", async () => {
  const { agent } = await billing([new Error("Secret detail."), "Hello."]);
  const thread = agent.thread();
  await expect(thread.send("Hi.")).rejects.toThrow(/Billing at \S+ failed: Something went wrong/);
  expect((await thread.resume()).summary).toBe("Hello.");
});
