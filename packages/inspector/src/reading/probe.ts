import type { JournalEntry, Store } from "#core";

/** What `Store` alone cannot say about a chat: a `version` that changes when it does, and whether a run holds it. */
export type Probe = { version: string; isHeld: boolean };

export type Journals = {
  store: Store;
  probe(chatId: string): Promise<Probe>;
  /** Every chat's probe, by id, if the store can give them faster than one by one. */
  probeAll?(): Promise<Map<string, Probe>>;
  /** In place of `store.read` when every chat is read, if there is a faster way. */
  readInBulk?(chatId: string): Promise<JournalEntry[]>;
};

export async function probeAll({ store, probe, probeAll: atOnce }: Journals): Promise<Map<string, Probe>> {
  if (atOnce) return atOnce();
  const probes = new Map<string, Probe>();
  for (const id of await store.list()) probes.set(id, await probe(id));
  return probes;
}
