import type { Store } from "#core";
import type { Copy, Summary } from "../wire.ts";
import { ChatIndex, type Filter } from "./chat-index.ts";
import { JournalCache } from "./journal-cache.ts";
import { type OpenChat, parseChat } from "./open-chat.ts";
import type { Journals } from "./probe.ts";
import { withClaim } from "./summary.ts";

const CHATS_KEPT_OPEN = 4;

/** Reads a store's chats. Of one that it has read before, it reads only what has been added. */
export class ChatReader {
  readonly store: Store;
  readonly #probe: Journals["probe"];
  readonly #journals: JournalCache;
  readonly #index: ChatIndex;
  readonly #open = new Map<string, { version: string; chat: Promise<OpenChat> }>();

  constructor(journals: Journals) {
    this.store = journals.store;
    this.#probe = journals.probe;
    this.#journals = new JournalCache(this.store);
    this.#index = new ChatIndex(journals, async (id, version, isChanging) => {
      const open = this.#open.get(id);
      if (open?.version === version) return open.chat;
      // Reading the whole store once must not push out the journals that are being followed.
      if (isChanging || open) return parseChat(id, await this.#journals.read(id));
      return parseChat(id, await (journals.readInBulk?.(id) ?? this.store.read(id)));
    });
  }

  /** Newest first. A chat that cannot be read is listed as damaged, so that it hides no other. */
  list(filter: Filter = {}): Promise<Summary[]> {
    return this.#index.list(filter);
  }

  /** The forks and reruns of a chat, among those that have been listed. */
  copiesOf(id: string): Copy[] {
    return this.#index.copiesOf(id);
  }

  async open(id: string): Promise<OpenChat> {
    const { version, isHeld } = await this.#probe(id);
    const known = this.#open.get(id);
    const entry =
      known?.version === version
        ? known
        : { version, chat: this.#journals.read(id).then((entries) => parseChat(id, entries)) };
    // A map keeps the order of insertion, so its first key is the least recently used.
    this.#open.delete(id);
    this.#open.set(id, entry);
    if (this.#open.size > CHATS_KEPT_OPEN) this.#open.delete(this.#open.keys().next().value as string);
    const chat = await entry.chat.catch((error) => {
      // The store may only have been out of reach.
      this.#open.delete(id);
      throw error;
    });
    return { ...chat, summary: withClaim(chat.summary, isHeld) };
  }
}
