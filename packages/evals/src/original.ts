// Reads a stored chat, and tells why if it cannot be rerun.
import {
  type ConversableAgent,
  isRetryable,
  type JournalEntry,
  messageOf,
  type Opening,
  readChat,
  type Store,
  type StoredChat,
} from "#core";
import { isRerun } from "./select.ts";
import { hasBlockedChat, hasOpening, type ThreadTurn, type Turn, turnsOfRun, turnsOfThread } from "./turns.ts";

/** Why a chat cannot be evaluated. Nothing is wrong with the agents. */
export class Skip extends Error {}

export type Original = { chatId: string; entries: JournalEntry[]; skippedTurns: number[] } & (
  | { isThread: true; turns: ThreadTurn[] }
  | { isThread: false; turns: Turn[] }
);

type Agents = ReadonlyMap<string, ConversableAgent>;

export async function readOriginal(chatId: string, store: Store, agents: Agents): Promise<Original> {
  try {
    const entries = await store.read(chatId);
    const stored = readChat(chatId, entries);
    if (await isRerun(store, entries)) throw new Skip("It is a rerun, or a fork of one. Evaluate its original.");
    if (stored.header.opening.call !== "thread") {
      checkRun(stored, agents);
      return { chatId, entries, isThread: false, turns: await turnsOfRun(chatId, entries), skippedTurns: [] };
    }
    const { turns, skipped } = await turnsOfThread(chatId, entries);
    const latest = turns.at(-1);
    if (!latest) throw stored.end ? new Skip("It has no turn with an answer.") : unfinished(stored);
    checkAgents([latest.recorded.recipient], agents);
    return { chatId, entries, isThread: true, turns, skippedTurns: skipped };
  } catch (error) {
    // A store that is out of reach says nothing about the chat, and must not let the eval pass.
    const isOfStore = isRetryable(error) || (error instanceof Error && "syscall" in error);
    throw isOfStore || error instanceof Skip ? error : new Skip(messageOf(error), { cause: error });
  }
}

function checkRun(stored: StoredChat, agents: Agents): void {
  const { call, chats, hasNamesakes } = stored.header.opening as Opening;
  if (!stored.end) throw unfinished(stored);
  if (!hasOpening(stored.steps)) throw new Skip("It has no opening message, as when a hook has blocked it.");
  if (call === "initiateChats" && hasBlockedChat(stored.steps))
    throw new Skip("A hook has blocked the opening message of one of its chats, so that is not stored.");
  if (hasNamesakes) throw new Skip("It has different agents of one name.");
  if (chats.some(({ summary }) => summary === "function"))
    throw new Skip('It has a summary function, which is not stored. Call it with replay: "tools" in a test instead.');
  checkAgents(
    chats.flatMap(({ sender, recipient }) => (call === "run" ? recipient : [sender, recipient])),
    agents,
  );
}

function checkAgents(needed: string[], agents: Agents): void {
  const missing = [...new Set(needed)].filter((name) => !agents.has(name)).map((name) => `"${name}"`);
  if (missing.length === 0) return;
  const what = missing.length === 1 ? "an agent named" : "agents named";
  throw new Skip(`It needs ${what} ${missing.join(" and ")}. Give a list of agents that has all it needs.`);
}

function unfinished({ pending, stop }: StoredChat): Skip {
  const stopped = stop ? `it stopped as "${stop.reason}"` : "it is running, or was cut off";
  return new Skip(`It is unfinished: ${pending.length > 0 ? "it waits for a person" : stopped}.`);
}
