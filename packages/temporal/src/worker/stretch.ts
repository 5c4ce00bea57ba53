import { abortable, type Chat, HOST, type Host, isRecord, type JournalWriter, type Rest, type RunOptions } from "#core";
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
  let admitted: Chat<unknown> | undefined;
  const host: Host = {
    writer,
    isLeaving,
    admit(chat, { store, chatId, replay }) {
      const isChanged = store !== run.store || chatId !== run.chatId || replay;
      if (admitted || isChanged) chat.abort();
      if (admitted) throw misuse("opened a second chat, where initiateChats would play several as one");
      if (isChanged) throw misuse('changed "store", "chatId" or "replay"');
      admitted = chat;
      chat.catch(() => {});
    },
  };

  try {
    const returned = open({ ...run, [HOST]: host } as RunOptions);
    // A chat begins a tick after its call, so one that would keep no journal can be stopped before it does anything.
    if (!admitted && isRecord(returned) && typeof returned.abort === "function") returned.abort();
    else await abortable(run.signal, async () => returned);
    if (!admitted) throw misuse('did not pass all of "run" to its chat');
    // The function may have dropped the chat, or caught a failure that another attempt would mend.
    await abortable(run.signal, async () => admitted);
  } finally {
    if (!host.rest) admitted?.abort();
  }

  const { isOver, queues } = host.rest as Rest;
  if (isOver) return "over";
  return queues.length > 0 || isLeaving() ? { queues } : "question";
}
