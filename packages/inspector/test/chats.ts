// Stored chats for the tests of the inspector and of the command.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ConversableAgent, fileStore, Type, tool } from "conversable";
import { scriptedModel } from "conversable/testing";
import { scratchFolder } from "../../core/test/process.ts";

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

export const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });

export function newStore() {
  const folder = scratchFolder();
  return { folder, store: fileStore(folder), damage: (id) => writeFileSync(join(folder, `${id}.jsonl`), "not JSON\n") };
}

/** An agent that calls `weather` in private, and then repeats its result. */
export function butler(execute = () => "Sun.", { needsApproval = false, ...options } = {}) {
  const parameters = Type.Object({ city: Type.String() });
  const weather = tool({ name: "weather", description: "Today's weather.", parameters, execute, needsApproval });
  const reply = ({ messages }) => {
    const last = messages.at(-1);
    return last.role === "tool" ? `I hear: ${last.content}` : call("weather", { city: "Oslo" });
  };
  const model = scriptedModel(reply, { price: [1, 2] });
  return new ConversableAgent({ name: "Butler", model, systemMessage: "Be brief.", tools: [weather], ...options });
}

/** The id of the butler's tool step. */
export const WEATHER_STEP = "2.1.2.1.1";

/** Stores a chat whose call to `weather` is cut off. `resume` has the model repeat it, which then waits for approval. */
export async function cutOffChat(store, chatId) {
  const execute = () => new Promise(() => first.abort());
  const agent = butler(execute, { model: scriptedModel(() => call("weather", { city: "Oslo" })) });
  const first = agent.run("Hi.", { store, chatId });
  await first.catch(() => {});
  return { resume: () => agent.run("Hi.", { store, chatId }) };
}

/** Two agents that count up to `length`. The count waits at `holdAt` until `release` is called. */
export function counting(store, length, holdAt = -1) {
  let release = () => {};
  let arrive = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const held = new Promise((resolve) => {
    arrive = resolve;
  });
  let count = 1;
  const model = {
    id: "counter",
    async generate() {
      if (count++ === holdAt) await Promise.all([arrive(), released]);
      return { content: `Number ${count}.`, usage: { inputTokens: 1, outputTokens: 1 } };
    },
  };
  const [odd, even] = ["Odd", "Even"].map(
    (name) => new ConversableAgent({ name, model, maxConsecutiveAutoReply: Infinity }),
  );
  const chat = odd.initiateChat(even, {
    message: "Number 1.",
    maxTurns: length / 2,
    store,
    chatId: "count",
    silent: true,
  });
  return { chat, held, release };
}

/** Stores a thread of three turns: one answered, one failed, and one that waits for the approval of a refund. */
export async function deskThread(store, chatId) {
  const refund = tool({
    name: "refund",
    description: "Refund an order.",
    parameters: Type.Object({ euros: Type.Number({ minimum: 1 }) }),
    needsApproval: true,
    execute({ euros }, run) {
      run.setState(() => ({ refunded: euros }));
      return `Paid ${euros}.`;
    },
  });
  const model = scriptedModel([
    "Hello.",
    new Error("The provider is down."),
    call("refund", { euros: 80 }),
    "Done.",
    "Again.",
  ]);
  const agent = new ConversableAgent({ name: "Desk", model, tools: [refund], systemMessage: async () => "Be kind." });
  const thread = agent.thread({ store, chatId, state: { refunded: 0 } });
  await thread.send("Hi.");
  await thread.send("Are you there?").catch(() => {});
  const { pending } = await thread.send("Refund me.");
  return { agent, thread, question: pending[0].id };
}

/** Stores a chat that waits for the approval of a refund for each order. `resume` gives the orders that were paid. */
export async function refundsChat(store, chatId, orders) {
  const paid = [];
  const refund = tool({
    name: "refund",
    description: "Refund an order.",
    parameters: Type.Object({ order: Type.String() }),
    needsApproval: true,
    execute: ({ order }) => paid.push(order),
  });
  const model = scriptedModel([{ toolCalls: orders.map((order) => ({ name: "refund", args: { order } })) }, "Done."]);
  const run = () => new ConversableAgent({ name: "Desk", model, tools: [refund] }).run("Refund.", { store, chatId });
  const { pending } = await run();
  return { pending, resume: () => run().then(() => paid) };
}
