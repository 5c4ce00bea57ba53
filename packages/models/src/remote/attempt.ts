import type { ModelRun } from "#core";
import { Fault } from "./fault.ts";

/** One try at a request, under a timer that only progress resets. */
export type Attempt = {
  /** Set when the caller has aborted, the provider has stalled, or the attempt has thrown. */
  stopped?: { reason: unknown };
  onStop(cleanUp: (reason: unknown) => void): void;
  onText(text: string): void;
  /** Reports that more of the reply arrived. With `withinMs`, what remains is due sooner than usual. */
  progress(withinMs?: number): void;
  /** Waits for one thing at a time, and rejects on a stall or an abort even if the transport heeds neither. */
  wait<T>(work: () => Promise<T>): Promise<T>;
};

/** Timers overflow beyond this, and fire at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

export async function runAttempt<T>(
  run: Pick<ModelRun, "signal" | "onText">,
  timeoutMs: number,
  work: (attempt: Attempt) => Promise<T>,
): Promise<T> {
  run.signal.throwIfAborted();
  const cleanUps: ((reason: unknown) => void)[] = [];
  let endWait: ((reason: unknown) => void) | undefined;
  const stop = (reason: unknown): void => {
    if (attempt.stopped) return;
    attempt.stopped = { reason };
    endWait?.(reason);
    for (const cleanUp of cleanUps) cleanUp(reason);
  };
  const forwardAbort = (): void => stop(run.signal.reason);
  const stall = (): void => stop(new Fault("timeout", `timed out after ${timeoutMs} ms with no progress`));
  let timer: NodeJS.Timeout | undefined;
  let timerMs = 0;
  const progress = (withinMs = LONGEST_TIMER_MS): void => {
    const ms = Math.min(withinMs, timeoutMs);
    if (ms === timerMs) return void timer?.refresh();
    clearTimeout(timer);
    timer = setTimeout(stall, ms);
    timerMs = ms;
  };
  const attempt: Attempt = {
    stopped: undefined,
    onStop: (cleanUp) => (attempt.stopped ? cleanUp(attempt.stopped.reason) : void cleanUps.push(cleanUp)),
    onText: run.onText,
    progress,
    wait: (step) =>
      new Promise((resolve, reject) => {
        if (attempt.stopped) throw attempt.stopped.reason;
        endWait = reject;
        step().then(resolve, reject);
      }),
  };

  run.signal.addEventListener("abort", forwardAbort);
  progress();
  try {
    return await work(attempt);
  } catch (error) {
    stop(error);
    throw error;
  } finally {
    clearTimeout(timer);
    run.signal.removeEventListener("abort", forwardAbort);
  }
}

/** For a transport that takes a signal. The direct one does without, since a signal and its listeners are costly. */
export function signalOf(attempt: Attempt): AbortSignal {
  const controller = new AbortController();
  attempt.onStop((reason) => controller.abort(reason));
  return controller.signal;
}
