// How costs grow: with a store, with the length of a chat, and with the number of chats. The model is in-process.
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  ConversableAgent,
  fileStore,
  GroupChat,
  GroupChatManager,
  listSteps,
  registerFunction,
  Type,
  tool,
} from "./lib/product.mjs";
import { median, round } from "./lib/stats.mjs";

const RUNS = 5;
const STEPS_A_REQUEST = 4;

/** @type {import("./lib/product.mjs").Model} */
const model = {
  id: "counter",
  generate: async ({ messages }) => ({
    content: null,
    toolCalls: [{ name: "next", args: { n: messages.length } }],
    usage: { inputTokens: 1, outputTokens: 1 },
  }),
};
const next = tool({
  name: "next",
  description: "Count.",
  parameters: Type.Object({ n: Type.Integer() }),
  execute: ({ n }) => n + 1,
});
const caller = new ConversableAgent({ name: "caller", model, maxConsecutiveAutoReply: Infinity });
const executor = new ConversableAgent({ name: "executor", maxConsecutiveAutoReply: Infinity });
registerFunction(next, { caller, executor });
/** @param {Partial<import("./lib/product.mjs").ChatOptions> & import("./lib/product.mjs").RunOptions} options */
const chat = (options) => executor.initiateChat(caller, { message: "Count.", silent: true, ...options });

/** @param {() => PromiseLike<unknown>} work */
async function medianMs(work) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return round(median(times));
}

const folder = await mkdtemp(join(tmpdir(), "conversable-"));
const store = fileStore(folder);
for (const steps of [1000, 10_000, 100_000]) {
  // A spent budget leaves the chat unfinished, so each resume goes through every step.
  const options = { store, chatId: `${steps}`, budget: { requests: steps / STEPS_A_REQUEST } };
  await chat(options);
  const { length } = await listSteps(options.chatId, { store });
  const { size } = await stat(join(folder, `${steps}.jsonl`));
  console.log(`resume ${length} steps (${(size / 1e6).toFixed(1)} MB): ${await medianMs(() => chat(options))} ms`);
}
for (const [label, options] of Object.entries({ "no store": {}, fileStore: { store } })) {
  console.log(`200 requests and tool runs, ${label}: ${await medianMs(() => chat({ maxTurns: 200, ...options }))} ms`);
}
await rm(folder, { recursive: true });

for (const messages of [5000, 50_000]) {
  console.log(`a pair, ${messages} messages: ${await medianMs(() => chat({ maxTurns: messages / 2 }))} ms`);
}

/** @type {import("./lib/product.mjs").Model} */
const talker = { id: "talker", generate: async ({ messages }) => ({ content: `Message ${messages.length}.` }) };
const agents = Array.from({ length: 20 }, (_, at) => new ConversableAgent({ name: `agent${at}`, model: talker }));
for (const maxRound of [200, 2000]) {
  const manager = new GroupChatManager({
    groupChat: new GroupChat({ agents, maxRound, speakerSelection: "roundRobin" }),
  });
  console.log(`a group of 20, ${maxRound} rounds: ${await medianMs(() => manager.run("Talk."))} ms`);
}

for (let finished = 1; finished <= 100_000; finished++) {
  await chat({ maxTurns: 2 });
  if (finished !== 10_000 && finished !== 100_000) continue;
  /** @type {NodeJS.GCFunction} */ (globalThis.gc)();
  console.log(`heap after ${finished} finished chats: ${round(process.memoryUsage().heapUsed / 1e6)} MB`);
}
