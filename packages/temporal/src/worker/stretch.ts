import { abortable, HOST, type Host, isRecord, type JournalWriter, type RunOptions } from "#core";
import type { Next } from "../protocol.ts";

type Stretch = {
  name: string;
  open(run: RunOptions): PromiseLike<unknown>;
  run: RunOptions & { signal: AbortSignal };
  writer: JournalWriter;
  isLeaving(): boolean;
};

/** Calls the user's function, which plays the chat from its journal until it ends or has to wait. */
export async function playStretch({ name, open, run, writer, isLeaving }: Stretch): Promise<Next> {
  const misuse = (problem: string) =>
    new TypeError(`The function for "${name}" ${problem}. Write it as (input, run) => agent.run(input, { ...run }).`);
  let isAdmitted = false;
  const host: Host = {
    writer,
    isLeaving,
    admit({ store, chatId, replay }) {
      if (isAdmitted) throw misuse("opened a second chat, where initiateChats would play several as one");
      if (store !== run.store || chatId !== run.chatId || replay) throw misuse('changed "store", "chatId" or "replay"');
      isAdmitted = true;
    },
  };

  const chat = open({ ...run, [HOST]: host } as RunOptions);
  // A chat begins a tick after its call, so one that would keep no journal can be stopped before it does anything.
  if (!isAdmitted && isRecord(chat) && typeof chat.abort === "function") chat.abort();
  else await abortable(run.signal, async () => chat);
  if (!isAdmitted) throw misuse('did not pass all of "run" to its chat');
  if (!host.rest) throw misuse("did not return its chat");

  const { isOver, queues } = host.rest;
  if (isOver) return "over";
  return queues.length > 0 || isLeaving() ? { queues } : "question";
}
