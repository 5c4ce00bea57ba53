import { isRecord } from "#core";
import { type Contents, isInLatestRun } from "./contents.ts";

/** A tool or code run. `id` is its step's. */
export type Run = { id: string; agent: string; name: string; args?: unknown };

type Begun = Pick<Contents["unfinished"][number], "id" | "agent" | "input">;

const runOf = ({ id, agent, input }: Begun): Run => ({
  id,
  agent,
  name: String(input?.name ?? "run_code"),
  args: input?.arguments,
});

export function runsInProgress(chat: Contents, { isRunning }: { isRunning: boolean }): Run[] {
  return chat.unfinished.filter((run) => isRunning && isInLatestRun(chat, run)).map(runOf);
}

/** The runs that may or may not have taken effect: those recorded as such, and those begun that nothing is running now. */
export function unknownOutcomesOf(chat: Contents, { isRunning }: { isRunning: boolean }): Run[] {
  const recorded = chat.steps.filter(({ outcome }) => isRecord(outcome) && outcome.outcomeUnknown);
  return [...recorded, ...chat.unfinished.filter((run) => !isRunning || !isInLatestRun(chat, run))].map(runOf);
}
