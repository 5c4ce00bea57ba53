import { setTimeout as sleep } from "node:timers/promises";
import { JournalError, type Question, storeAnswer } from "#core";
import type { ChatReader } from "../reading/chat-reader.ts";
import { gistOf } from "../reading/gist.ts";
import { answerIdOf } from "../views/steps.ts";
import type { Answered } from "../wire.ts";

/** Whoever stores an answer holds the chat for a moment. One that is held for longer has a run. */
const PATIENCE_MS = 1500;
const RETRY_MS = 50;

/** Stores an answer, unless another came first. Either way it tells which one stands. */
export async function answer(reader: ChatReader, chat: string, questionId: string, given: unknown): Promise<Answered> {
  const hasEnded = (await reader.open(chat)).stored.end !== undefined;
  const isStored = !hasEnded && (await whenFree(() => storeAnswer(reader.store, chat, questionId, given)));
  const { steps } = (await reader.open(chat)).stored;
  const asked = steps.find(({ kind, outcome }) => kind === "question" && (outcome as Question).id === questionId);
  const standing = steps.find(({ id, kind }) => kind === "answer" && asked && id === answerIdOf(asked));
  return { isStored, standing: standing && gistOf(standing) };
}

async function whenFree<T>(work: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  while (true) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof JournalError && error.code === "busy") || Date.now() > deadline) throw error;
      await sleep(RETRY_MS);
    }
  }
}
