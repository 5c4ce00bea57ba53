import { Context } from "@temporalio/activity";

const HEARTBEAT_MS = 1000;

export type Attempt = {
  taskQueue: string;
  /** Stops the steps in progress. */
  signal: AbortSignal;
  /** Whether Temporal no longer wants this attempt. */
  isUnwanted(): boolean;
};

/** Runs an activity's work, tells Temporal that it lives, and turns a cancellation into the right kind of stop. */
export async function attempt<T>(drainMs: number, work: (attempt: Attempt) => Promise<T>): Promise<T> {
  const context = Context.current();
  const { cancellationSignal } = context;
  const stop = new AbortController();
  const abort = () => stop.abort(cancellationSignal.reason);
  let grace: NodeJS.Timeout | undefined;
  const onCancel = () => {
    const { timedOut, notFound } = context.cancellationDetails ?? {};
    // Temporal has lost sight of this worker, but the store may not have: a tool can still finish and be recorded.
    if (timedOut || notFound) grace = setTimeout(abort, drainMs);
    else abort();
  };
  if (cancellationSignal.aborted) abort();
  cancellationSignal.addEventListener("abort", onCancel);
  const heartbeats = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await work({
      taskQueue: context.info.taskQueue,
      signal: stop.signal,
      isUnwanted: () => cancellationSignal.aborted,
    });
  } catch (error) {
    // Only this error confirms a cancellation. After a shutdown, it makes Temporal try another worker.
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    clearInterval(heartbeats);
    clearTimeout(grace);
    cancellationSignal.removeEventListener("abort", onCancel);
  }
}
