import { isRecord, type JournalEntry, type Store, type StoredChat } from "#core";

/** The options of `chat` that a resume keeps. `--yes` is not one: consent is given each time. */
export type Settings = { ask?: boolean; system?: string; model?: string; toolSearch?: boolean; embedder?: string };

/**
 * A store that writes `settings` into the header of a new chat, so that no chat is ever stored without them. They go in
 * its `opening`, which a fork copies. They are read when the header is written.
 */
export function savingSettings(store: Store, settings: Settings): Store {
  const withSettings = (entry: JournalEntry): JournalEntry =>
    entry.type === "header" ? { ...entry, opening: { ...(entry.opening as object), command: settings } } : entry;
  return {
    async open(chatId, options) {
      const writer = await store.open(chatId, options);
      return {
        entries: writer.entries,
        append: (entry, options) => writer.append(withSettings(entry), options),
        close: () => writer.close(),
      };
    },
    read: (chatId, skip) => store.read(chatId, skip),
    list: () => store.list(),
    delete: (chatId) => store.delete(chatId),
  };
}

/** Nothing for a chat that version 0.1.0 or a program stored. */
export function savedSettings({ header }: StoredChat): Settings | undefined {
  return isRecord(header.opening.command) ? header.opening.command : undefined;
}
