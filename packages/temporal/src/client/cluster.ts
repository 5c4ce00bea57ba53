import type { Answer, ChatResult, Input, Question, StoredEvent, Thread } from "#core";
import type { AnyChats, Chats } from "../worker/options.ts";

export type WaitOptions = {
  /** Ends the waiting, and does nothing to the chat. */
  signal?: AbortSignal;
};

type TurnOptions = WaitOptions & {
  /** What the worker's `context` function is given for this turn. */
  input?: unknown;
};

/** A thread whose turns run on workers. `cluster.cancel(thread.id)` aborts the turn in progress. */
export type ClusterThread<State = unknown> = Pick<Thread<unknown, State>, "id" | "read" | "delete"> & {
  /** Runs one turn, after any in progress. The same `id` again gives the same turn, or tries it again if it got no reply. */
  send(message: Input, options?: TurnOptions & { id?: string }): Promise<ChatResult<State>>;
  /** Goes on with the latest turn if it was paused or cut off, and tries it again if it got no reply. */
  resume(options?: TurnOptions & { answers?: Record<string, Answer> }): Promise<ChatResult<State>>;
};

/** A client of a cluster. Every method works from a chat's id alone, in any process. */
export type Cluster<Served extends Chats = AnyChats> = {
  /** Gives the chat's id. With a `chatId`, the same call again starts nothing, and another call is refused. */
  start<Name extends keyof Served & string>(
    name: Name,
    input: Parameters<Served[Name]>[0],
    options?: { chatId?: string },
  ): Promise<string>;
  /** A thread of the agent that workers have under `name` in their `threads`. Its id is random by default. */
  thread<State = unknown>(name: string, options?: { chatId?: string }): ClusterThread<State>;
  /** Messages and open questions, from the first on. It ends with the chat, and then throws as `result` would. */
  events(chatId: string, options?: WaitOptions): AsyncIterable<StoredEvent>;
  /** The questions that wait for an answer. */
  pending(chatId: string): Promise<Question[]>;
  /** Gives false if the question already has an answer, which stands. It waits while a worker has the chat. */
  answer(chatId: string, questionId: string, answer: Answer, options?: WaitOptions): Promise<boolean>;
  /** Waits for the end, through any pauses. For a sequence, it is the result of the last chat reached. */
  result(chatId: string, options?: WaitOptions): Promise<ChatResult & { output?: unknown }>;
  /** Aborts the chat, and waits until it has stopped. Its journal stays. */
  cancel(chatId: string, options?: WaitOptions): Promise<void>;
  /** Goes on with a chat that failed or was cancelled, or with a fork. A waiting one looks for answers again. */
  resume(chatId: string): Promise<void>;
  /** Ends this client's waits and its connection. Chats go on, and the store stays open. */
  close(): Promise<void>;
};
