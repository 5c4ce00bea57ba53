import type { StopReason, Usage } from "#core";

/** A call that a model made, at any depth. A code run is a call to `run_code`. */
export type EvalCall = {
  agent: string;
  name: string;
  args: Record<string, unknown>;
  /** What the model was told. Missing if the chat ended first. */
  result?: string;
  /**
   * "ok" and "error" are the tool's own, in a rerun as it was recorded. An "unrecorded" call is one that the original
   * never made. A "refused" one was invalid, blocked by a hook, denied by a person or never reached.
   */
  status: "ok" | "error" | "unrecorded" | "refused";
};

/** What came of one turn, in the original or in its rerun. */
export type TurnOutcome = {
  /** The summary, or else the last text that followed the opening. Empty if there is none. */
  answer: string;
  /** The value of a typed answer. */
  output?: unknown;
  /** The texts that followed the opening, without those of monologues and nested chats. */
  messages: { from: string; content: string }[];
  calls: EvalCall[];
  /** Missing if the turn failed or was cut off. */
  stopReason?: StopReason;
  state: unknown;
  usage: Usage;
};

/** A turn beside its rerun. A turn is one message of a thread, one chat of a sequence, or else the whole chat. */
export type TurnChanges = {
  chatId: string;
  /** Its place in the original, from 1. */
  number: number;
  /** The text that opened it. */
  message: string;
  before: TurnOutcome;
  after: TurnOutcome;
  /** The calls that only the rerun made. Those with no record are among them. */
  addedCalls: EvalCall[];
  /** The calls that only the original made. */
  droppedCalls: EvalCall[];
  /** The rerun's calls that had no recorded result. Each ran nothing, and got an error. */
  unrecordedCalls: EvalCall[];
};

/** A turn's changes, and what was made of them. */
export type TurnReport = TurnChanges & {
  /** Whether a call, a text or the ending differs. */
  isChanged: boolean;
  /** A sentence for each regression. */
  regressions: string[];
  /** The judge's verdict, if it was asked. */
  verdict?: { isWorse: boolean; reason: string };
};

/** One stored chat or thread. */
export type ChatReport = {
  chatId: string;
  /** A "failed" chat's rerun or judge threw an error. A "skipped" one could not be evaluated. */
  status: "same" | "changed" | "regressed" | "failed" | "skipped";
  /** Why it failed or was skipped. */
  problem?: string;
  /** The turns that were compared. */
  turns: TurnReport[];
  /** The numbers of a thread's turns that were not rerun, because they were never answered. */
  skippedTurns: number[];
  /** Of the turns that were compared. */
  usage: { before: Usage; after: Usage };
  /** The rerun's id in `saveTo`. */
  rerunId?: string;
};

/** What `evaluate` found. */
export type EvalReport = {
  /** Whether `failures` is empty. */
  passed: boolean;
  /** A line for each regression and failed chat, and for anything that kept the eval from doing its work. */
  failures: string[];
  /** Newest first, or in the order of `chatIds`. */
  chats: ChatReport[];
  /** `before` and `after` add up those of the chats. `spent` also counts the judge, and reruns that were cut short. */
  usage: { before: Usage; after: Usage; spent: Usage };
};

/** It has a cost if every part that made a request has one. */
export function sumOf(parts: readonly Usage[]): Usage {
  const used = parts.filter(({ requests }) => requests > 0);
  const sum = (key: Exclude<keyof Usage, "incomplete">) => used.reduce((total, usage) => total + (usage[key] ?? 0), 0);
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    ...(sum("cachedInputTokens") > 0 && { cachedInputTokens: sum("cachedInputTokens") }),
    ...(sum("reasoningTokens") > 0 && { reasoningTokens: sum("reasoningTokens") }),
    requests: sum("requests"),
    ...(used.length > 0 && used.every(({ cost }) => cost !== undefined) && { cost: sum("cost") }),
    ...(used.some(({ incomplete }) => incomplete) && { incomplete: true }),
  };
}
