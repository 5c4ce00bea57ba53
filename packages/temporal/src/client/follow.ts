import { setTimeout as sleep } from "node:timers/promises";
import type { StoredEvent } from "#core";

const SHORTEST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

/** Polls for a chat's events until `outcome` settles, and throws its failure after the last of them. */
export async function* follow(
  read: () => Promise<StoredEvent[]>,
  outcome: (signal: AbortSignal) => Promise<unknown>,
  signal: AbortSignal,
): AsyncGenerator<StoredEvent, void> {
  const over = new AbortController();
  const stop = () => over.abort(signal.reason);
  signal.throwIfAborted();
  signal.addEventListener("abort", stop);
  const settled = outcome(over.signal);
  settled.then(stop, stop);
  try {
    let pause = SHORTEST_PAUSE_MS;
    for (let isLast = false; !isLast; ) {
      signal.throwIfAborted();
      isLast = over.signal.aborted;
      const events = await read();
      yield* events;
      pause = events.length > 0 ? SHORTEST_PAUSE_MS : Math.min(pause * 1.5, LONGEST_PAUSE_MS);
      await sleep(pause, undefined, { signal: over.signal }).catch(() => {});
    }
    await settled;
  } finally {
    signal.removeEventListener("abort", stop);
    stop();
  }
}
