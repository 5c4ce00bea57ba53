import { isRetryable, messageOf } from "#core";
import type { Copy, Summary } from "../wire.ts";
import type { OpenChat } from "./open-chat.ts";
import { type Journals, probeAll } from "./probe.ts";
import { excerptOf, patternOf, searchableText, speakersOf } from "./search.ts";
import { damagedSummary, withClaim } from "./summary.ts";

const READS_AT_ONCE = 8;
/** The text of the chats past this many characters in all is not kept, and is read again for each search. */
const MAX_TEXT_KEPT = 200_000_000;

export type Filter = {
  /** Keeps the chats that hold this text as it is typed. If there are none, those that hold each of its words. */
  search?: string;
  status?: string;
  limit?: number;
};

/** `isChanging` says that the chat is likely to be read again. */
type Read = (id: string, version: string, isChanging: boolean) => Promise<OpenChat>;

/** A journal that holds no chat, or none yet, has no `summary`. */
type Entry = { version: string; summary?: Summary; speakers?: string[]; text?: string };

type Listed = Entry & { summary: Summary };

/** The summary and the text of every chat in a store, in memory. A chat is read again only when it has changed. */
export class ChatIndex {
  readonly #journals: Journals;
  readonly #read: Read;
  readonly #entries = new Map<string, Entry>();
  #textKept = 0;
  #latestRefresh: Promise<unknown> = Promise.resolve();
  #nextRefresh: Promise<Listed[]> | undefined;

  constructor(journals: Journals, read: Read) {
    this.#journals = journals;
    this.#read = read;
  }

  async list({ search = "", status, limit }: Filter): Promise<Summary[]> {
    const chats = (await this.#refreshSoon())
      .filter(({ summary }) => !status || summary.status === status)
      .sort((a, b) => b.summary.updatedAt - a.summary.updatedAt || (a.summary.id < b.summary.id ? -1 : 1));
    const words = search.split(/\s+/).filter(Boolean);
    if (words.length === 0) return chats.slice(0, limit).map(({ summary }) => summary);
    const found = await this.#holding(chats, [words.join(" ")], limit);
    return found.length > 0 || words.length === 1 ? found : this.#holding(chats, words, limit);
  }

  copiesOf(id: string): Copy[] {
    const copies: Summary[] = [];
    for (const { summary } of this.#entries.values()) if (summary?.forkOf?.chatId === id) copies.push(summary);
    return copies
      .sort((a, b) => b.updatedAt - a.updatedAt)
      .map(({ id, isRerun, updatedAt }) => ({ id, isRerun, updatedAt }));
  }

  async #holding(chats: Listed[], terms: string[], limit = Infinity): Promise<Summary[]> {
    const patterns = terms.map(patternOf);
    const found: Summary[] = [];
    for (const { summary, version, speakers = [], text: kept } of chats) {
      if (found.length >= limit) break;
      const { id, status, cause = "", agents } = summary;
      const facts = [id, status, cause, ...agents, ...speakers].join("\0");
      const text = kept ?? (await this.#entryOf(id, version, false)).text ?? "";
      if (!patterns.every((pattern) => pattern.test(facts) || pattern.test(text))) continue;
      const [match] = patterns.flatMap((pattern) => excerptOf(text, pattern) ?? []);
      found.push({ ...summary, match });
    }
    return found;
  }

  /** One refresh runs at a time, and all who ask meanwhile share the next, so a search as one types builds no queue. */
  #refreshSoon(): Promise<Listed[]> {
    this.#nextRefresh ??= this.#latestRefresh.then(() => {
      this.#nextRefresh = undefined;
      return this.#refresh();
    });
    this.#latestRefresh = this.#nextRefresh.catch(() => {});
    return this.#nextRefresh;
  }

  async #refresh(): Promise<Listed[]> {
    const probes = await probeAll(this.#journals);
    for (const id of this.#entries.keys()) if (!probes.has(id)) this.#forget(id);
    const changed = [...probes].filter(([id, { version }]) => this.#entries.get(id)?.version !== version).values();
    const readChanged = async () => {
      for (const [id, { version, isHeld }] of changed)
        this.#keep(id, await this.#entryOf(id, version, isHeld || this.#entries.has(id)));
    };
    await Promise.all(Array.from({ length: READS_AT_ONCE }, readChanged));
    return [...probes].flatMap(([id, { isHeld }]) => {
      const { version, summary, speakers, text } = this.#entries.get(id) as Entry;
      return summary ? { version, speakers, text, summary: withClaim(summary, isHeld) } : [];
    });
  }

  async #entryOf(id: string, version: string, isChanging: boolean): Promise<Entry> {
    try {
      const { stored, summary } = await this.#read(id, version, isChanging);
      return { version, summary, speakers: speakersOf(stored), text: searchableText(stored) };
    } catch (error) {
      // An outage says nothing about the chat.
      if (isRetryable(error)) throw error;
      const isNoChat = Object(error).code === "unknownChat";
      return { version, summary: isNoChat ? undefined : damagedSummary(id, messageOf(error)), text: "" };
    }
  }

  #keep(id: string, entry: Entry): void {
    this.#forget(id);
    const size = entry.text?.length ?? 0;
    const hasRoom = this.#textKept + size <= MAX_TEXT_KEPT;
    this.#entries.set(id, hasRoom ? entry : { ...entry, text: undefined });
    if (hasRoom) this.#textKept += size;
  }

  #forget(id: string): void {
    this.#textKept -= this.#entries.get(id)?.text?.length ?? 0;
    this.#entries.delete(id);
  }
}
