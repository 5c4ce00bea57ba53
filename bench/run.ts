// node run.ts [-c ai,floor] [-w short,stream] [--reps 3] [--timeout 120] [--quick] [--json out.json] [--chart out.svg]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { runNode } from "./lib/measure.ts";
import { chart, compare, isPeer, type Row } from "./lib/report.ts";
import { median, round } from "./lib/stats.mjs";
import type { Figures } from "./lib/types.ts";
import { resolveWorkload, workloads } from "./workloads.mjs";

const { values: flags } = parseArgs({
  options: {
    contenders: {
      type: "string",
      short: "c",
      default: "floor,fetch-floor,conversable,ai,openai-agents,langchain,mastra",
    },
    workloads: {
      type: "string",
      short: "w",
      default: Object.keys(workloads)
        .filter((w) => !workloads[w]?.optIn)
        .join(),
    },
    reps: { type: "string" },
    timeout: { type: "string" }, // seconds per process
    quick: { type: "boolean", default: false }, // one smaller run each; compare only with other quick runs
    json: { type: "string" },
    chart: { type: "string" },
  },
});
const contenders = flags.contenders.split(",");
const reps = Number(flags.reps ?? (flags.quick ? 1 : 3));
const timeout = Number(flags.timeout ?? (flags.quick ? 19 : 180));

const server = spawn(process.execPath, [...process.execArgv, fileURLToPath(new URL("server.ts", import.meta.url))], {
  stdio: ["pipe", "pipe", "inherit"],
});
const baseURL = String(await once(server.stdout, "data")).trim();

/** A peer that takes this many times the CPU of another is not run again, but its first run still counts. */
const FAR_BEHIND = 1.5;

type Entry = { contender: string; runs: Figures[]; error?: string };

async function measure(workload: string): Promise<Entry[]> {
  const entries = contenders.map((contender): Entry => ({ contender, runs: [] }));
  let running = entries;
  for (let rep = 0; rep < reps; rep++) {
    // Interleave and rotate, so that a noisy minute hits every contender alike.
    const first = rep % running.length;
    for (const entry of [...running.slice(first), ...running.slice(0, first)]) {
      const run = await runNode(
        ["worker.mjs", entry.contender, workload, baseURL, flags.quick ? "quick" : ""],
        timeout,
      );
      if ("error" in run) entry.error = run.error;
      else entry.runs.push(run);
    }
    const firstCpu = ({ runs }: Entry) => runs[0]?.cpuUs ?? Infinity;
    const best = Math.min(...entries.filter(({ contender }) => isPeer(contender)).map(firstCpu));
    running = entries.filter(
      (entry) => !entry.error && !(isPeer(entry.contender) && firstCpu(entry) > FAR_BEHIND * best),
    );
  }
  return entries;
}

const rows: (Row & Entry)[] = [];
const failures: (Entry & { workload: string })[] = [];
for (const workload of flags.workloads.split(",")) {
  const { per } = resolveWorkload(workload);
  const table: Record<string, object> = {};
  for (const entry of await measure(workload)) {
    const { contender, runs, error } = entry;
    if (error) {
      failures.push({ workload, ...entry });
      table[contender] = { error };
      continue;
    }
    const mid = (key: keyof Figures) => round(median(runs.map((run) => run[key])));
    const figures = { cpuUs: mid("cpuUs"), wallMs: mid("wallMs"), rssMb: mid("rssMb") };
    rows.push({ workload, per, ...figures, ...entry });
    table[contender] = { ...figures, "CPU of each run": runs.map(({ cpuUs }) => round(cpuUs)).join(" ") };
  }
  console.log(`\n${workload}: medians, with CPU in µs per ${per}`);
  console.table(table);
}
server.stdin.end();

const json = JSON.stringify({ node: process.version, quick: flags.quick, reps, rows, failures });
if (flags.json) writeFileSync(flags.json, `${json}\n`);
const comparisons = compare(rows);
if (comparisons.length > 0) {
  console.log("\nThe best peer divided by conversable");
  console.table(comparisons);
}
if (flags.chart) writeFileSync(flags.chart, chart(comparisons));
process.exitCode = failures.length > 0 ? 1 : 0;
