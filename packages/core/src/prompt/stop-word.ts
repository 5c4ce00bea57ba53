// The one rule for the word with which an assistant closes a task: the presets, the default stop condition, summaries
// and typed answers all use it.

export const STOP_WORD = "TERMINATE";

const OPENERS: Record<string, string> = {
  ")": "(",
  "]": "[",
  ">": "<",
  "”": "“",
  "’": "‘",
  "»": "«",
  "】": "【",
  "」": "「",
};
const CLOSER = /<\/\w{1,6}>|[*_~`"'”’»】」)\]>]/g;
const EMPHASIS = /^[*_~]$|^<\//;
const PUNCTUATION = /^[\s.!…。！\p{Cf}\p{Variation_Selector}\p{Emoji_Modifier}\p{Extended_Pictographic}]*$/u;

/** The text before a closing stop word, which may be in bold, quotes or brackets, or end a sentence. Else nothing. */
function beforeStopWord(text: string): string | undefined {
  const at = text.lastIndexOf(STOP_WORD);
  const after = text.slice(at + STOP_WORD.length);
  if (at < 0 || !PUNCTUATION.test(after.replace(CLOSER, ""))) return undefined;
  let before = text.slice(0, at);
  let unmatched = "";
  for (const closer of after.match(CLOSER) ?? []) {
    const opener = OPENERS[closer] ?? closer.replace("/", "");
    const opened = closer === "`" ? before.trimEnd() : before;
    if (opened.endsWith(opener)) before = opened.slice(0, -opener.length);
    else if (EMPHASIS.test(closer)) unmatched += closer;
    // The word is part of something longer, such as a quotation, a list or a block of code.
    else return undefined;
  }
  if (/[\w-]/.test(before.slice(-1))) return undefined;
  before = before.replace(/(?<=^|\n)#{1,6} $/, "");
  return (unmatched ? before.trimEnd() + unmatched : before) + after.slice(after.trimEnd().length);
}

export function endsWithStopWord(text: string | null): boolean {
  return text !== null && beforeStopWord(text) !== undefined;
}

export function isOnlyStopWord(text: string | null): boolean {
  return text !== null && beforeStopWord(text)?.trim() === "";
}

/**
 * The text without its closing stop word. Elsewhere the word is part of what was said, unless it also stands before
 * the first sentence, as a second marker.
 */
export function withoutStopWord(text: string): string {
  return beforeStopWord(text)?.replace(/^TERMINATE(?=\n| \p{Lu}\p{Ll})/u, "") ?? text;
}
