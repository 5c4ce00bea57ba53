import { canonicalJson, type JournalEntry, type Store } from "#core";

/**
 * Copies a journal, or what it has gained since an earlier copy. It claims the chat only if there is something to add,
 * so an original that is already in this store is left alone.
 */
export async function appendMissing(store: Store, chatId: string, entries: readonly JournalEntry[]): Promise<void> {
  const missingFrom = (stored: readonly JournalEntry[]) => {
    const isCopy = stored
      .slice(0, entries.length)
      .every((entry, at) => canonicalJson(entry) === canonicalJson(entries[at]));
    if (!isCopy) throw new Error(`The store for reruns has another chat "${chatId}". Save them to an empty store.`);
    return entries.slice(stored.length);
  };
  if (missingFrom(await store.read(chatId)).length === 0) return;
  const writer = await store.open(chatId);
  try {
    for (const entry of missingFrom(writer.entries)) await writer.append(entry, { sync: false });
  } finally {
    await writer.close();
  }
}
