import { deleteHeldResultsOf } from "../journal/held-results.ts";
import { memoryStore } from "../journal/memory-store.ts";
import { usageOf } from "../patterns/thread.ts";
import type { Run } from "../runtime/run.ts";
import { frozenJson, latestState } from "../runtime/state.ts";
import type { Input, Message } from "../types/messages.ts";
import type { RunOptions } from "../types/options.ts";
import type { Question } from "../types/question.ts";
import type { ChatResult, Usage } from "../types/result.ts";
import type { Infer, Schema } from "../types/schema.ts";
import type { Store } from "../types/store.ts";
import { abortable } from "../util/async.ts";
import { anything, checkOptions, name, wholeNumber } from "../util/options.ts";
import type { Chat } from "./chat.ts";
import { openTurn, turnsOf, whenFree } from "./open-turn.ts";
import { checkRunOptions, input, RUN_RULES, type WithContext } from "./option-rules.ts";
import type { TurnRequest } from "./plan-turn.ts";
import { startRun } from "./start-run.ts";

export type ThreadOptions<State = unknown> = {
  /** Without one, the thread lives in memory, for as long as this object does. */
  store?: Store;
  /** Random by default. The same `store` and `chatId` give the same thread. */
  chatId?: string;
  /** The first value of the JSON that tools share. It counts only while the thread is new. */
  state?: State;
};

/** Each turn has its own limits, budget and context. */
export type TurnOptions<Context = unknown> = Omit<RunOptions<Context>, "store" | "chatId" | "parent"> &
  WithContext<Context>;

type SendOptions<Context> = TurnOptions<Context> & {
  /** Your own id for the message. Sending it again gives the same turn, or tries it again if it got no reply. */
  id?: string;
};

type OptionalUnless<Context, Options> = undefined extends Context ? [options?: Options] : [options: Options];

/** A conversation that a person continues, one message at a time. Each message and its reply are a turn. */
export interface Thread<Context = unknown, State = unknown> {
  /** Its `chatId` in the store. */
  readonly id: string;
  /** Runs one turn. The result holds that turn's messages and usage alone. */
  send<const Output extends Schema>(
    message: Input,
    options: SendOptions<Context> & { output: Output; outputRetries?: number },
  ): Chat<ChatResult<State> & { output?: Infer<Output> }>;
  send(message: Input, ...options: OptionalUnless<Context, SendOptions<Context>>): Chat<ChatResult<State>>;
  /** Goes on with the latest turn if it was paused or cut off, and tries it again if it got no reply. */
  resume(...options: OptionalUnless<Context, TurnOptions<Context>>): Chat<ChatResult<State>>;
  /** The whole thread so far. It does not wait for a turn in progress. */
  read(): Promise<{ messages: Message[]; pending: Question[]; state: State; usage: Usage }>;
  /** Removes the whole thread, after any turn in progress. Gives whether there was one. */
  delete(): Promise<boolean>;
}

/** For each thread in use, the end of the line of this process's calls. */
const queues = new WeakMap<Store, Map<string, Promise<unknown>>>();

/** Joins a thread's line. `ready` resolves when those ahead have left, and later calls wait for `leave`. */
function joinQueue(store: Store, chatId: string): { ready: Promise<unknown>; leave(): void } {
  const queue = queues.get(store) ?? new Map<string, Promise<unknown>>();
  queues.set(store, queue);
  const ready = queue.get(chatId) ?? Promise.resolve();
  let leave = () => {};
  const left = new Promise<void>((resolve) => (leave = resolve));
  const end: Promise<unknown> = Promise.all([ready, left]).then(
    () => queue.get(chatId) === end && queue.delete(chatId),
  );
  queue.set(chatId, end);
  return { ready, leave };
}

const turnChats = new WeakSet<object>();

/** Whether `send` or `resume` gave this chat. Its events cannot tell, since a sequence's chats are numbered too. */
export const isTurn = (chat: Chat<unknown>): boolean => turnChats.has(chat);

export function openThread(options: ThreadOptions, configOf: TurnRequest["configOf"]): Thread {
  checkOptions("thread()", options, { store: RUN_RULES.store, chatId: RUN_RULES.chatId, state: anything });
  const { store = memoryStore(), chatId = crypto.randomUUID() } = options;
  const state = options.state === undefined ? undefined : frozenJson(options.state);

  function runTurn(owner: string, given: RunOptions, sent?: TurnRequest["sent"]): Chat<ChatResult> {
    if ((given.store ?? store) !== store || (given.chatId ?? chatId) !== chatId)
      throw new TypeError(`${owner} takes no "store" or "chatId". Give them to thread().`);
    const options = { ...given, store, chatId, state: state ?? given.state, silent: given.silent ?? true };
    checkRunOptions(owner, options);
    const { ready, leave } = joinQueue(store, chatId);
    const open = (run: Run) => abortable(run.signal, () => ready).then(() => openTurn(run, { store, sent, configOf }));
    const chat = startRun(open, options, { onOver: leave });
    turnChats.add(chat);
    return chat;
  }

  return {
    id: chatId,
    send(message: Input, given: SendOptions<unknown> & { output?: Schema; outputRetries?: number } = {}) {
      checkOptions("send()", given, { ...RUN_RULES, id: name, output: anything, outputRetries: wholeNumber(0) });
      checkOptions("send()", { message }, { message: input }, ["message"]);
      const { id, output, outputRetries, ...run } = given;
      configOf({ message, output });
      return runTurn("send()", run, { message, id, output, outputRetries });
    },
    resume(given: RunOptions = {}) {
      checkOptions("resume()", given, RUN_RULES);
      return runTurn("resume()", given);
    },
    async read() {
      const turns = turnsOf(chatId, await store.read(chatId));
      const retried = new Set(turns.map(({ entry }) => entry.retries));
      const last = turns.at(-1);
      return {
        // A message that was tried again stands once, with its latest attempt.
        messages: turns.flatMap(({ entry, transcript }) => transcript.slice(retried.has(entry.id) ? 1 : 0)),
        pending: last?.openQuestions.map(({ outcome }) => outcome as Question) ?? [],
        state: last ? latestState(last.entry.before.state, last.steps) : (state ?? {}),
        usage: usageOf(turns),
      };
    },
    async delete() {
      const { ready, leave } = joinQueue(store, chatId);
      const remove = async () => {
        await deleteHeldResultsOf(store, await store.read(chatId));
        return store.delete(chatId);
      };
      return ready.then(() => whenFree(remove)).finally(leave);
    },
  };
}
