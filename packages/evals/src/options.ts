import {
  type Budget,
  checkOptions,
  checkRunOptions,
  isRecord,
  type Model,
  modelRule,
  RUN_RULES,
  type RunOptions,
  rules,
  type Store,
  type Usage,
} from "#core";
import type { ChatReport, TurnChanges } from "./report.ts";

// biome-ignore lint/suspicious/noConfusingVoidType: a check that calls `expect` has no return statement
type CheckResult = boolean | string | void;

/**
 * Your own test of a turn. It passes by returning true or nothing, and fails by returning false or a reason, or by
 * throwing.
 *
 * @example
 * const isBrief: Check = ({ after }) => after.answer.length <= 500 || "The answer is too long.";
 */
export type Check = (turn: TurnChanges) => CheckResult | Promise<CheckResult>;

/** A model that says whether a changed turn got worse. `criteria` tell it what you care about. */
export type Judge = Model | { model: Model; criteria: string };

/** How far an eval is. `chat` has just been finished. */
export type EvalProgress = { done: number; total: number; chat: ChatReport; spent: Usage };

/** `unknown` would swallow the function beside it in a union, and leave its parameter untyped. */
type ValueOf<Context> = unknown extends Context ? NonNullable<unknown> | null : Context;

/** What `evaluate` reruns, and how it tells a regression. */
export type EvalOptions<Context = unknown> = Pick<RunOptions<Context>, "hooks" | "logger"> & {
  /** Holds the originals. It is only read. */
  store: Store;
  /** The chats to evaluate, none of which may be skipped. By default, all but reruns. */
  chatIds?: readonly string[];
  /** Evaluates only this many, the most recently active. */
  last?: number;
  /** Each is given every turn. Its key names it in the report. */
  checks?: Record<string, Check>;
  /** It is asked about each turn that changed and has no other regression. */
  judge?: Judge;
  /** The tools whose calls, and the fields of typed answers whose values, may differ without a regression. */
  mayChange?: readonly string[];
  /** A context is never stored, so give one here, or a function that finds each chat's. */
  context?: ValueOf<Context> | ((chatId: string) => Context | Promise<Context>);
  /** For the whole eval, the judge included. An eval that runs out of it does not pass. */
  budget?: Budget;
  /** How many chats are rerun at once. 4 by default. */
  concurrency?: number;
  /** Keeps each rerun and a copy of its original, for the inspector to compare. By default nothing is kept. */
  saveTo?: Store;
  /** Stops the eval. Its report then holds the chats that were finished, and does not pass. */
  signal?: AbortSignal;
  /** Called after each chat. */
  onProgress?: (progress: EvalProgress) => void;
};

const names = rules.rule(
  "an array of strings",
  (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
);

const RULES: Record<keyof EvalOptions, rules.Rule> = {
  store: RUN_RULES.store,
  chatIds: names,
  last: rules.wholeNumber(1),
  checks: rules.rule(
    "an object of functions, such as { isBrief: ({ after }) => after.answer.length < 500 }",
    (value) => isRecord(value) && Object.values(value).every((check) => typeof check === "function"),
  ),
  judge: (value) => (isRecord(value) && "criteria" in value ? undefined : modelRule(value)),
  mayChange: names,
  context: rules.anything,
  budget: RUN_RULES.budget,
  concurrency: rules.between(1, 500),
  saveTo: RUN_RULES.store,
  signal: RUN_RULES.signal,
  hooks: RUN_RULES.hooks,
  logger: RUN_RULES.logger,
  onProgress: rules.callback,
};

export function checkEvalOptions(options: EvalOptions): void {
  checkOptions("evaluate()", options, RULES, ["store"]);
  const { budget, hooks, judge, chatIds, last } = options;
  checkRunOptions("evaluate()", { budget, hooks });
  if (judge && "criteria" in judge)
    checkOptions("judge", judge, { model: modelRule, criteria: rules.name }, ["model", "criteria"]);
  if (chatIds && last) throw new TypeError('evaluate() takes "chatIds" or "last", not both.');
}
