import type { Journal } from "../journal/journal.ts";
import type { JournalWriter } from "../journal/store.ts";
import type { Chat } from "./chat.ts";
import { endingOf } from "./finished.ts";
import type { RunOptions } from "./options.ts";
import { type ChatResult, Halt } from "./result.ts";
import type { Run } from "./run.ts";

/** The key of a host among a run's options. A symbol survives `...run`, and stays out of the public API. */
export const HOST: unique symbol = Symbol("host");

/** Where a hosted run has stopped. If it is not over and has no `queues` to wait for, it has a question or has left. */
export type Rest = { isOver: boolean; queues: string[] };

/** A scheduler that plays a chat a stretch at a time, and takes its remote calls to other workers in between. */
export type Host = {
  /** The claim that it already holds. */
  writer: JournalWriter;
  /** Called as a run is launched, before it has done anything. */
  admit(chat: Chat<unknown>, options: RunOptions): void;
  /** Once true, steps in progress finish and no other begins. */
  isLeaving(): boolean;
  rest?: Rest;
};

export const hostOf = (options: RunOptions): Host | undefined => (options as { [HOST]?: Host })[HOST];

export function takeLeave(host: Host): void {
  if (host.isLeaving()) throw new Halt("paused");
}

/** Tells the host, if there is one, where its run stands. */
export async function rest(run: Run, journal: Journal, results: ChatResult[]): Promise<void> {
  const host = hostOf(run.options);
  if (!host) return;
  const queues = [...journal.queues];
  const isOver = queues.length === 0 && results.at(-1)?.stopReason !== "paused";
  // A client has only the journal to learn the result from.
  if (isOver && run.isHalted) await journal.end("halt", results.map(endingOf));
  host.rest = { isOver, queues };
}
