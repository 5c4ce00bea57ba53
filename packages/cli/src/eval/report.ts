// An eval's report as text: what changed in each chat, a table of all, and the verdict.
import { preview, truncate, withoutUrlSecrets } from "#core";
import type { ChatReport, EvalCall, EvalOptions, EvalReport, TurnReport } from "../../../evals/src/index.ts";
import { costOf, line, printTable, spendingOf, tokensOf } from "../output.ts";

type Setup = Pick<EvalOptions, "checks" | "judge"> & { save?: string };

const STATUSES: ChatReport["status"][] = ["same", "changed", "regressed", "failed", "skipped"];
const MAX_TEXT_LENGTH = 300;
const MAX_LISTED_FAILURES = 20;

export function printReport(report: EvalReport, setup: Setup): void {
  const { chats, usage, passed, failures } = report;
  const compared = chats.filter(({ turns }) => turns.length > 0);
  printParagraphs([...chats.map(detailsOf), problemsOf(chats)]);
  if (compared.length > 0) {
    const rows = compared.map((chat) => [chat.chatId, chat.status, ...changeIn(chat.usage)]);
    printTable([["CHAT", "RESULT", "TOKENS", "COST"], ...rows, ["In all", "", ...changeIn(usage)]]);
    console.log();
  }
  const counts = STATUSES.map((wanted) => [chats.filter(({ status }) => status === wanted).length, wanted] as const)
    .filter(([count]) => count > 0)
    .map((pair) => pair.join(" "));
  const unlisted = failures.length - MAX_LISTED_FAILURES;
  const verdict = [
    `${passed ? "Passed" : "Failed"}: ${counts.join(", ") || "no chats"}. Spent ${spendingOf(usage.spent)}.`,
    // The last ones, since those about the whole eval come last.
    ...(unlisted > 0 ? [`  (${unlisted} more, as above)`] : []),
    ...failures.slice(-MAX_LISTED_FAILURES).map((failure) => `  ${line(failure)}`),
  ];
  printParagraphs([compared.length > 0 ? [rulesOf(setup), ...howToCompare(chats, setup)] : []]);
  console.log(verdict.join("\n"));
}

function printParagraphs(paragraphs: string[][]): void {
  for (const lines of paragraphs) if (lines.length > 0) console.log(`${lines.join("\n")}\n`);
}

const changeIn = ({ before, after }: ChatReport["usage"]): string[] => [
  `${tokensOf(before)} → ${tokensOf(after)}`,
  `${costOf(before)} → ${costOf(after)}`,
];

function detailsOf({ chatId, status, turns, rerunId }: ChatReport): string[] {
  const shown = turns.filter(({ isChanged, regressions }) => isChanged || regressions.length > 0);
  if (shown.length === 0) return [];
  return [`${line(chatId)}: ${status}${rerunId ? ` (rerun ${rerunId})` : ""}`, ...shown.flatMap(linesOf)];
}

function linesOf(turn: TurnReport): string[] {
  const { number, message, before, after, addedCalls, droppedCalls, regressions, verdict } = turn;
  const notes = { ok: "", error: " (an error)", unrecorded: " (no record)", refused: " (not run)" };
  const callOf = ({ name, args, status }: EvalCall) => `call ${name} ${preview(args, MAX_TEXT_LENGTH)}${notes[status]}`;
  const lines = [
    ...droppedCalls.map((call) => `- ${callOf(call)}`),
    ...addedCalls.map((call) => `+ ${callOf(call)}`),
    ...changedTexts(turn),
    ...(before.stopReason === after.stopReason
      ? []
      : [`- ends as ${before.stopReason ?? "unfinished"}`, `+ ends as ${after.stopReason ?? "unfinished"}`]),
    ...(verdict && !verdict.isWorse ? [`The judge finds it no worse: ${verdict.reason}`] : []),
    ...regressions.map((regression) => `! ${regression}`),
  ];
  return [`  Turn ${number}: ${line(excerpt(message))}`, ...lines.map((each) => `    ${line(each)}`)];
}

/** The answers if they differ, and else the first messages that do. */
function changedTexts({ before, after }: TurnReport): string[] {
  const [was, is] = [before, after].map(({ messages }) => messages.map(({ from, content }) => `${from}: ${content}`));
  const longer = Math.max(before.messages.length, after.messages.length);
  const at = Array.from({ length: longer }).findIndex((_, index) => was?.[index] !== is?.[index]);
  if (before.answer !== after.answer) return pairOf("answer", before.answer, after.answer);
  return at < 0 ? [] : pairOf("message", was?.[at] ?? "", is?.[at] ?? "");
}

/** Long texts are shown from shortly before their first difference. */
function pairOf(label: string, before: string, after: string): string[] {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const start = same < MAX_TEXT_LENGTH - 50 ? 0 : same - 50;
  const shown = (text: string) => `${start > 0 ? "…" : ""}${excerpt(text.slice(start).toWellFormed())}` || "(none)";
  return [`- ${label} ${shown(before)}`, `+ ${label} ${shown(after)}`];
}

const excerpt = (text: string): string =>
  text.length > MAX_TEXT_LENGTH ? `${truncate(text, MAX_TEXT_LENGTH)}…` : text;

/** What was not evaluated, with each cause said once. */
function problemsOf(chats: ChatReport[]): string[] {
  const byCause = new Map<string, string[]>();
  const add = (cause: string, name: string) => byCause.get(cause)?.push(name) ?? byCause.set(cause, [name]);
  for (const { chatId, status, problem, skippedTurns } of chats) {
    if (problem) add(`${status === "skipped" ? "Skipped" : "Not finished"}: ${problem}`, chatId);
    for (const number of skippedTurns) add("Skipped: a turn that was never answered.", `${chatId} (turn ${number})`);
  }
  return [...byCause].flatMap(([cause, names]) => [line(cause), `  ${line(names.join(", "))}`]);
}

function rulesOf({ checks = {}, judge }: Setup): string {
  const names = Object.keys(checks);
  const own = `Your checks: ${line(names.join(", ")) || "none"}. Judge: ${judge ? "yes" : "none, so wording is not judged"}.`;
  return `A regression is a change in the calls that run, a lost answer, a stop at a limit or another typed value.\n${own}`;
}

function howToCompare(chats: ChatReport[], { save }: Setup): string[] {
  if (save === undefined) {
    const hasChanges = chats.some(({ turns }) => turns.some(({ isChanged }) => isChanged));
    return hasChanges ? ["The reruns were not kept. To see them beside their originals, add: --save reruns"] : [];
  }
  const place = line(withoutUrlSecrets(save));
  const quoted = /^[\w./:@-]+$/.test(place) ? place : `'${place.replaceAll("'", "'\\''")}'`;
  return [
    `To see a rerun beside its original, open it and choose Compare in: npx conversable inspect --store ${quoted}`,
  ];
}
