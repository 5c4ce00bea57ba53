import { type JournalEntry, JournalError, type JournalWriter, jsonPieces, messageOf } from "#core";
import type { ClaimedFile } from "./claimed-file.ts";
import type { Parsed } from "./lines.ts";

/** Appends to a claimed file. No byte changes before the first append, so a refused journal stays as it was. */
export class FileWriter implements JournalWriter {
  readonly entries: readonly JournalEntry[];
  readonly #file: ClaimedFile;
  readonly #found: Parsed;
  #isPrepared = false;
  #isClosed = false;
  #isSynced = true;

  constructor(file: ClaimedFile, found: Parsed) {
    this.entries = found.entries;
    this.#file = file;
    this.#found = found;
  }

  async append(entry: JournalEntry, { sync }: { sync: boolean }): Promise<void> {
    if (this.#isClosed) throw new Error(`The journal ${this.#file.path} is closed.`);
    try {
      if (!this.#isPrepared) await this.#prepare();
      const line = entry.type === "value" ? jsonPieces(entry, "\n") : `${JSON.stringify(entry)}\n`;
      await this.#file.append(line, { sync });
      this.#isSynced = sync;
    } catch (cause) {
      throw writeError(this.#file.path, cause);
    }
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    try {
      if (!this.#isSynced) await this.#file.sync();
    } finally {
      await this.#file.close();
    }
  }

  /** Makes the file exist, and end with a whole line. */
  async #prepare(): Promise<void> {
    const { length, ending } = this.#found;
    if (length === 0 || ending === "torn") await this.#file.rewrite(length);
    if (ending === "unterminated") await this.#file.append("\n", { sync: false });
    this.#isPrepared = true;
  }
}

export function writeError(path: string, cause: unknown): Error {
  if (cause instanceof JournalError) return cause;
  return new Error(`Could not write the journal ${path}: ${messageOf(cause)}. Mend that, and resume the chat.`, {
    cause,
  });
}
