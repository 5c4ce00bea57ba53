import type { Case } from "../cases.ts";
import type { Call } from "../match.ts";

/** What a model did with a case. It is scored only when it is reported. */
export type Attempt = {
  /** The calls of the first reply, as the model wrote them. */
  first: Call[];
  /** The calls after validation and one round of its feedback. Absent on a path that has neither. */
  final?: Call[];
  /** What the model said in words, or why its reply was of no use. */
  note?: string;
};

/** One way of putting a case to a model. `attempt` rejects if the model cannot be reached, since that is no answer. */
export type Path = { attempt(each: Case): Promise<Attempt>; close?(): Promise<void> };
