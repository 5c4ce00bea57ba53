/** @import { Workload } from "./lib/types.ts" */

const short = { rounds: 5, calls: 6, tool: "calculator" };
/** @param {number} rounds */
const long = (rounds) => ({ rounds, calls: rounds - 1, tool: "lookup" });
/** @type {(chats: number) => Workload} */
const crowd = (chats) => ({
  script: { rounds: 2, calls: 1, tool: "calculator", latency: 200 },
  warmup: 5,
  warmupScript: { latency: 0 },
  chats,
  concurrent: true,
  per: "chat",
  quick: { chats: chats / 10 },
});

/** @type {Record<string, Workload>} */
export const workloads = {
  short: { script: short, warmup: 20, chats: 40, per: "round", quick: { warmup: 10, chats: 20 } },
  // The same chat once the JIT has settled. Slow for the heavy peers, so it runs only when named.
  steady: { script: short, warmup: 1000, chats: 600, per: "round", optIn: true, quick: { warmup: 50, chats: 50 } },
  long50: { script: long(50), warmup: 1, chats: 2, per: "chat", quick: { chats: 1 } },
  long500: {
    script: long(500),
    warmup: 1,
    warmupScript: long(50),
    chats: 1,
    per: "chat",
    quick: { script: long(120) },
  },
  tools100: { script: short, toolCount: 100, warmup: 10, chats: 20, per: "round", quick: { warmup: 3, chats: 6 } },
  // All deltas arrive at once: the cost of parsing and dispatch.
  stream: {
    script: { rounds: 1, deltas: 2000 },
    stream: true,
    warmup: 2,
    chats: 4,
    per: "delta",
    quick: { warmup: 1, chats: 2 },
  },
  // One delta per millisecond, as from a real model: adds a wake-up and a socket read per delta.
  paced: {
    script: { rounds: 1, deltas: 2000, gap: 1 },
    stream: true,
    warmup: 2,
    warmupScript: { gap: 0 },
    chats: 1,
    per: "delta",
  },
  streamtools: {
    script: { ...short, deltas: 20 },
    stream: true,
    warmup: 20,
    chats: 40,
    per: "round",
    optIn: true,
    quick: { warmup: 5, chats: 10 },
  },
  crowd1000: crowd(1000),
  crowd5000: crowd(5000),
  cold: { script: short, warmup: 0, chats: 1, cold: true, per: "chat" },
};

/** @param {string} name */
export function resolveWorkload(name, quick = false) {
  const workload = workloads[name];
  if (!workload) throw new Error(`Unknown workload ${name}. Known: ${Object.keys(workloads).join(", ")}`);
  return { toolCount: 2, stream: false, ...workload, ...(quick && workload.quick) };
}
