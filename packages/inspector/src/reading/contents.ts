import {
  type Input,
  type JournalEntry,
  latestState,
  type Message,
  readChat,
  readTurns,
  type StoredChat,
  type StoredTurn,
} from "#core";

/** All that a journal holds. */
export type Contents = StoredChat & {
  /** Only a thread has any. */
  turns: StoredTurn[];
  state: unknown;
  /** The latest run's. */
  budget: unknown;
  /** The queues of a cluster whose workers have yet to answer a call. */
  queues: string[];
};

type StoredPlan = { sender: string; recipient: string; message: Input; history?: Message[] };

export function readContents(chatId: string, entries: readonly JournalEntry[]): Contents {
  const chat = readChat(chatId, entries);
  const turns = readTurns(chatId, entries);
  const last = turns.at(-1);
  const state = last
    ? latestState(last.entry.before.state, last.steps)
    : latestState(entries.findLast(({ type }) => type === "state")?.state, chat.steps);
  const latestRun = last?.entries ?? entries;
  const budget = latestRun.findLast(({ type }) => type === "budget")?.budget;
  return { ...chat, pending: chat.end ? [] : chat.pending, turns, state, budget, queues: queuesIn(latestRun) };
}

function queuesIn(entries: readonly JournalEntry[]): string[] {
  const waiting = new Map<unknown, string>();
  for (const { type, id, queue } of entries) {
    if (type === "dispatch") waiting.set(id, String(queue));
    if (type === "step") waiting.delete(id);
  }
  return [...new Set(waiting.values())];
}

export const isThread = ({ header }: StoredChat): boolean => header.opening.call === "thread";

/** False for a step of one of a thread's earlier turns, which are never run again. */
export function isInLatestRun({ turns }: Contents, { id }: { id: string }): boolean {
  const last = turns.at(-1);
  return !last || id.startsWith(`${last.entry.id}.`);
}

/** The outermost chats, or a thread's turns, as they were opened, by position. */
export function plansOf(chat: Contents): Map<string, StoredPlan> {
  if (isThread(chat)) return new Map(chat.turns.map(({ entry }) => [entry.id, entry]));
  const { call, chats } = chat.header.opening;
  return new Map((chats as StoredPlan[]).map((plan, at) => [call === "initiateChats" ? `${at + 1}` : "", plan]));
}
