import { createHash } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";
import { type JournalEntry, JournalError } from "#core";
import { ignoring } from "./errno.ts";
import { parseLines } from "./lines.ts";
import { readRange } from "./read.ts";

const FILES_REMEMBERED = 1000;

/** Where the entry at `index` stood in a file. Its hash shows whether it still does. */
type Bookmark = { file: string; index: number; start: number; length: number; hash: string };

const hashOf = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("base64");

/** Reads growing journals, each from the last entry of the read before, so that following one costs only what is new. */
export class FileFollower {
  readonly #bookmarks = new Map<string, Bookmark>();

  /** The entries after the first `skip`. */
  async read(path: string, skip: number): Promise<JournalEntry[]> {
    const handle = await open(path, "r").catch(ignoring("ENOENT"));
    if (!handle) return [];
    try {
      const known = this.#bookmarks.get(path);
      const entries = known && known.index <= skip && (await this.#readFrom(known, handle, path, skip));
      return entries || ((await this.#readFrom(undefined, handle, path, skip)) as JournalEntry[]);
    } finally {
      await handle.close();
    }
  }

  /** Gives nothing if the bookmark no longer fits the file. */
  async #readFrom(
    from: Bookmark | undefined,
    handle: FileHandle,
    path: string,
    skip: number,
  ): Promise<JournalEntry[] | undefined> {
    const { ino, birthtimeMs, size } = await handle.stat();
    const file = `${ino} ${birthtimeMs}`;
    const { index = 0, start: offset = 0 } = from ?? {};
    if (from && (from.file !== file || offset > size)) return undefined;
    const bytes = await readRange(handle, offset, size);
    if (from && hashOf(bytes.subarray(0, from.length)) !== from.hash) return undefined;
    try {
      let [start, end] = [0, 0];
      const { entries } = parseLines(bytes, path, (...range) => {
        [start, end] = range;
      });
      const line = bytes.subarray(start, end);
      const last = index + entries.length - 1;
      if (last >= 0)
        this.#remember(path, { file, index: last, start: offset + start, length: line.length, hash: hashOf(line) });
      return entries.slice(skip - index);
    } catch (error) {
      // Only a read from the start can give the damaged line's number.
      if (from && error instanceof JournalError) return undefined;
      throw error;
    }
  }

  #remember(path: string, bookmark: Bookmark): void {
    // A map keeps the order of insertion, so its first key is the least recently used.
    this.#bookmarks.delete(path);
    this.#bookmarks.set(path, bookmark);
    if (this.#bookmarks.size > FILES_REMEMBERED) this.#bookmarks.delete(this.#bookmarks.keys().next().value as string);
  }
}
