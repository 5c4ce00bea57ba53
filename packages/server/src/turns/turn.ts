import type { Chat, Input, Question, Stop, StoredTurn } from "#core";
import { Reply } from "./reply.ts";

/** How a turn stands. One that is `running` in the store may run in another process, or have died with one. */
export type Outcome =
  | { status: "running" | "done" | "stopped" | "blocked" }
  /** `journalLength` is how many entries the thread had when this was so. */
  | { status: "waiting"; questions: Question[]; journalLength: number }
  /** `detail` is for the developer. */
  | { status: "failed"; isOverBudget?: boolean; detail?: string };

/** The id of a turn's message. One that a program sent without an id goes by its number. */
export const keyOf = ({ entry }: StoredTurn): string => entry.key ?? `turn-${entry.id}`;

/** One message and its reply, which any number of clients can follow. */
export class Turn {
  readonly key: string;
  readonly chatId: string;
  /** As it was sent until `isStored`, and then as hooks have left it. */
  message: Input;
  isStored = false;
  readonly reply: Reply;
  /** When it began or, if it is stored, when it last did something. */
  readonly at: number;
  #outcome: Outcome = { status: "running" };
  readonly #listeners = new Set<() => void>();

  constructor(chatId: string, key: string, message: Input, at: number = Date.now()) {
    this.chatId = chatId;
    this.key = key;
    this.message = message;
    this.at = at;
    this.reply = new Reply(key, () => this.#announce());
  }

  get outcome(): Outcome {
    return this.#outcome;
  }

  /** Takes in what the store has of it. */
  load(stored: StoredTurn): void {
    this.message = stored.entry.message;
    this.isStored = true;
    this.reply.load(stored);
  }

  listen(chat: Chat<unknown>, options: { keepsReasoning?: boolean }): void {
    chat.once("message", ({ message: { content, attachments } }) => {
      this.message = attachments ? { content: content ?? "", attachments } : (content ?? "");
      this.isStored = true;
    });
    this.reply.listen(chat, options);
  }

  settle(outcome: Outcome): void {
    this.reply.close();
    this.#outcome = outcome;
    this.#announce();
  }

  /** Calls `listener` at each change, until the function that it gives is called. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }
}

/** `journalLength` is given for a thread's latest turn, which alone can go on. */
export function outcomeOf(turn: StoredTurn, journalLength: number | undefined): Outcome {
  const stopReason = turn.recording.end?.chats[0]?.stopReason;
  // A turn ends as paused when a new message takes the place of its question.
  if (stopReason === "paused" || stopReason === "humanExit") return { status: "stopped" };
  if (stopReason === "blocked") return { status: "blocked" };
  if (stopReason) return { status: turn.isSettled ? "done" : "failed" };

  const last = turn.entries.findLast(({ type, kind }) => kind !== "answer" && type !== "submission");
  const { reason, error } = (last?.type === "stop" ? last : {}) as Partial<Stop>;
  if (reason === "aborted" || reason === "humanExit") return { status: "stopped" };
  if (reason === "failed" || reason === "budget" || journalLength === undefined)
    return { status: "failed", isOverBudget: reason === "budget", detail: error?.message };
  const questions = turn.openQuestions.map(({ outcome }) => outcome as Question);
  return reason && questions.length > 0 ? { status: "waiting", questions, journalLength } : { status: "running" };
}
