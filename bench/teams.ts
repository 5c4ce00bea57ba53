// How long 20 branches of 200 ms take against one, with and without a store. It fails at over 1.3 times as long.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { ConversableAgent, fileStore, initiateChats, type Model, type Store } from "./lib/product.mjs";
import { median, round } from "./lib/stats.mjs";

const [BRANCHES, REPLY_MS, RUNS] = [20, 200, 7];

const model: Model = { id: "slow", generate: () => setTimeout(REPLY_MS, { content: "Done." }) };
const sender = new ConversableAgent({ name: "Lead" });
const recipient = new ConversableAgent({ name: "Researcher", model });

async function timeOf(branches: number, store: Store | undefined): Promise<number> {
  const chats = Array.from({ length: branches }, () => ({ sender, recipient, message: "Go.", maxTurns: 1, after: [] }));
  const times: number[] = [];
  while (times.length < RUNS) {
    const began = performance.now();
    const results = await initiateChats(chats, { silent: true, store });
    times.push(performance.now() - began);
    if (results.filter(({ summary }) => summary === "Done.").length !== branches) throw new Error("A branch was lost.");
  }
  return median(times);
}

const folder = await mkdtemp(join(tmpdir(), "conversable-teams-"));
for (const [name, store] of [
  ["No store", undefined],
  ["Files", fileStore(folder)],
] as const) {
  const [one, all] = [await timeOf(1, store), await timeOf(BRANCHES, store)];
  console.log(`${name}: ${round(one)} ms for one branch, ${round(all)} ms for ${BRANCHES}: ×${round(all / one)}`);
  if (all / one > 1.3) process.exitCode = 1;
}
await rm(folder, { recursive: true });
