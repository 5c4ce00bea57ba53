import { isDeepStrictEqual } from "node:util";
import type { JournalEntry, Store } from "#core";

const MAX_ENTRIES = 200_000;
const MAX_CHATS = 64;

/** Keeps the journals that were read last, and asks the store only for what has been added to them since. */
export class JournalCache {
  readonly #store: Store;
  readonly #journals = new Map<string, readonly JournalEntry[]>();

  constructor(store: Store) {
    this.#store = store;
  }

  async read(id: string): Promise<readonly JournalEntry[]> {
    const known = this.#journals.get(id);
    const entries = (known && (await this.#extend(id, known))) ?? (await this.#store.read(id, 0));
    // A map keeps the order of insertion, so its first key is the least recently used.
    this.#journals.delete(id);
    let size = [...this.#journals.values()].reduce((sum, { length }) => sum + length, entries.length);
    for (const [oldest, { length }] of this.#journals) {
      if (size <= MAX_ENTRIES && this.#journals.size < MAX_CHATS) break;
      this.#journals.delete(oldest);
      size -= length;
    }
    if (entries.length > 0) this.#journals.set(id, entries);
    return entries;
  }

  /** The last known entry is read again. If it differs, another chat has been stored under this id, and it gives nothing. */
  async #extend(id: string, known: readonly JournalEntry[]): Promise<JournalEntry[] | undefined> {
    const tail = await this.#store.read(id, known.length - 1);
    return isDeepStrictEqual(tail[0], known.at(-1)) ? known.concat(tail.slice(1)) : undefined;
  }
}
