import type { ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import { count } from "../format.ts";
import { Markdown } from "./markdown.tsx";
import { MarksContext, type Range } from "./marks.ts";

const MAX = { characters: 1500, lines: 24, excerpts: 10 };
/** How many characters an excerpt shows on each side of a mark. */
const MARGIN = 120;

type Props = {
  text: string;
  form?: "plain" | "code" | "markdown";
  /** The number of characters at which it is cut. */
  limit?: number;
  startsWhole?: boolean;
};

/** Text from a journal. A long one is cut until it is asked for: to its start, or else to the parts that are marked. */
export function Text({ text, form = "plain", limit = MAX.characters, startsWhole = false }: Props) {
  const [isWhole, setWhole] = useState(startsWhole);
  const marks = useContext(MarksContext).rangesIn(text);
  const start = text.slice(0, limit).split("\n", MAX.lines).join("\n");
  const isLong = text.trimEnd().length > start.length;
  const isCut = isLong && !isWhole;
  const shown = isCut ? `${start}…` : text;
  const excerpts = isCut && marks.length > 0 ? excerptsAround(marks, text.length) : [];
  const hidden = isCut ? marks.filter(([at]) => at >= (excerpts.at(-1)?.[1] ?? 0)).length : 0;
  return (
    <>
      {/* Marks are places in the source, so a marked text is not rendered. */}
      {form === "markdown" && marks.length === 0 ? (
        <Markdown source={shown} />
      ) : (
        <div class={form === "code" ? "text code" : "text"}>
          {excerpts.length > 0 ? withExcerpts(text, marks, excerpts) : withMarks(shown, marks)}
        </div>
      )}
      {isLong && (
        <button type="button" class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : `Show all ${count(text.length, "character")}`}
          {hidden > 0 && ", with more marked"}
        </button>
      )}
    </>
  );
}

/** A short text, whole and with its marks. */
export const Marked = ({ text }: { text: string }) => <>{withMarks(text, useContext(MarksContext).rangesIn(text))}</>;

function excerptsAround(marks: Range[], length: number): Range[] {
  const excerpts: Range[] = [];
  for (const [start, end] of marks) {
    const [from, to] = [Math.max(0, start - MARGIN), Math.min(length, end + MARGIN, start + MAX.characters)];
    const last = excerpts.at(-1);
    if (last && from <= last[1]) {
      if (to - last[0] > MAX.characters) break;
      last[1] = to;
    } else if (excerpts.length < MAX.excerpts) excerpts.push([from, to]);
  }
  return excerpts;
}

function withExcerpts(text: string, marks: Range[], excerpts: Range[]): ComponentChildren[] {
  return excerpts.map(([from, to], at) => [
    at > 0 && "\n",
    from > 0 && "…",
    withMarks(text, marks, [from, to]),
    to < text.length && "…",
  ]);
}

function withMarks(text: string, marks: Range[], [from, to]: Range = [0, text.length]): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let at = from;
  for (const [start, end] of marks) {
    if (start < from || start >= to) continue;
    parts.push(text.slice(at, start), <mark>{text.slice(start, Math.min(end, to))}</mark>);
    at = end;
  }
  return [...parts, text.slice(at, to)];
}
