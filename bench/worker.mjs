// Runs one contender on one workload, checks every answer, and prints one line of JSON.
import dns from "node:dns";
import { answerParts, toPrompt } from "./lib/script.mjs";
import { resolveWorkload } from "./workloads.mjs";

// The server is 127.0.0.1 and needs no lookup, so any lookup is a contender calling home. Fail before it is sent.
Reflect.set(dns, "lookup", (/** @type {string} */ host) => {
  console.error(`Error: the contender tried to look up ${host}`);
  process.exit(1);
});

const [contender, workloadName = "", baseURL = "", quick] = process.argv.slice(2);
const { script, warmupScript, warmup, chats, concurrent, cold, per, stream, toolCount } = resolveWorkload(
  workloadName,
  Boolean(quick),
);

let deltas = 0;
/** @type {{ setup: import("./lib/types.ts").Setup }} */
const { setup } = await import(`./contenders/${contender}.mjs`);
const chat = await setup({
  baseURL,
  stream,
  toolCount,
  maxRounds: script.rounds,
  onTextDelta: (text) => {
    if (text) deltas++;
  },
});

/** @type {(script: Partial<import("./lib/types.ts").Script>, count: number, concurrent?: boolean) => Promise<void>} */
async function play(script, count, concurrent) {
  const prompt = toPrompt({ ...script, toolCount });
  const want = answerParts(script).join("").trim();
  let runs = 0;
  deltas = 0;
  const once = async () => {
    const { text, toolRuns } = await chat(prompt);
    if (text?.trim() !== want) throw new Error(`wrong answer: ${String(text).slice(0, 120)}`);
    runs += toolRuns;
  };
  if (concurrent) await Promise.all(Array.from({ length: count }, once));
  else for (let i = 0; i < count; i++) await once();
  if (runs !== count * (script.calls ?? 0)) throw new Error(`wrong count of tool runs: ${runs}`);
  if (stream && deltas !== count * (script.deltas ?? 0)) throw new Error(`wrong count of deltas: ${deltas}`);
}

if (warmup) await play({ ...script, ...warmupScript }, warmup);
// A cold run counts from the start of the process.
const [cpuBefore, wallBefore] = cold ? [undefined, 0] : [process.cpuUsage(), performance.now()];
await play(script, chats, concurrent);
const { user, system } = process.cpuUsage(cpuBefore);
const units = chats * { chat: 1, round: script.rounds, delta: script.deltas ?? 0 }[per];
const result = {
  cpuUs: (user + system) / units,
  wallMs: performance.now() - wallBefore,
  rssMb: process.resourceUsage().maxRSS / 1024,
};
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit());
