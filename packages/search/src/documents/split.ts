// Cuts a text into passages: short enough for a small embedding model, and whole enough to answer from.

/** Characters, apart from the headings. */
const LONGEST_PASSAGE = 1000;
/** A longer line is text, whatever marks it has. */
const LONGEST_HEADING = 200;
/** Where to cut, from the best place to the worst: after a paragraph, a line, a sentence and a word. */
const BREAKS = [/(?<=\n\n)/, /(?<=\n)/, /(?<=[.!?] |[。！？])/, /(?<=\s)/, /(?:)/u];

/** `heading` is the path of headings that it stands under, such as "Returns > Damaged goods". */
export type Section = { heading?: string; text: string };

export function splitText(text: string): string[] {
  const lines = linesOf(text).join("\n");
  return pack(lines.replace(/\n{3,}/g, "\n\n"), 0)
    .map((passage) => passage.replace(/^\n+/, "").trimEnd())
    .filter(Boolean);
}

/** Each passage starts with its headings, which often hold the words that its own text leaves out. */
export function splitMarkdown(markdown: string): Section[] {
  return sectionsOf(markdown).flatMap(({ heading, text }) => {
    const passages = splitText(text);
    if (!heading) return passages.map((text) => ({ text }));
    return passages.length > 0
      ? passages.map((text) => ({ heading, text: `${heading}\n\n${text}` }))
      : { heading, text: heading };
  });
}

function linesOf(text: string): string[] {
  return text.split(/\r\n?|[\n\f\u2028\u2029]/).map((line) => line.trimEnd());
}

/** Joins pieces while they fit, and cuts one that is too long at the next kind of break. */
function pack(text: string, level: number): string[] {
  const pattern = BREAKS[level];
  if (text.length <= LONGEST_PASSAGE || !pattern) return [text];
  const passages = [""];
  for (const piece of text.split(pattern).flatMap((piece) => pack(piece, level + 1))) {
    const last = passages.length - 1;
    if ((passages[last] as string).length + piece.length > LONGEST_PASSAGE) passages.push(piece);
    else passages[last] += piece;
  }
  return passages;
}

function sectionsOf(markdown: string): Section[] {
  const lines = linesOf(markdown);
  const sections: Section[] = [];
  const path: { level: number; title: string }[] = [];
  let body = lines.splice(0, frontMatterLength(lines));
  let fence: string | undefined;
  const endSection = (nextLevel: number) => {
    const text = body.join("\n");
    // A heading with no text lives on in the path of those below it.
    const isParent = nextLevel > (path.at(-1)?.level ?? Infinity);
    if (text.trim() || !isParent) sections.push({ heading: path.map(({ title }) => title).join(" > "), text });
    body = [];
  };
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    const [, mark, info] = /^\s*(`{3,}(?!.*`)|~{3,})(.*)/.exec(line.slice(0, LONGEST_HEADING)) ?? [];
    const heading = fence || mark ? undefined : headingAt(lines, at, !body.at(-1));
    if (!fence) fence = mark;
    else if (mark?.startsWith(fence) && !info) fence = undefined;
    if (!heading) {
      body.push(line);
      continue;
    }
    endSection(heading.level);
    while ((path.at(-1)?.level ?? 0) >= heading.level) path.pop();
    path.push(heading);
    if (heading.isUnderlined) at++;
  }
  endSection(0);
  return sections;
}

/** Front matter stays as text, but its comments and its last line are not headings. */
function frontMatterLength(lines: string[]): number {
  return lines[0] === "---" && lines[1] ? lines.indexOf("---", 1) + 1 : 0;
}

function headingAt(lines: string[], at: number, startsParagraph: boolean) {
  const line = lines[at] as string;
  if (line.length > LONGEST_HEADING) return undefined;
  const [, hashes, title] = /^ {0,3}(#{1,6})\s+(.+?)(?:\s+#+)?$/.exec(line) ?? [];
  if (hashes && title) return { level: hashes.length, title, isUnderlined: false };
  const [, underline] = /^ {0,3}(=+|-+)$/.exec(lines[at + 1] ?? "") ?? [];
  if (!underline || !startsParagraph || !/^ {0,3}(?![-*+>] )\S/.test(line)) return undefined;
  return { level: underline.startsWith("=") ? 1 : 2, title: line.trim(), isUnderlined: true };
}
