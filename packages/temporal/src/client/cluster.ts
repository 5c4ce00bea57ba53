import {
  type Answer,
  type ChatResult,
  checkOptions,
  loadOptional,
  type Question,
  rules,
  type StoredEvent,
} from "#core";
import { PLACE_RULES, type PlaceOptions, placeOf } from "../place.ts";
import type { AnyChats, Chats } from "../worker/options.ts";
import { clientOf } from "./client.ts";

export type Waiting = {
  /** Ends the waiting, and does nothing to the chat. */
  signal?: AbortSignal;
};

/** Every method works from a chat's id alone, in any process. */
export type Cluster<Served extends Chats = AnyChats> = {
  /** Gives the chat's id. With a `chatId`, the same call again starts nothing, and another call is refused. */
  start<Name extends keyof Served & string>(
    name: Name,
    input: Parameters<Served[Name]>[0],
    options?: { chatId?: string },
  ): Promise<string>;
  /** Messages and open questions, from the first on. It ends with the chat, and then throws as `result` would. */
  events(chatId: string, options?: Waiting): AsyncIterable<StoredEvent>;
  /** The questions that wait for an answer. */
  pending(chatId: string): Promise<Question[]>;
  /** Gives false if the question already has an answer, which stands. It waits while a worker has the chat. */
  answer(chatId: string, questionId: string, answer: Answer, options?: Waiting): Promise<boolean>;
  /** Waits for the end, through any pauses. For a sequence, it is the result of the last chat reached. */
  result(chatId: string, options?: Waiting): Promise<ChatResult & { output?: unknown }>;
  /** Aborts the chat, and waits until it has stopped. Its journal stays. */
  cancel(chatId: string, options?: Waiting): Promise<void>;
  /** Goes on with a chat that failed or was cancelled, or with a fork. A waiting one looks for answers again. */
  resume(chatId: string): Promise<void>;
  /** Ends this client's waits and its connection. Chats go on, and the store stays open. */
  close(): Promise<void>;
};

export type ClusterOptions = PlaceOptions & {
  /** How long a call bears with a queue that has no worker, or an unreachable store. 30,000 by default. */
  patienceMs?: number;
  /** How long a worker may be silent before the chats that this client starts move on. 10,000 by default. */
  heartbeatTimeoutMs?: number;
};

const RULES = { ...PLACE_RULES, patienceMs: rules.milliseconds(1000), heartbeatTimeoutMs: rules.milliseconds(5000) };

/** Connects to a cluster. Give it the type of the workers' `chats`, and it checks each name and input. */
export async function connectCluster<Served extends Chats = AnyChats>(
  options: ClusterOptions,
): Promise<Cluster<Served>> {
  checkOptions("connectCluster()", options, RULES, ["store"]);
  const { patienceMs = 30_000, heartbeatTimeoutMs = 10_000 } = options;
  const { Workflows } = await loadOptional("connectCluster()", "@temporalio/client", () => import("./workflows.ts"));
  const workflows = await Workflows.connect(await placeOf(options), { patienceMs, heartbeatTimeoutMs });
  return clientOf(options.store, workflows, patienceMs);
}
