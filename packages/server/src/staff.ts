// For the people behind a served agent.
import {
  type Answer,
  busy,
  type ConversableAgent,
  checkOptions,
  RUN_RULES,
  rules,
  type Store,
  storeAnswer,
  whenFree,
} from "#core";
import { checkThreadId } from "./input.ts";
import { registryOf } from "./turns/registry.ts";
import { currentChatId, prefixOf } from "./turns/stored-thread.ts";

/** A turn that is still running holds its thread, so an answer may have to wait. */
const ANSWER_WAIT_MS = 30_000;

/**
 * Stores an answer to a waiting question, from any process. The server that has the thread sees it and goes on.
 * It checks no permission, so put it behind your staff's sign-in. Gives false if the question already has an answer.
 *
 * @example
 * async function approve(chatId: string, questionId: string) {
 *   await answerQuestion(chatId, { store, questionId, answer: { approve: true, by: "ben" } });
 * }
 */
export async function answerQuestion(
  chatId: string,
  options: { store: Store; questionId: string; answer: Answer },
): Promise<boolean> {
  const known = { store: RUN_RULES.store, questionId: rules.name, answer: rules.anything };
  checkOptions("answerQuestion()", options, known, Object.keys(known));
  const { store, questionId, answer } = options;
  const signal = AbortSignal.timeout(ANSWER_WAIT_MS);
  const isNew = await whenFree(() => storeAnswer(store, chatId, questionId, answer), signal).catch((error) => {
    throw error === signal.reason ? busy(chatId) : error;
  });
  // A handler in this process need not wait for its next look at the store.
  for (const watch of [...registryOf(store).watches.values()])
    if (watch.chatId === chatId) watch.end({ hasChanged: true });
  return isNew;
}

/**
 * The id that a user's served thread has in the store, for `agent.thread`, the inspector and the command line.
 *
 * @example
 * const chatId = await chatIdOf(agent, { store, userId: "ada", threadId: "order-42" });
 * const { messages } = await agent.thread({ store, chatId }).read();
 */
export async function chatIdOf(
  agent: ConversableAgent,
  options: { store: Store; userId: string; threadId: string; namespace?: string },
): Promise<string> {
  const known = { store: RUN_RULES.store, userId: rules.name, threadId: rules.name, namespace: rules.name };
  checkOptions("chatIdOf()", options, known, ["store", "userId", "threadId"]);
  const { store, userId, threadId, namespace = agent.name } = options;
  return currentChatId(store, prefixOf(namespace, userId) + checkThreadId(threadId));
}
