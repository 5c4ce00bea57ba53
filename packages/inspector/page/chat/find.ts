import { useMemo } from "preact/hooks";
import type { Found } from "../../src/wire.ts";
import { useGet } from "../api.ts";
import type { Marks, Range } from "../parts/marks.ts";
import { type Row, textsOf, toolUsesIn } from "./rows.ts";
import type { LiveChat } from "./use-chat.ts";

const MAX_MARKS = 1000;

/** `rows` are those that hold the text, under their headings. `state` is set if the chat's state holds it. */
type Findings = { rows: Row[]; places: number; state?: string; excerpts: Found["excerpts"] };

/** Searches a chat. The server takes part, since the page has only the start of each artifact and note. */
export function useFind(
  chat: LiveChat,
  rows: Row[],
  query: string,
): { found?: Findings; marks: Marks; problem?: string } {
  const request = query.trim() === "" ? undefined : { chat: chat.summary.id, find: query, cursor: chat.cursor };
  const { data, problem } = useGet<Found>("find", request);
  const marks = useMemo(() => marksOf(data), [data?.text]);
  const found = useMemo(() => data && findingsOf(data, rows, chat.state), [data, rows]);
  return { found, marks, problem };
}

function marksOf(found: Found | undefined): Marks {
  if (!found) return { rangesIn: () => [] };
  const pattern = new RegExp(found.pattern, "giu");
  function rangesIn(text: string): Range[] {
    const ranges: Range[] = [];
    for (const { index, 0: match } of text.matchAll(pattern))
      if (ranges.push([index, index + match.length]) === MAX_MARKS) break;
    return ranges;
  }
  return { rangesIn, find: found.text };
}

function findingsOf({ pattern: source, excerpts }: Found, all: Row[], state: string | null): Findings {
  const pattern = new RegExp(source, "iu");
  const holdsIt = (row: Row) =>
    [row.key, ...toolUsesIn(row).map(({ run }) => run?.id ?? "")].some((id) => id in excerpts) ||
    textsOf(row).some((text) => pattern.test(text));
  const found = new Set(all.filter(holdsIt));
  const folds = new Set([...found].flatMap((row) => row.folds));
  const rows = all
    .filter((row) => found.has(row) || row.kind === "divider" || (row.kind === "fold" && folds.has(row.fold)))
    .filter((row, at, kept) => row.kind !== "divider" || (kept[at + 1] && kept[at + 1]?.kind !== "divider"));
  const inState = state !== null && pattern.test(state);
  return { rows, places: found.size + Number(inState), state: inState ? state : undefined, excerpts };
}
