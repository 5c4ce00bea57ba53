import { setTimeout as sleep } from "node:timers/promises";
import { isPassing } from "#core";

/** Tries again for up to `ms` while a run holds the chat, or the store is away. */
export async function patiently<T>(ms: number, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const deadline = Date.now() + ms;
  for (let pause = 20; ; pause = Math.min(pause * 2, 500)) {
    try {
      return await work();
    } catch (error) {
      if (!isPassing(error) || Date.now() >= deadline) throw error;
      await sleep(pause, undefined, { signal });
    }
  }
}
