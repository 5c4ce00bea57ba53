// What differs between a turn and its rerun, and which of that is a regression.
import { canonicalJson, isRecord, messageOf, preview } from "#core";
import { type Call, unpaired } from "./calls.ts";
import type { Check } from "./options.ts";
import type { EvalCall, TurnChanges, TurnOutcome, TurnReport } from "./report.ts";
import type { Turn } from "./turns.ts";

const wouldRun = ({ call }: Call): boolean => call.status !== "refused";
const describe = ({ name, args }: EvalCall): string => `${name} ${preview(args, 200)}`;
const endsWell = ({ stopReason }: TurnOutcome): boolean => stopReason === "terminated" || stopReason === "humanExit";

/** A call that spells out a default or quotes a number is the same call, as its recorded result shows. */
function gotSameRecord({ call: a }: Call, { call: b, live }: Call): boolean {
  const isRecorded = a.status === b.status && (b.status === "ok" || b.status === "error") && !live;
  return isRecorded && a.name === b.name && a.result === b.result && agree(a.args, b.args);
}

/** Calls with other arguments may have equal results too. So values must be equal wherever both have one of a type. */
function agree(a: unknown, b: unknown): boolean {
  if (a === null || b === null || typeof a !== typeof b) return true;
  if (typeof a !== "object") return a === b;
  return Object.entries(a).every(([key, value]) => agree(value, (b as Record<string, unknown>)[key]));
}

/** Applies the default rule. Calls are compared in any order, and each counts as often as it was made. */
export function compare(chatId: string, original: Turn, rerun: Turn, mayChange: readonly string[]): TurnReport {
  const [before, after] = [original.outcome, rerun.outcome];
  const different = unpaired([original.calls, rerun.calls], (a, b) => a.key === b.key && wouldRun(a) === wouldRun(b));
  const hasOwnRecord = ({ key }: Call) => original.calls.some((call) => call.key === key);
  const [dropped, added] = unpaired(different, (a, b) => !hasOwnRecord(b) && gotSameRecord(a, b));
  const said = ({ answer, messages, stopReason }: TurnOutcome) => canonicalJson([answer, messages, stopReason]);
  return {
    chatId,
    number: original.number,
    message: original.message,
    before,
    after,
    addedCalls: added.map(({ call }) => call),
    droppedCalls: dropped.map(({ call }) => call),
    unrecordedCalls: after.calls.filter(({ status }) => status === "unrecorded"),
    isChanged: dropped.length + added.length > 0 || said(before) !== said(after),
    regressions: [
      ...callRegressions([dropped, added], original, mayChange),
      ...answerRegressions(before, after, mayChange),
    ],
  };
}

function callRegressions(changed: [Call[], Call[]], original: Turn, mayChange: readonly string[]): string[] {
  // A task for another agent may be reworded. That agent is live, and its own calls are compared.
  const [dropped, added] = unpaired(changed, (a, b) => b.live === "agent" && a.call.name === b.call.name);
  const counts = ({ call, live }: Call) => live !== "search" && !mayChange.includes(call.name);
  // Nobody knows what a turn that was cut short would have gone on to do.
  const wasCutShort = (original.outcome.stopReason ?? "paused") === "paused";
  const isAgain = ({ key }: Call) => original.calls.some((earlier) => earlier.key === key && wouldRun(earlier));
  return [
    ...dropped
      .filter((each) => counts(each) && each.call.status === "ok")
      .map(({ call }) => `It no longer runs ${describe(call)}.`),
    ...added
      .filter((each) => counts(each) && wouldRun(each) && (!wasCutShort || isAgain(each)))
      .map((each) => `It ${isAgain(each) ? "repeats" : "now runs"} ${describe(each.call)}.`),
  ];
}

function answerRegressions(before: TurnOutcome, after: TurnOutcome, mayChange: readonly string[]): string[] {
  const ending = after.stopReason ? `ends as "${after.stopReason}"` : "is not reached";
  if (before.answer !== "" && after.answer === "") return [`It gives no answer, and ${ending}.`];
  if (endsWell(before) && !endsWell(after)) return [`It ${ending}, and no longer as "${before.stopReason}".`];
  if (before.output === undefined) return [];
  return differences(before.output, after.output, "output", mayChange);
}

function differences(before: unknown, after: unknown, path: string, mayChange: readonly string[]): string[] {
  if (isRecord(before) && isRecord(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].filter(
      (key) => !mayChange.includes(key),
    );
    return keys.flatMap((key) => differences(before[key], after[key], `${path}.${key}`, mayChange));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return before.flatMap((item, at) => differences(item, after[at], `${path}[${at}]`, mayChange));
  const isSame = canonicalJson(before) === canonicalJson(after);
  return isSame ? [] : [`Its ${path} is now ${preview(after)}, and was ${preview(before)}.`];
}

/** A sentence for each check that fails. */
export async function failedChecks(checks: Record<string, Check>, turn: TurnChanges): Promise<string[]> {
  const failures: string[] = [];
  for (const [name, check] of Object.entries(checks)) {
    const reason = await reasonOf(check, turn);
    if (reason !== undefined) failures.push(`It fails the check "${name}"${reason ? `: ${reason}` : "."}`);
  }
  return failures;
}

async function reasonOf(check: Check, turn: TurnChanges): Promise<string | undefined> {
  try {
    // A copy, so that a check which sorts or pops a list does not change the report.
    const result: unknown = await check(structuredClone(turn));
    if (result === true || result === undefined) return undefined;
    if (result === false || typeof result === "string") return result || "";
    return `It returned ${preview(result)}. Return true, false or a reason.`;
  } catch (error) {
    return messageOf(error);
  }
}
