// Runs a turn to its next pause or end. No request owns it, so a dropped connection changes nothing.
import { type Answer, abortable, ChatError, type Input, mayBeFromHook, messageOf, type Question, warn } from "#core";
import type { Settings, User } from "../options.ts";
import type { ActiveTurn } from "./registry.ts";
import { isBusy, StoredThread } from "./stored-thread.ts";
import type { Outcome } from "./turn.ts";

const FOLLOW_MS = 250;

/** `send` a message, `answer` questions, or `recover` a turn that the store shows as running. */
export type Work =
  { type: "send"; message: Input } | { type: "answer"; answers: Record<string, Answer> } | { type: "recover" };

export type Caller = { settings: Settings; user: User; threadId: string };

/** It never rejects. `announced` are the questions that staff have been told of. */
export async function runTurn(caller: Caller, active: ActiveTurn, work: Work, announced: Question[]): Promise<Outcome> {
  const { settings, user } = caller;
  const { agent, store, state, budget, hooks, logger } = settings;
  const { turn, stopper } = active;
  try {
    await abortable(stopper.signal, () => active.ready);
    const elsewhere = work.type === "recover" && (await followElsewhere(settings, active));
    if (elsewhere) return elsewhere;

    const thread = agent.thread({ store, chatId: turn.chatId, state });
    const options = { context: user.context, budget, hooks, logger, signal: stopper.signal };
    const chat =
      work.type === "send"
        ? thread.send(work.message, { ...options, id: turn.key })
        : thread.resume({ ...options, answers: work.type === "answer" ? work.answers : undefined });
    turn.listen(chat, { keepsReasoning: settings.showReasoning });
    const result = await chat;
    for (const question of result.pending)
      if (!announced.some(({ id }) => id === question.id)) void announce(caller, turn.chatId, question);
    // Questions, and the calls that scripts make, are in the journal alone.
    const isPlainReply = work.type === "send" && !["paused", "budget", "blocked"].includes(result.stopReason);
    return isPlainReply ? { status: "done" } : await reload(settings, active);
  } catch (error) {
    // Calls that run side by side announce their results together, so some may be in the journal alone.
    if (turn.isStored) await reload(settings, active).catch(() => {});
    if (stopper.signal.aborted) return { status: "stopped" };
    // A hook's error may quote the very text that it was to remove.
    const detail = error instanceof ChatError && mayBeFromHook(error.cause) ? "A hook failed." : messageOf(error);
    warn(`A turn of chat "${turn.chatId}" failed: ${detail}`, logger);
    return { status: "failed", detail };
  }
}

async function reload({ store }: Settings, { turn }: ActiveTurn): Promise<Outcome> {
  const thread = await StoredThread.read(store, turn.chatId);
  const stored = thread.find(turn.key);
  if (!stored) return { status: "stopped" };
  turn.load(stored);
  return thread.outcomeOf(stored);
}

/** Follows a turn for as long as another process holds its thread. Gives nothing if it is then left to this one. */
async function followElsewhere(settings: Settings, active: ActiveTurn): Promise<Outcome | undefined> {
  while (true) {
    active.isElsewhere = await settings.store
      .open(active.turn.chatId, { last: 0 })
      .then((writer) => writer.close())
      .then(
        () => false,
        (error) => isBusy(error) || Promise.reject(error),
      );
    const outcome = await reload(settings, active);
    if (outcome.status !== "running") return outcome;
    active.stopper.signal.throwIfAborted();
    if (!active.isElsewhere) return undefined;
    await new Promise((resolve) => setTimeout(resolve, FOLLOW_MS));
  }
}

async function announce({ settings, user, threadId }: Caller, chatId: string, question: Question): Promise<void> {
  try {
    await settings.onQuestion?.({ question, chatId, threadId, user });
  } catch (error) {
    warn(`onQuestion failed, and a question in chat "${chatId}" still waits: ${messageOf(error)}`, settings.logger);
  }
}
