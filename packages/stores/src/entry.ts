import { isRecord, type JournalEntry } from "#core";

/** The entry that a stored text holds, or nothing if it holds none. */
export function parseEntry(text: string): JournalEntry | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) && typeof value.type === "string" ? (value as JournalEntry) : undefined;
  } catch {
    return undefined;
  }
}
