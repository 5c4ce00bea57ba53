// Runs in Temporal's sandbox, and is replayed from old histories: a change to what it schedules needs `patched`.
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  setHandler,
  sleep,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, type Fault, WAKE, type WorkflowInput } from "./protocol.ts";

/** A worker that takes over replays the history, so it is kept short. */
const MAX_EVENTS = 500;
const FIRST_NAP_MS = 60_000;
const LONGEST_NAP_MS = 24 * 60 * 60_000;

/** Plays a chat until it rests, waits for what it needs, and plays it again. */
export async function conversableChat(input: WorkflowInput): Promise<void> {
  const { chatId, heartbeatTimeoutMs } = input;
  const on = (taskQueue?: string) =>
    proxyActivities<Activities>({
      taskQueue,
      heartbeatTimeout: heartbeatTimeoutMs,
      startToCloseTimeout: "365 days",
      cancellationType: "WAIT_CANCELLATION_COMPLETED",
      // For a dead worker, a busy chat or an unreachable store. Every other failure refuses these retries.
      retry: { initialInterval: "250 ms", maximumInterval: "10 s" },
    });
  let isWoken = false;
  let napMs = FIRST_NAP_MS;
  setHandler(defineSignal(WAKE), () => {
    isWoken = true;
  });

  while (workflowInfo().historyLength < MAX_EVENTS) {
    isWoken = false;
    const next = await persevere(() => on().playChat(chatId));
    if (next === "over") return;
    if (next === "question") {
      // It also looks unprompted, in case an answer was stored and its signal never sent.
      napMs = (await condition(() => isWoken, napMs)) ? FIRST_NAP_MS : Math.min(napMs * 4, LONGEST_NAP_MS);
    } else {
      // One at a time, because each holds the chat's claim.
      for (const queue of next.queues) await persevere(() => on(queue).runCalls(chatId));
    }
  }
  // An activity may finish although it was cancelled, and the next run would know nothing of that.
  throwIfCancelled();
  await continueAsNew<typeof conversableChat>(input);
}

/** Tries again as often as the failure allows, waiting twice as long each time. */
async function persevere<T>(activity: () => Promise<T>): Promise<T> {
  let tries = 0;
  let length = 0;
  while (true) {
    try {
      return await activity();
    } catch (error) {
      throwIfCancelled();
      if (!(error instanceof ActivityFailure && error.cause instanceof ApplicationFailure)) throw error;
      const fault = error.cause.details?.[0] as Fault;
      if (fault.length !== length) [tries, length] = [0, fault.length];
      if (tries >= fault.retries) throw error.cause;
      await sleep(1000 * 2 ** tries++);
    }
  }
}

function throwIfCancelled(): void {
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure("The chat was cancelled.");
}
