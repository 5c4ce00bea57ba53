import { JournalError } from "../types/store.ts";
import { hashOfText } from "../util/hash.ts";
import { jsonPieces } from "../util/json-pieces.ts";
import { isRecord } from "../util/values.ts";
import { decode, encode } from "./codec.ts";
import type { StoredValue } from "./format.ts";

type Kind = "blob" | "prompt";
type Layout = { [key: string]: Layout | Kind };

const MESSAGE: Layout = { artifact: "blob", toolResults: { artifact: "blob" } };

/** Where an entry holds values that are large or often repeated. A key may lead to a list of such holders. */
const ENTRY: Layout = {
  opening: { chats: { history: MESSAGE } },
  outcome: { ...MESSAGE, chats: { history: MESSAGE } },
  parameters: "blob",
  artifacts: { artifact: "blob" },
  shown: { system: "prompt", tools: "prompt", note: "prompt", prompt: "prompt" },
};

function mapBlobs<T>(holder: T, layout: Layout, change: (value: unknown, kind: Kind) => unknown): T {
  if (Array.isArray(holder)) return holder.map((item) => mapBlobs(item, layout, change)) as T;
  if (!isRecord(holder)) return holder;
  const copy: Record<string, unknown> = { ...holder };
  for (const key in layout) {
    const inner = layout[key] as Layout | Kind;
    if (copy[key] !== undefined)
      copy[key] = typeof inner === "string" ? change(copy[key], inner) : mapBlobs(copy[key], inner, change);
  }
  return copy as T;
}

/** Keeps each artifact and prompt once. In every other entry it is replaced by its hash. */
export class BlobStore {
  readonly #stored: Map<string, unknown>;
  readonly #decoded = new Map<string, unknown>();

  readonly #earlierPrompts: ReadonlySet<unknown>;

  /** `earlierPrompts` are stored further back in a thread. A run only refers to them, so it need not read them. */
  constructor(stored: Map<string, unknown> = new Map(), earlierPrompts: ReadonlySet<unknown> = new Set()) {
    this.#earlierPrompts = earlierPrompts;
    this.#stored = stored;
  }

  /** What to write for an entry: any values that are new, and then the entry. Throws for an artifact that cannot be kept. */
  pack<Entry extends object>(entry: Entry): [...StoredValue[], Entry] {
    const fresh = new Map<string, unknown>();
    const packed = mapBlobs(entry, ENTRY, (given, kind) => {
      const value = encode(given);
      const hash = hashOfText(jsonPieces(value));
      if (!this.#stored.has(hash) && !this.#isEarlier(hash, kind)) fresh.set(hash, value);
      return hash;
    });
    for (const hash of fresh.keys()) this.#stored.set(hash, undefined);
    return [...Array.from(fresh, ([hash, value]): StoredValue => ({ type: "value", hash, value })), packed];
  }

  unpack<Entry extends object>(entry: Entry): Entry {
    return mapBlobs(entry, ENTRY, (reference, kind) => {
      const hash = String(reference);
      if (this.#isEarlier(hash, kind)) return undefined;
      if (!this.#stored.has(hash))
        throw new JournalError("damaged", `The journal is damaged: it lacks the value ${hash}.`);
      if (!this.#decoded.has(hash)) this.#decoded.set(hash, decode(this.#stored.get(hash)));
      return this.#decoded.get(hash);
    });
  }

  #isEarlier(hash: string, kind: Kind): boolean {
    return kind === "prompt" && this.#earlierPrompts.has(hash);
  }
}
