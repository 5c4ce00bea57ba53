import { spawn } from "node:child_process";
import { once } from "node:events";
import { median } from "../lib/stats.mjs";

export const COMMAND = "dist/cli/src/main.js";

/** Runs `use` with the address of a new inspector. */
export async function withInspector<T>(store: string, use: (url: string) => Promise<T>): Promise<T> {
  const server = spawn(process.execPath, [COMMAND, "inspect", "--store", store, "--json"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    return await use(JSON.parse(String(await once(server.stdout, "data"))).url);
  } finally {
    server.kill();
  }
}

export async function get<T>(url: string, path: string, query: Record<string, string>): Promise<T> {
  const response = await fetch(`${url.replace("/?", `/api/${path}?`)}&${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The median time of `work`, which is given the number of each run. */
export async function timed(runs: number, work: (run: number) => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) {
    const began = performance.now();
    await work(run);
    times.push(performance.now() - began);
  }
  return median(times);
}
