import type { TranscriptPrinter } from "../../../core/src/types/platform.ts";

type Event = Parameters<TranscriptPrinter>;

const isUnder = (id: string, position: string): boolean => position === "" || `${id}.`.startsWith(`${position}.`);

/**
 * Holds back the events of chats that run beside the one whose text is being streamed, until that text is whole.
 * `streamId` gives the id of the request that `print` is in the middle of. `flush` stops waiting for that text.
 */
export function oneStreamAtATime(
  print: TranscriptPrinter,
  streamId: () => string | undefined,
): { take: TranscriptPrinter; flush(): void } {
  const chats = new Set<string>();
  let held: Event[] = [];

  const chatOf = (id: string): string => (id === "" || chats.has(id) ? id : chatOf(id.replace(/\.?[^.]*$/, "")));

  function take(...[type, event]: Event): void {
    const id = "id" in event ? event.id : "";
    if (type === "start") chats.add(id);
    const stream = streamId();
    const chat = chatOf(id);
    if (stream !== undefined && !isUnder(stream, chat)) {
      held.push([type, event]);
      return;
    }
    // A chat around the stream goes on or ends only when all its inner chats have, so no more of the text will come.
    if (stream !== undefined && chat !== chatOf(stream) && ["message", "end", "failure"].includes(type)) flush();
    print(type, event);
    if (type === "end") chats.delete(id);
    if (streamId() === undefined) release();
  }

  function release(): void {
    const events = held;
    held = [];
    for (const event of events) take(...event);
  }

  function flush(): void {
    while (held.length > 0) {
      print(...(held.shift() as Event));
      release();
    }
  }

  return { take, flush };
}
