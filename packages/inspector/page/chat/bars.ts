// Lays out a chat's timed steps. Chats that overlap in time are branches, and each gets a lane.
import type { Step } from "../../src/wire.ts";
import { agentResultsIn, parentOf, positionsAround } from "./positions.ts";

/** A longer gap is a pause or a wait for a person, and would squeeze the work into a sliver. */
const LONGEST_GAP_MS = 1000;
/** Times are rounded, so work that merely follows other work may seem to overlap it by this much. */
const ROUNDING_MS = 2;

/** Its times count from the start of the timeline. */
export type Bar = { step: Step; start: number; end: number };

/** A chat that ran while another beside it did. `bars` are all of its own, at any depth. */
export type Branch = { id: string; agent: string; task: string; bars: Bar[]; start: number; end: number };

/** `within` are the branches around the line, outermost first. */
export type Line = { within: Branch[] } & ({ bar: Bar; branch?: undefined } | { branch: Branch; bar?: undefined });

/** `steps` are in the order of their positions, and so are the bars and the lines. */
export function layOut(steps: Step[]): { bars: Bar[]; lines: Line[]; length: number } {
  const bars = barsOf(steps);
  const branches = branchesOf(steps, bars);
  const lines: Line[] = [];
  for (const bar of bars) {
    const within = positionsAround(bar.step.chat).flatMap((id) => branches.get(id) ?? []);
    for (const [at, branch] of within.entries())
      if (branch.bars[0] === bar) lines.push({ branch, within: within.slice(0, at) });
    lines.push({ bar, within });
  }
  return { bars, lines, length: bars.reduce((latest, { end }) => Math.max(latest, end), 1) };
}

function barsOf(steps: Step[]): Bar[] {
  const untimed = agentResultsIn(steps);
  const bars = steps
    .filter((step) => ["model", "tool", "code"].includes(step.kind) && !untimed.has(step))
    .map((step) => ({ step, start: step.at, end: step.at + step.ms }));
  const byTime = bars.toSorted((a, b) => a.start - b.start);
  let origin = byTime[0]?.start ?? 0;
  let latest = origin;
  for (const bar of byTime) {
    if (bar.start - latest > LONGEST_GAP_MS) origin += bar.start - latest;
    latest = Math.max(latest, bar.end);
    bar.start -= origin;
    bar.end -= origin;
  }
  return bars;
}

function branchesOf(steps: Step[], bars: Bar[]): Map<string, Branch> {
  const chats = new Map<string, Branch>();
  for (const { chat: id, said } of steps)
    if (said && !chats.has(id))
      chats.set(id, { id, agent: said.to, task: said.text.slice(0, 200), bars: [], start: Infinity, end: 0 });
  for (const bar of bars)
    for (const chat of positionsAround(bar.step.chat).flatMap((id) => chats.get(id) ?? [])) {
      chat.bars.push(bar);
      chat.start = Math.min(chat.start, bar.start);
      chat.end = Math.max(chat.end, bar.end);
    }

  const branches = new Map<string, Branch>();
  /** By the chat that they are in, the one among the chats so far that ends last. */
  const lastToEnd = new Map<string | undefined, Branch>();
  for (const chat of [...chats.values()].filter(({ bars }) => bars.length > 0).sort((a, b) => a.start - b.start)) {
    const outer = positionsAround(parentOf(chat.id)).findLast((id) => chats.has(id));
    const other = lastToEnd.get(outer);
    if (other && other.end - chat.start > ROUNDING_MS) branches.set(other.id, other).set(chat.id, chat);
    if (!other || chat.end > other.end) lastToEnd.set(outer, chat);
  }
  return branches;
}
