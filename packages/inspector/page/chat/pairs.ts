// Lines up the rows of two chats.
import { diffArrays, diffWordsWithSpace } from "diff";
import type { Marks, Range } from "../parts/marks.ts";
import { type Row, textsOf, toolUsesIn } from "./rows.ts";

/** A side is missing where only the other chat has the row. */
export type Pair = { left?: Row; right?: Row; isSame: boolean };

/** A diff's cost grows with the square of the differences, so past this many the rows are paired in order. */
const MAX_EDITS = 1000;

/** Who does what in a row, without the words. */
function roleOf(row: Row): string {
  const tools = toolUsesIn(row).map(({ call, result }) => call?.name ?? result?.name);
  const who = {
    message: row.kind === "message" && [row.said.from, row.said.to],
    note: row.kind === "note" && [row.step.agent, row.step.kind],
    fold: row.kind === "fold" && row.fold.title,
    // A rerun leaves out the turns that were never answered, so its later ones have other numbers.
    divider: true,
    scriptCall: true,
  }[row.kind];
  return JSON.stringify([row.kind, row.folds.length, who, tools]);
}

/** All that counts as a difference. Times, ids and tokens do not. */
function contentOf(row: Row): string {
  const errors = toolUsesIn(row).map(({ result }) => result?.isError);
  const files = row.kind === "message" ? row.said.previews.map((each) => ("label" in each ? each.label : "")) : [];
  const ending = row.kind === "divider" && row.unanswered?.status;
  return JSON.stringify([roleOf(row), textsOf(row), errors, files, ending]);
}

type Gap = (left: Row[], right: Row[]) => Pair[];

/** Pairs the rows that have the same key, and leaves the stretches between them to `pairGap`. */
function align(left: Row[], right: Row[], keyOf: (row: Row) => string, pairGap: Gap): Pair[] {
  const changes = diffArrays(left.map(keyOf), right.map(keyOf), { maxEditLength: MAX_EDITS });
  if (!changes) return inOrder(left, right);
  const stretches: Pair[][] = [];
  let [leftAt, rightAt, leftDone, rightDone] = [0, 0, 0, 0];
  for (const { added, removed, count } of [...changes, { added: false, removed: false, count: 0 }]) {
    if (!added && !removed) {
      stretches.push(pairGap(left.slice(leftDone, leftAt), right.slice(rightDone, rightAt)));
      [leftDone, rightDone] = [leftAt + count, rightAt + count];
      stretches.push(inOrder(left.slice(leftAt, leftDone), right.slice(rightAt, rightDone)));
    }
    if (!added) leftAt += count;
    if (!removed) rightAt += count;
  }
  return stretches.flat();
}

const inOrder: Gap = (lefts, rights) =>
  Array.from({ length: Math.max(lefts.length, rights.length) }, (_, at) => {
    const [left, right] = [lefts[at], rights[at]];
    return { left, right, isSame: left !== undefined && right !== undefined && contentOf(left) === contentOf(right) };
  });

/** Equal rows are paired first, and between them those in which the same agent does the same kind of thing. */
export const pairsOf = (left: Row[], right: Row[]): Pair[] =>
  align(left, right, contentOf, (lefts, rights) => align(lefts, rights, roleOf, inOrder));

/** Marks the words of a row that `other` lacks. */
export function changesIn(row: Row, other: Row | undefined): Marks {
  const others = other && roleOf(row) === roleOf(other) ? textsOf(other) : [];
  const own = textsOf(row);
  return { rangesIn: (text) => addedTo(others[own.indexOf(text)] ?? text, text) };
}

function addedTo(before: string, after: string): Range[] {
  const ranges: Range[] = [];
  let at = 0;
  let added = 0;
  for (const change of before === after
    ? []
    : (diffWordsWithSpace(before, after, { maxEditLength: MAX_EDITS }) ?? [])) {
    if (change.removed) continue;
    const end = at + change.value.length;
    const last = ranges.at(-1);
    if (change.added && last && after.slice(last[1], at).trim() === "") last[1] = end;
    else if (change.added) ranges.push([at, end]);
    if (change.added) added += change.value.length;
    at = end;
  }
  // A text that was written anew reads better without marks.
  return added > 0.6 * after.length ? [] : ranges;
}
