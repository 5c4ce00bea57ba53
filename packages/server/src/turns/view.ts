// What one user may see of a turn. Everything that any protocol sends of a reply passes through here.
import type { Question } from "#core";
import type { Settings } from "../options.ts";
import type { CallPart, Part, TextPart } from "./reply.ts";
import type { ServedThread } from "./served-thread.ts";
import type { Outcome, Turn } from "./turn.ts";

/** How a reply stands. It is `asking` if this user may answer one of its questions, and `waiting` if only staff may. */
export type ReplyStatus = "running" | "asking" | "waiting" | "done" | "stopped" | "blocked" | "failed";

/** The `metadata` of each assistant message that `uiHandler` sends. `notice` is a sentence to show, or empty. */
export type ReplyMetadata = { status: ReplyStatus; notice: string };

/** An approval that this user may give now. */
export type OpenApproval = { id: string; call: CallPart };

export const isOver = (status: ReplyStatus): boolean => !["running", "asking", "waiting"].includes(status);

export type View = {
  /** The id of the turn's message. */
  key: string;
  status: ReplyStatus;
  /** A sentence for the user, unless the turn is running or done. */
  notice?: string;
  parts: Part[];
  approvals: OpenApproval[];
};

export async function viewOf(thread: ServedThread, { key, outcome, reply }: Turn): Promise<View> {
  const all = [...reply.parts.values()];
  const open = outcome.status === "waiting" ? outcome.questions : [];
  const own = new Map<string, Question>();
  for (const question of [...open, ...all.flatMap((part) => (part.type === "call" && part.question) || [])])
    if (await thread.mayAnswer(question)) own.set(question.id, question);

  const { showTools, showReasoning, showErrors } = thread.settings;
  const parts = all.flatMap((part): Part | Part[] => {
    if (part.type === "reasoning") return showReasoning ? part : [];
    if (part.type === "text") return isHeld(part, thread.settings) ? [] : part;
    if (part.type === "inner") return showTools ? part : [];
    if (part.type !== "call") return part;
    const isOwn = own.has(part.question?.id ?? "");
    if (!showTools && !isOwn) return [];
    const result = resultOf(part, { showTools, hasEnded: isOver(outcome.status) });
    return isOwn ? { ...part, result } : { ...part, result, question: undefined, approved: undefined };
  });

  const asked = open.filter(({ id }) => own.has(id));
  const approvals = parts.flatMap((call) =>
    call.type === "call" ? asked.filter(({ id }) => id === call.question?.id).map(({ id }) => ({ id, call })) : [],
  );
  const status = asked.length > 0 ? "asking" : outcome.status;
  return { key, status, notice: noticeOf(outcome, asked, showErrors), parts, approvals };
}

/** Words that may be a monologue's wait until they are the likely answer, or with `holdDrafts` until they are the answer. */
function isHeld({ draft }: TextPart, { holdDrafts, showTools }: Settings): boolean {
  return draft !== undefined && (holdDrafts === true || (draft === "new" && !showTools));
}

/** Whoever approved a call learns that it is over, but not what it gave. */
function resultOf(
  { result, approved }: CallPart,
  { showTools, hasEnded }: { showTools?: boolean; hasEnded: boolean },
): CallPart["result"] {
  if (approved === false) return { isError: true, content: "The call was not approved." };
  if (!result) return hasEnded ? { isError: true, content: "The call did not finish." } : undefined;
  if (showTools) return result;
  if (result.isUnknown) return { isError: true, content: "The call was cut off, and may have taken effect." };
  return result.isError ? { isError: true, content: "The call failed." } : {};
}

function noticeOf(outcome: Outcome, asked: Question[], showErrors: boolean | undefined): string | undefined {
  if (outcome.status === "stopped") return "This reply was stopped.";
  if (outcome.status === "blocked") return "This message cannot be answered.";
  if (outcome.status === "failed") {
    if (outcome.isOverBudget) return "This needs more work than one reply is allowed. Ask for less at a time.";
    return (showErrors && outcome.detail) || "Something went wrong, and there is no reply. Try again.";
  }
  if (outcome.status !== "waiting") return undefined;
  const input = asked.find((question) => question.kind === "input");
  if (input?.choices) return `Who speaks next? Reply with one of: ${input.choices.join(", ")}.`;
  if (input) return `It is your turn, as ${input.agent}. Your next message is the answer.`;
  return asked.length > 0 ? "This needs your approval." : "This is waiting for a person's decision.";
}

/**
 * Gives a turn's view now and after each change, until it pauses or ends. Changes that come while the caller is busy
 * are merged. With `waitsForStaff`, it goes on through a pause that this user cannot end.
 */
export async function* follow(
  thread: ServedThread,
  first: Turn,
  { signal, waitsForStaff }: { signal: AbortSignal; waitsForStaff?: boolean },
): AsyncGenerator<View> {
  let turn = first;
  while (!signal.aborted) {
    let wake = () => {};
    const changed = new Promise<void>((resolve) => (wake = resolve));
    const stopListening = turn.onChange(wake);
    signal.addEventListener("abort", wake);
    try {
      const view = await viewOf(thread, turn);
      yield view;
      if (view.status === "running") await changed;
      else if (view.status !== "waiting" || !waitsForStaff) {
        if (isOver(view.status) && !signal.aborted) thread.markDelivered(turn);
        return;
      } else {
        await thread.whenChanged(turn, signal);
        if (signal.aborted) return;
        const next = await thread.rejoin(turn.key);
        if (!next) return yield { ...view, status: "stopped", notice: noticeOf({ status: "stopped" }, [], false) };
        turn = next;
      }
    } finally {
      stopListening();
      signal.removeEventListener("abort", wake);
    }
  }
}
