import { readdirSync, readFileSync } from "node:fs";

const MS_A_TICK = 10;

/** The CPU time so far of these processes and their children, living or ended. Linux only. */
export function cpuMsOf(pids: (number | undefined)[]): number {
  let ticks = 0;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const fields = statOf(pid);
    const isCounted = pids.includes(Number(pid)) || (fields.length > 0 && pids.includes(fields[1]));
    if (isCounted) ticks += fields.slice(11, 15).reduce((sum, each) => sum + each);
  }
  return ticks * MS_A_TICK;
}

/** The fields after the program's name, or none if it has just ended. */
function statOf(pid: string): number[] {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ").map(Number);
  } catch {
    return [];
  }
}
