import { type JournalEntry, JournalError } from "#core";
import { parseEntry } from "../entry.ts";

export const NEWLINE = 0x0a;
const utf8 = new TextDecoder("utf-8", { fatal: true });

export type Parsed = {
  entries: JournalEntry[];
  /** The bytes that hold whole entries. Any after them are a torn write. */
  length: number;
  /** `unterminated` is a whole last entry without its line break, as after an editor has saved the file. */
  ending: "whole" | "torn" | "unterminated";
};

/** `onEntry` is told which bytes hold each entry. */
export function parseLines(bytes: Buffer, path: string, onEntry?: (start: number, end: number) => void): Parsed {
  const entries: JournalEntry[] = [];
  for (let start = 0, line = 1; start < bytes.length; line++) {
    const end = bytes.indexOf(NEWLINE, start);
    const raw = bytes.subarray(start, end < 0 ? undefined : end);
    const entry = parseLine(raw);
    if (entry === "unreadable") {
      // No write holds a carriage return, so text with one is many lines that an editor has joined.
      const isTorn = end < 0 && !raw.includes("\r") && (entries.length > 0 || raw.toString("latin1", 0, 1) === "{");
      if (isTorn) return { entries, length: start, ending: "torn" };
      const fix = "The file was left as it is. Restore it, or delete the chat.";
      throw new JournalError("damaged", `The journal ${path} is damaged: line ${line} is not a JSON entry. ${fix}`);
    }
    if (entry) {
      entries.push(entry);
      onEntry?.(start, start + raw.length);
    }
    start += raw.length + 1;
  }
  const isWhole = bytes.length === 0 || bytes.at(-1) === NEWLINE;
  return { entries, length: bytes.length, ending: isWhole ? "whole" : "unterminated" };
}

function parseLine(raw: Buffer): JournalEntry | "unreadable" | undefined {
  try {
    const text = utf8.decode(raw);
    if (text.trim() === "") return undefined;
    return parseEntry(text) ?? "unreadable";
  } catch {
    return "unreadable";
  }
}
