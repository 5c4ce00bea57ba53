import type { Attempt } from "../journal/format.ts";
import type { ToolCall, ToolMessage } from "../types/messages.ts";
import { hashOf } from "../util/hash.ts";
import { canonicalJson } from "../util/values.ts";
import type { Turn } from "./conversation.ts";

/** What a repeat is recognised by. It is worked out only when it is needed. */
export type Identity = () => Pick<Attempt, "call" | "checkedCall">;

/** A call is the same if its arguments are, either as the model wrote them or as the tool gets them. */
export function identityOf(name: string, written: () => unknown, checked?: unknown): Identity {
  const hash = (args: unknown) => hashOf(canonicalJson([name, args]));
  return () => {
    const call = hash(written());
    try {
      return checked === undefined ? { call } : { call, checkedCall: hash(checked) };
    } catch {
      // A transform may give what has no JSON form.
      return { call };
    }
  };
}

const hashesOf = ({ call, checkedCall = call }: ReturnType<Identity>): string[] => [call, checkedCall];

/** The earlier attempt at the same call, if nobody knows whether it took effect. */
export function unresolvedAttempt({ chat }: Turn, identity: Identity): Unresolved | undefined {
  const { unresolvedCalls } = chat.run;
  return unresolvedCalls.size === 0
    ? undefined
    : hashesOf(identity())
        .map((hash) => unresolvedCalls.get(hash))
        .find(Boolean);
}

type Unresolved = { idempotencyKey: string; needsApproval: boolean };

/** Remembers a call whose outcome is unknown, until a repeat of it succeeds. */
export function updateUnresolved(
  unresolved: Map<string, Unresolved>,
  attempt: Attempt,
  { outcomeUnknown, isError }: Pick<ToolMessage, "outcomeUnknown" | "isError">,
): void {
  const { idempotencyKey } = attempt;
  const earlier = [...unresolved].filter(([, each]) => each.idempotencyKey === idempotencyKey);
  // After a timeout the key alone is kept, since asking a person about every slow search would stop most programs.
  const needsApproval = outcomeUnknown === "interrupted" || earlier.some(([, each]) => each.needsApproval);
  if (outcomeUnknown) for (const hash of hashesOf(attempt)) unresolved.set(hash, { idempotencyKey, needsApproval });
  else if (!isError) for (const [hash] of earlier) unresolved.delete(hash);
}

/** Tells the program of an unknown outcome. The journal's record of the attempt wins, since a fork has other keys. */
export function trackOutcome(
  { chat, speaker, steps }: Turn,
  { id, toolCall, attempt, isReplayed }: { id: string; toolCall: ToolCall; attempt(): Attempt; isReplayed: boolean },
  outcome: Pick<ToolMessage, "outcomeUnknown" | "isError">,
): void {
  const { run, depth } = chat;
  if (!outcome.outcomeUnknown && run.unresolvedCalls.size === 0) return;
  const first = steps.attemptAt(id) ?? attempt();
  updateUnresolved(run.unresolvedCalls, first, outcome);
  if (!outcome.outcomeUnknown) return;
  const unknown = { agent: speaker.name, toolCall, idempotencyKey: first.idempotencyKey };
  chat.tracker.add("unknownOutcomes", id, unknown);
  run.logger?.warn({ agent: speaker.name, name: toolCall.name, id }, "a call's outcome is unknown");
  run.emit("outcomeUnknown", { ...unknown, id, depth, ...(isReplayed && { replayed: true }) });
}
