// Which of a store's journals are originals.
import { forEachLimited, isRecord, type JournalEntry, type Store } from "#core";

const READS_AT_ONCE = 8;

/** Whether it is a rerun or descends from one, so that its tools' results may be no tool's. */
export async function isRerun(store: Store, entries: readonly JournalEntry[]): Promise<boolean> {
  const seen = new Set<string>();
  for (let journal = entries; ; ) {
    const header = journal.find(({ type }) => type === "header");
    if (header?.rerun) return true;
    const source = isRecord(header?.forkOf) ? String(header.forkOf.chatId) : undefined;
    if (source === undefined || seen.has(source)) return false;
    seen.add(source);
    journal = await store.read(source).catch(() => []);
  }
}

/** The ids of the store's chats that are no reruns, the most recently active first. Unreadable ones come last. */
export async function listOriginals(store: Store, signal: AbortSignal | undefined): Promise<string[]> {
  const found: { id: string; at: number }[] = [];
  await forEachLimited(await store.list(), READS_AT_ONCE, async (id) => {
    if (signal?.aborted) return;
    const entries = await store.read(id).catch(() => undefined);
    // A cluster keeps side journals, which are no chats.
    if (entries && ((entries[0]?.type ?? "results") === "results" || (await isRerun(store, entries)))) return;
    found.push({ id, at: Number(entries?.findLast(({ at }) => typeof at === "number")?.at ?? 0) });
  });
  return found.sort((a, b) => b.at - a.at || (a.id < b.id ? -1 : 1)).map(({ id }) => id);
}
