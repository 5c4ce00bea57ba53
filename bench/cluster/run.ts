// Chats a second, CPU and added latency on real servers, with one worker process for the chats and then two.
import type { ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import { listSteps } from "conversable";
import { postgresStore } from "conversable/postgres";
import { connectCluster } from "conversable/temporal";
import pg from "pg";
import { end, launch, startPostgres, startTemporal } from "../../examples/cluster/servers.ts";
import { median, round } from "../lib/stats.mjs";
import { chats } from "./chats.ts";
import { cpuMsOf } from "./cpu.ts";

type Name = keyof typeof chats;
type Play = (calls: number) => PromiseLike<{ chatId: string; summary: string }>;

const isQuick = process.argv.includes("--quick");
const RUNS = isQuick ? 1 : 3;
const SAMPLES = isQuick ? 1 : 9;
const CROWD = isQuick ? { local: 10, remote: 5 } : { local: 300, remote: 60 };
const AT_ONCE = 50;
const CALLS = 4;
const LONG = isQuick ? 2 : 20;

async function checked(play: Play, calls: number): Promise<string> {
  const { chatId, summary } = await play(calls);
  if (summary !== `Looked up ${calls}.`) throw new Error(`A chat ended with "${summary}".`);
  return chatId;
}

/** The median time of a chat that has the cluster to itself. */
async function latencyMs(play: Play, calls: number): Promise<number> {
  const times = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const began = performance.now();
    await checked(play, calls);
    times.push(performance.now() - began);
  }
  return median(times);
}

const cleanUps: (() => Promise<void>)[] = [];
try {
  const postgres = await startPostgres();
  cleanUps.push(postgres.remove);
  const temporal = await startTemporal();
  cleanUps.push(temporal.remove);
  const pool = new pg.Pool({ connectionString: postgres.url });
  const store = postgresStore(pool);
  const cluster = await connectCluster<typeof chats>({ store, address: temporal.address });
  cleanUps.push(() => pool.end(), cluster.close);
  const on =
    (name: Name): Play =>
    async (calls) =>
      cluster.result(await cluster.start(name, calls));

  const workers: ChildProcess[] = [];
  async function addWorker(role: string): Promise<void> {
    const args = [...process.execArgv, fileURLToPath(new URL("worker.ts", import.meta.url)), role, temporal.address];
    const env = { ...process.env, DATABASE_URL: postgres.url };
    const worker = await launch(process.execPath, args, /^ready$/m, { env });
    workers.push(worker);
    cleanUps.push(() => end(worker, "SIGTERM"));
  }

  async function totals(): Promise<Record<string, number>> {
    const { rows } = await pool.query("SELECT pg_total_relation_size('conversable.entries') / 1000.0 AS kb");
    return {
      "ms of wall time": performance.now(),
      "workers' CPU ms": cpuMsOf(workers.map(({ pid }) => pid)),
      "PostgreSQL's CPU ms": cpuMsOf([postgres.pid()]),
      "Temporal's CPU ms": cpuMsOf([temporal.pid()]),
      "kB stored": Number(rows[0].kb),
    };
  }

  /** What one chat of a crowd costs. */
  async function crowd(name: Name): Promise<Record<string, number>> {
    const before = await totals();
    let left = CROWD[name];
    const lanes = Array.from({ length: AT_ONCE }, async () => {
      while (left-- > 0) await checked(on(name), CALLS);
    });
    await Promise.all(lanes);
    const after = Object.entries(await totals());
    return Object.fromEntries(after.map(([key, total]) => [key, (total - (before[key] ?? 0)) / CROWD[name]]));
  }

  async function measure(): Promise<Record<string, number>> {
    const figures: Record<string, number> = {};
    for (const name of ["local", "remote"] as const) {
      await crowd(name);
      const runs: Record<string, number>[] = [];
      while (runs.length < RUNS) runs.push(await crowd(name));
      figures[`${name} tools: chats a second`] = median(runs.map((run) => 1000 / Number(run["ms of wall time"])));
      for (const key of Object.keys(runs[0] ?? {}).slice(1))
        figures[`${name} tools: ${key} a chat`] = median(runs.map((run) => Number(run[key])));
    }
    const bare: Play = (calls) => chats.local(calls, {});
    const added = async (name: Name, calls: number) =>
      (await latencyMs(on(name), calls)) - (await latencyMs(bare, calls));
    const stepsOf = async (calls: number) => (await listSteps(await checked(on("local"), calls), { store })).length;
    const [fixed, long] = [await added("local", 0), await added("local", LONG)];
    figures["ms added to a chat of one request"] = fixed;
    figures["ms added to each further step"] = (long - fixed) / ((await stepsOf(LONG)) - (await stepsOf(0)));
    figures["ms added to a call by being remote"] =
      ((await added("remote", CALLS)) - (await added("local", CALLS))) / CALLS;
    figures["steps in a crowd's chat"] = await stepsOf(CALLS);
    return figures;
  }

  await addWorker("records");
  const table: Record<string, Record<string, number>> = {};
  for (const column of ["one worker", "two workers"]) {
    await addWorker("chats");
    for (const [row, value] of Object.entries(await measure())) table[row] = { ...table[row], [column]: round(value) };
  }
  console.table(table);
} finally {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
}
