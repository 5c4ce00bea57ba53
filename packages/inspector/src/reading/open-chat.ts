import { type Finished, type JournalEntry, JournalError, messageOf } from "#core";
import type { Summary } from "../wire.ts";
import { type Contents, readContents } from "./contents.ts";
import { summarize } from "./summary.ts";

export type OpenChat = {
  stored: Contents;
  summary: Summary;
  /** The steps in the order of writing, which only grows. */
  written: Finished[];
};

export function parseChat(id: string, entries: readonly JournalEntry[]): OpenChat {
  if (entries.length === 0) throw new JournalError("unknownChat", `The store has no chat "${id}".`);
  try {
    const stored = readContents(id, entries);
    const byId = new Map<unknown, Finished>(stored.steps.map((step) => [step.id, step]));
    const written = entries.flatMap((entry) => (entry.type === "step" && byId.get(entry.id)) || []);
    return { stored, summary: summarize(id, stored, written), written };
  } catch (cause) {
    if (cause instanceof JournalError) throw cause;
    const problem = `The journal of chat "${id}" is damaged: an entry has the wrong shape (${messageOf(cause)}).`;
    throw new JournalError("damaged", `${problem} Restore it, or delete the chat.`, { cause });
  }
}
