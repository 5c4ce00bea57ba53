// Runs an original again. That happens on a copy in memory, so the user's store is never opened for writing.
import {
  beginRerun,
  type Chat,
  ChatError,
  type ChatResult,
  type ConversableAgent,
  isRecord,
  type JournalEntry,
  memoryStore,
  type RunOptions,
  readTurns,
  resumeChat,
  type Store,
} from "#core";
import type { Unrecorded } from "./calls.ts";
import type { Original } from "./original.ts";
import { appendMissing } from "./save.ts";
import { type Turn, turnOf, turnsOfRun } from "./turns.ts";

export type Rerunning = {
  agents: ReadonlyMap<string, ConversableAgent>;
  options: Pick<RunOptions, "context" | "hooks" | "logger" | "signal" | "budget">;
  /** Awaits a run that has just been started. */
  watch(chat: Chat<ChatResult>): Promise<ChatResult>;
};

export class Rerun {
  readonly id: string;
  readonly #original: Original;
  readonly #store: Store;

  private constructor(id: string, original: Original, store: Store) {
    this.id = id;
    this.#original = original;
    this.#store = store;
  }

  static async of(original: Original): Promise<Rerun> {
    const store = memoryStore();
    await appendMissing(store, original.chatId, original.entries);
    return new Rerun(await beginRerun(original.chatId, store), original, store);
  }

  entries(): Promise<JournalEntry[]> {
    return this.#store.read(this.id);
  }

  /** Gives each of the original's turns with its rerun, as soon as that has ended. */
  async *run({ agents, options, watch }: Rerunning): AsyncGenerator<[before: Turn, after: Turn]> {
    const [chatId, store, original] = [this.id, this.#store, this.#original];
    if (!original.isThread) {
      const chat = resumeChat(chatId, { ...options, store, agents: [...agents.values()], silent: true });
      const unrecorded = await unrecordedIn(watch(chat));
      const turns = await turnsOfRun(chatId, await this.entries(), unrecorded);
      yield* original.turns.map((before, at): [Turn, Turn] => [before, turns[at] as Turn]);
      return;
    }

    const state = original.turns[0]?.recorded.before.state;
    // An earlier turn may have gone to an agent that has been renamed since.
    const current = agents.get(original.turns.at(-1)?.recorded.recipient ?? "") as ConversableAgent;
    let read = 0;
    for (const before of original.turns) {
      const { id, recipient, message, output, outputRetries } = before.recorded;
      const thread = (agents.get(recipient) ?? current).thread({ store, chatId, state });
      const typed = output && { output, outputRetries };
      const unrecorded = await unrecordedIn(watch(thread.send(message, { ...options, id, ...typed })));
      const entries = await store.read(chatId, read);
      read += entries.length;
      yield [before, await turnOf(chatId, readTurns(chatId, entries).slice(-1), unrecorded)];
    }
  }
}

/** A run that ends with no answer rejects, but that is an outcome to compare and no error. */
async function unrecordedIn(run: Promise<ChatResult>): Promise<Unrecorded | undefined> {
  try {
    return (await run).unrecordedCalls;
  } catch (error) {
    if (error instanceof ChatError && isRecord(error.cause) && error.cause.code === "noAnswer") return undefined;
    throw error;
  }
}
