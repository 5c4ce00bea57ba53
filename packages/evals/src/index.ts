export { evaluate } from "./evaluate.ts";
export type { Check, EvalOptions, EvalProgress, Judge } from "./options.ts";
export type { ChatReport, EvalCall, EvalReport, TurnChanges, TurnOutcome, TurnReport } from "./report.ts";
