import { checkOptions, wholeNumber } from "../util/options.ts";

/** One record of a journal: plain JSON, which a store keeps as it is. */
export type JournalEntry = { readonly type: string; readonly [field: string]: unknown };

/** Keeps one append-only journal for each chat. `storeContract` in `conversable/testing` checks an implementation. */
export interface Store {
  /**
   * Claims a chat, new or old, for one writer. Rejects with a `JournalError` of code `busy` if another holds it.
   * With `last`, the writer's `entries` need be only that many of the latest. A store may ignore it and give them all.
   */
  open(chatId: string, options?: { last?: number }): Promise<JournalWriter>;
  /** A chat's entries after the first `skip`, without claiming it. Empty for an unknown chat. */
  read(chatId: string, skip?: number): Promise<JournalEntry[]>;
  /** The ids of all the chats. */
  list(): Promise<string[]>;
  /** Gives whether there was such a chat. Rejects as `open` does while a writer holds it. */
  delete(chatId: string): Promise<boolean>;
}

/** The right to append to one chat's journal, which `store.open` gives to one run at a time. */
export interface JournalWriter {
  /** What was stored when the claim was made. */
  readonly entries: readonly JournalEntry[];
  /**
   * Called one at a time. With `sync`, this entry and all before it must survive a power cut once it resolves.
   * Rejects if the claim was closed or lost.
   */
  append(entry: JournalEntry, options: { sync: boolean }): Promise<void>;
  /** Gives up the claim, so that another run can open the chat. */
  close(): Promise<void>;
}

/** More codes may be added. */
export type JournalErrorCode =
  "busy" | "damaged" | "newerFormat" | "unknownChat" | "otherOpening" | "drift" | "unreachable";

/** A stored chat cannot be opened, read or resumed, and `code` says why. A chat's error has it as its `cause`. */
export class JournalError extends Error {
  override readonly name = "JournalError";
  readonly code: JournalErrorCode;

  constructor(code: JournalErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Whether the same request may succeed a little later. */
export function isRetryable(error: unknown): error is JournalError & { code: "busy" | "unreachable" } {
  return error instanceof JournalError && (error.code === "busy" || error.code === "unreachable");
}

export function busy(chatId: string): JournalError {
  return new JournalError(
    "busy",
    `Chat "${chatId}" is busy: another run holds it. Try again when that run has paused or ended.`,
  );
}

/** How many of the latest entries an `open` asks for, or nothing if it asks for all. */
export function lastOf(options: { last?: number } = {}): number | undefined {
  checkOptions("store.open()", options, { last: wholeNumber(0) });
  return options.last;
}

/** Where the latest `last` of `length` entries begin. */
export const startOfLast = (length: number, last: number = length): number => Math.max(0, length - last);
