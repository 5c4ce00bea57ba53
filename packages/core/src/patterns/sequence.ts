import type { Steps } from "../journal/steps.ts";
import { type ChatOutcome, Interrupt, type Run, type Scope, trackedResult } from "../runtime/run.ts";
import { UsageTracker } from "../runtime/usage.ts";
import type { ChatConfig } from "../types/agent.ts";
import type { ChatResult, StopReason } from "../types/result.ts";

/**
 * Runs a list of chats. Each starts when those in its `after` have ended, and is given their answers. A pause or a
 * block holds up only the chats that wait for it. The outcomes are in the order of the list, up to the last chat begun.
 */
export async function runSequence(scope: Scope, configs: readonly ChatConfig[]): Promise<ChatOutcome[]> {
  const { run, depth } = scope;
  const withSlot = run.slots.forList();
  const outcomes: (ChatOutcome | undefined)[] = [];
  /** For each chat that holds up those after it, why. */
  const stops: (StopReason | undefined)[] = [];
  const ends: Promise<void>[] = [];
  let interrupt: Interrupt | undefined;

  async function runWhenReady(config: ChatConfig, at: number, steps: Steps): Promise<void> {
    const after = ends.flatMap((_, earlier) => (config.after?.includes(earlier) === false ? [] : earlier));
    await Promise.all(after.map((earlier) => ends[earlier]));
    stops[at] = after.map((earlier) => stops[earlier]).find(Boolean);
    if (stops[at]) return;
    const carried = after.filter((earlier) => !config.skipSummaries?.includes(earlier));
    const answers = carried.flatMap((earlier) => outcomes[earlier]?.answer?.text || []);
    await withSlot(() => runOne({ ...config, carryover: [...(config.carryover ?? []), ...answers] }, at, steps));
  }

  /** It never rejects, so that every branch gets to record what it has in hand. */
  async function runOne(config: ChatConfig, at: number, steps: Steps): Promise<void> {
    // The person at the terminal has left the whole run, and not just one chat.
    if (stops.includes("humanExit")) stops[at] = "humanExit";
    if (run.failure || stops[at]) return;
    try {
      const outcome = await run.runChat({ ...scope, steps }, config);
      outcomes[at] = outcome;
      if (outcome.isInterrupted || outcome.result.stopReason === "blocked") stops[at] = outcome.result.stopReason;
      if (depth === run.depth) run.results = outcomes.flatMap((ended) => ended?.result ?? []);
    } catch (error) {
      if (error instanceof Interrupt) [interrupt, stops[at]] = [error.or(interrupt), error.stopReason];
      else run.failure ??= { error };
    }
  }

  for (const [at, config] of configs.entries()) ends.push(runWhenReady(config, at, scope.steps.child()));
  await Promise.all(ends);
  if (run.failure) throw run.failure.error;
  if (interrupt) throw interrupt;
  const all = Array.from(outcomes, (outcome, at) => outcome ?? notBegun(run, stops[at] as StopReason));
  // The state in which a branch happens to end depends on timing.
  if (configs.some(({ after }) => after)) for (const { result } of all) result.state = run.state.value;
  return all;
}

/** Keeps the place of a chat that waits for one which was stopped. */
function notBegun(run: Run, stopReason: StopReason): ChatOutcome {
  return { result: { ...trackedResult(run, new UsageTracker()), messages: [], summary: "", stopReason } };
}

/** The one result that stands for a list: of a chat that was stopped short, or else of the last. It has what all left open. */
export function lastReached(results: readonly ChatResult[]): ChatResult | undefined {
  const stoppedBy = (reason: StopReason) =>
    results.findLast(({ stopReason, messages }) => stopReason === reason && messages.length > 0);
  const last = stoppedBy("paused") ?? stoppedBy("budget") ?? results.at(-1);
  if (!last || results.length === 1) return last;
  const unrecordedCalls = last.unrecordedCalls && results.flatMap((result) => result.unrecordedCalls ?? []);
  return { ...last, pending: results.flatMap(({ pending }) => pending), ...(unrecordedCalls && { unrecordedCalls }) };
}
