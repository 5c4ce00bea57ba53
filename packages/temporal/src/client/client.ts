import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import {
  checkOptions,
  Follower,
  hasBegun,
  readChat,
  rules,
  type Store,
  storeAnswer,
  storedFailure,
  storedResult,
  submissionOf,
  submit,
} from "#core";
import { ClusterError } from "../cluster-error.ts";
import { name as nameRule } from "../place.ts";
import type { Cluster } from "./cluster.ts";
import { follow } from "./follow.ts";
import { patiently } from "./patience.ts";
import type { Workflows } from "./workflows.ts";

/** Temporal limits the length of a workflow's id, which holds the chat's. */
const chatIdRule = rules.rule(
  "a string of 1 to 200 bytes",
  (id) => typeof id === "string" && id !== "" && Buffer.byteLength(id) <= 200,
);
const RULES = {
  chatId: chatIdRule,
  signal: rules.rule("an AbortSignal", (value) => value instanceof AbortSignal),
};

/** What is said goes through the store, and Temporal is only told when to look. */
export function clientOf(store: Store, workflows: Workflows, timeoutMs: number): Cluster {
  const closed = new AbortController();
  setMaxListeners(0, closed.signal);
  const stored = <T>(work: () => Promise<T>, signal = closed.signal) => patiently(timeoutMs, work, signal);

  /** Checks a call, and gives the signal that ends its waiting. */
  function begin(method: string, chatId: string, options: { signal?: AbortSignal } = {}): AbortSignal {
    checkOptions(`${method}()`, { chatId, ...options }, RULES, ["chatId"]);
    closed.signal.throwIfAborted();
    return options.signal ? AbortSignal.any([options.signal, closed.signal]) : closed.signal;
  }

  /** Throws for a chat that no cluster started. */
  async function entriesOf(chatId: string, signal?: AbortSignal) {
    const entries = await stored(() => store.read(chatId), signal);
    submissionOf(chatId, entries);
    return entries;
  }

  async function resultOf(chatId: string, signal: AbortSignal) {
    const failure = await workflows.ending(chatId, signal);
    const entries = await entriesOf(chatId, signal);
    // A chat may reach its end before a cancellation reaches it.
    const result = failure && !failure.aborted ? undefined : await storedResult(chatId, entries);
    if (result) return result;
    if (failure) throw await storedFailure(chatId, entries, failure);
    throw new ClusterError("notRunning", `Chat "${chatId}" has not ended, and is not running. Call resume() on it.`);
  }

  return {
    async start(name, input, options = {}) {
      checkOptions("start()", options, { chatId: chatIdRule });
      checkOptions("start()", { name }, { name: nameRule }, ["name"]);
      const { chatId = randomUUID() } = options;
      begin("start", chatId);
      const isNew = await stored(() => submit(store, chatId, { name, input }));
      // A new chat may have the id of a deleted one, which Temporal still remembers.
      await (isNew ? workflows.startOrWake(chatId) : workflows.startOnce(chatId));
      return chatId;
    },
    events(chatId, options) {
      const signal = begin("events", chatId, options);
      const follower = new Follower(store, chatId);
      return follow(
        () => stored(() => follower.next(), signal),
        (over) => resultOf(chatId, over),
        signal,
      );
    },
    async pending(chatId) {
      const entries = await entriesOf(chatId, begin("pending", chatId));
      return hasBegun(entries) ? readChat(chatId, entries).pending : [];
    },
    async answer(chatId, questionId, answer) {
      begin("answer", chatId);
      const isFirst = await stored(() => storeAnswer(store, chatId, questionId, answer));
      // Even for a repeat, since the first call may have died between these two lines.
      await workflows.wake(chatId);
      return isFirst;
    },
    result: async (chatId, options) => resultOf(chatId, begin("result", chatId, options)),
    async cancel(chatId) {
      await entriesOf(chatId, begin("cancel", chatId));
      await workflows.cancel(chatId);
      await workflows.ending(chatId, closed.signal).catch((error) => {
        // With no worker nothing is running, and the next one will find the chat cancelled.
        if (error?.code !== "noWorker") throw error;
      });
    },
    async resume(chatId) {
      await entriesOf(chatId, begin("resume", chatId));
      await workflows.startOrWake(chatId);
    },
    async close() {
      closed.abort(new Error("This client was closed. Make another with connectCluster()."));
      await workflows.close();
    },
  };
}
