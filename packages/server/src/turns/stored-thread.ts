// Where a user's thread is in the store, and what is done to it there.
import {
  type Finished,
  forkChat,
  hashOf,
  type JournalEntry,
  JournalError,
  positionAfter,
  type Question,
  readTurns,
  type Stop,
  type Store,
  type StoredTurn,
} from "#core";
import type { Settings } from "../options.ts";
import { keyOf, type Outcome, outcomeOf, Turn } from "./turn.ts";

/** What the ids of a user's threads start with. Its length is fixed, so no thread id can reach into another user's. */
export const prefixOf = (namespace: string, userId: string): string => `${hashOf([namespace, userId]).slice(0, 24)}-`;

const FORK_LIST = "forks-";

/** A thread that was edited or regenerated goes on in a fork. This journal lists them, the current one last. */
const forkListOf = (homeId: string): string => FORK_LIST + homeId;

async function forksOf(store: Store, homeId: string): Promise<string[]> {
  return (await store.read(forkListOf(homeId))).slice(1).map(({ chatId }) => String(chatId));
}

/** The chat that holds a thread now. `homeId` is the one that it began in. */
export async function currentChatId(store: Store, homeId: string): Promise<string> {
  return (await forksOf(store, homeId)).at(-1) ?? homeId;
}

/** The ids that a user's threads began with. Someone may have deleted that first chat, and left its fork. */
export async function homeIdsOf(store: Store, prefix: string): Promise<string[]> {
  const ids = (await store.list()).map((id) => (id.startsWith(FORK_LIST) ? id.slice(FORK_LIST.length) : id));
  return [...new Set(ids.filter((id) => id.startsWith(prefix)))];
}

/** Deletes every chat that a thread has had, and then their list, so that a crash brings no old one back. */
export async function deleteThread({ agent, store }: Settings, homeId: string): Promise<void> {
  for (const chatId of [homeId, ...(await forksOf(store, homeId))]) {
    await agent
      .thread({ store, chatId })
      .delete()
      .catch((error) => (isDamaged(error) ? store.delete(chatId) : Promise.reject(error)));
  }
  await store.delete(forkListOf(homeId));
}

/** Where a thread ended when it was read. The hash tells a thread that was deleted and has grown as long again. */
export type JournalEnd = { chatId: string; length: number; lastHash: string };

/** Whether a thread still ends there. It reads one entry of it, or those that have been added. */
export async function endsAt(store: Store, homeId: string, { chatId, length, lastHash }: JournalEnd): Promise<boolean> {
  if ((await currentChatId(store, homeId)) !== chatId) return false;
  const [last, ...added] = await store.read(chatId, length - 1);
  return last !== undefined && added.length === 0 && hashOf(last) === lastHash;
}

export const isDamaged = (error: unknown): boolean => error instanceof JournalError && error.code === "damaged";
export const isBusy = (error: unknown): boolean => error instanceof JournalError && error.code === "busy";

/** Whether a call or code that must not run twice began and has no result. A fork would not know that it began. */
export const hasCutOffCall = ({ recording: { started, steps } }: StoredTurn): boolean =>
  [...started.values()].some(({ id, kind, attempt }) => !steps.has(id) && (attempt !== undefined || kind === "code"));

/** Beyond this many entries, reading a whole journal takes longer than claiming it to read its end. */
const LONG_JOURNAL = 256;

/** A thread as it was when it was read. */
export class StoredThread {
  readonly chatId: string;
  /** A message that was tried again stands once, with its latest attempt. */
  readonly turns: StoredTurn[];
  readonly #attempts: StoredTurn[];
  readonly #entries: readonly JournalEntry[];

  constructor(chatId: string, entries: readonly JournalEntry[]) {
    this.chatId = chatId;
    this.#entries = entries;
    this.#attempts = readTurns(chatId, entries);
    const retried = new Set(this.#attempts.map(({ entry }) => entry.retries));
    this.turns = this.#attempts.filter(({ entry }) => !retried.has(entry.id));
  }

  static async read(store: Store, chatId: string): Promise<StoredThread> {
    return new StoredThread(chatId, await store.read(chatId));
  }

  /** Only the latest turns, of which none can be watched. Nothing if another process holds the thread. */
  static async readEnd(store: Store, chatId: string): Promise<StoredThread | undefined> {
    const writer = await store.open(chatId, { last: LONG_JOURNAL / 4 }).catch((error) => {
      if (!isBusy(error)) throw error;
    });
    await writer?.close();
    return writer ? new StoredThread(chatId, writer.entries) : undefined;
  }

  get end(): JournalEnd {
    return { chatId: this.chatId, length: this.#entries.length, lastHash: hashOf(this.#entries.at(-1) ?? null) };
  }

  get isLong(): boolean {
    return this.#entries.length > LONG_JOURNAL;
  }

  get latest(): StoredTurn | undefined {
    return this.turns.at(-1);
  }

  /** Whether the latest turn has been given an answer while paused, and has not gone on since. */
  get isAnswered(): boolean {
    const entries = this.latest?.entries ?? [];
    const last = entries.findLast(({ kind }) => kind !== "answer");
    return last?.type === "stop" && last.reason === "paused" && last !== entries.at(-1);
  }

  find(key: string): StoredTurn | undefined {
    return this.turns.findLast((turn) => keyOf(turn) === key);
  }

  outcomeOf(turn: StoredTurn): Outcome {
    return outcomeOf(turn, turn === this.latest ? this.#entries.length : undefined);
  }

  /** A stored turn as clients are shown it. */
  turnOf(stored: StoredTurn): Turn {
    const turn = new Turn(this.chatId, keyOf(stored), stored.entry.message, stored.steps.at(-1)?.at ?? stored.entry.at);
    turn.load(stored);
    turn.settle(this.outcomeOf(stored));
    return turn;
  }

  /**
   * Goes on in a copy that lacks `turn` and all after it. With `keepsTools` it has the turn as far as its last tool, so
   * that a new reply repeats no side effect. The old chat stays in the store.
   */
  async rewind(store: Store, homeId: string, turn: StoredTurn, { keepsTools }: { keepsTools: boolean }): Promise<void> {
    const lastRun = turn.steps.findLast(({ kind }) => kind === "tool" || kind === "code");
    const earlier = this.#attempts.findLast(
      (other) => other.number < turn.number && other.steps.length > 0 && keyOf(other) !== keyOf(turn),
    );
    const at = (keepsTools && lastRun) || earlier?.steps.at(-1);
    const chatId = at ? await forkChat(this.chatId, { store, at: at.id }) : crypto.randomUUID();
    const list = await store.open(forkListOf(homeId), { last: 1 });
    try {
      // Readers take a journal that starts like this for no chat at all.
      if (list.entries.length === 0) await list.append({ type: "results" }, { sync: false });
      await list.append({ type: "fork", chatId }, { sync: true });
    } finally {
      await list.close();
    }
  }
}

/** Stops a turn that no process is running: it refuses the open questions, so that nobody can approve them later. */
export async function stopStoredTurn(store: Store, chatId: string, key: string, by: string): Promise<void> {
  const writer = await store.open(chatId);
  try {
    const { latest } = new StoredThread(chatId, writer.entries);
    if (!latest || keyOf(latest) !== key || latest.recording.end) return;
    const at = Date.now();
    // The stop comes first, so that a crash cannot leave refusals in a turn that would go on by itself.
    await writer.append({ type: "stop", at, reason: "aborted" } satisfies Stop, { sync: true });
    for (const { id, chat, agent, outcome: asked } of latest.openQuestions) {
      const isApproval = (asked as Question).kind === "approval";
      const outcome = isApproval ? { approve: false, reason: "The user stopped this turn.", by } : "exit";
      const answer: Finished = { type: "step", id: positionAfter(id), chat, kind: "answer", agent, at, ms: 0, outcome };
      await writer.append(answer, { sync: true });
    }
  } finally {
    await writer.close();
  }
}
