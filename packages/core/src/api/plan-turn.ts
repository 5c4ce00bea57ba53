// Decides which turn of a thread a call means: one that is stored, or a new one.
import { positionAfter } from "../journal/format.ts";
import type { StoredTurn } from "../journal/turns.ts";
import { usageOf } from "../patterns/thread.ts";
import { withoutStopWord } from "../prompt/stop-word.ts";
import { WITHHELD } from "../runtime/opening.ts";
import type { ChatConfig } from "../types/agent.ts";
import type { Input } from "../types/messages.ts";
import type { RunOptions } from "../types/options.ts";
import type { Question } from "../types/question.ts";
import type { Schema } from "../types/schema.ts";
import { type JournalEntry, JournalError, type Store } from "../types/store.ts";
import { hashOf } from "../util/hash.ts";
import { canonicalJson } from "../util/values.ts";

/** Every so many turns lists the ids before it, so that a new id is known to be new without reading the whole thread. */
const TURNS_BETWEEN_ID_LISTS = 32;
const MAX_REMEMBERED_IDS = 10_000;

export type TurnMessage = { message: Input; output?: Schema; outputRetries?: number };

/** Without `sent`, it is a resume. */
export type TurnRequest = {
  store: Store;
  sent?: TurnMessage & { id?: string };
  configOf(message: TurnMessage): ChatConfig;
};

/** `retries` is the id of the turn with no reply that it tries again. */
export type NewTurn = { asked: TurnMessage; key?: string; retries?: string };

/** The turn to go on with or to start. `turns` must be enough to tell, by `showsEveryId`. */
export function planTurn(
  { chatId, options }: { chatId: string; options: RunOptions },
  sent: TurnRequest["sent"],
  turns: readonly StoredTurn[],
): { stored: StoredTurn } | NewTurn {
  const latest = turns.at(-1);
  const isReplayByText = options.replay && sent && sent.id === undefined;
  const same = isReplayByText ? turnWithMessage(turns, sent.message) : sent ? turnWithId(turns, sent.id) : latest;
  if (same && (same.isSettled || options.replay)) return { stored: same };

  // A message that a hook blocked is not stored, so only its sender can send it again.
  const isWithheld = same?.entry.message === WITHHELD && same.transcript.every(({ content }) => content === WITHHELD);
  if (isWithheld && !sent) {
    if (same.steps.length > 0) return { stored: same };
    throw new Error(`A hook blocked the latest message of thread "${chatId}", so it was not kept. Send it again.`);
  }
  if (same && same === latest && !isWithheld && canGoOn(same, sent)) return { stored: same };

  const asked = sent ?? same?.entry;
  if (!asked || options.replay)
    throw new JournalError("unknownChat", `Thread "${chatId}" has no such turn to go on with. Start one with send().`);
  if (Object.keys(options.answers ?? {}).length > 0) {
    const fix = `Give "answers" to resume(), with the ids that are in "pending" now.`;
    throw new Error(`Thread "${chatId}" would go on to another turn, which has asked nothing. ${fix}`);
  }
  return { asked, key: sent ? sent.id : same?.entry.key, retries: same?.entry.id };
}

/** False if running the stored steps again could only end in the same way. */
function canGoOn({ entry, recording, finalReply }: StoredTurn, sent: TurnMessage | undefined): boolean {
  const hasMoreRetries = (sent?.outputRetries ?? 0) > (entry.outputRetries ?? 0);
  const endedOnMisfit = entry.output && finalReply && recording.stop?.reason === "failed";
  return !recording.end && (!endedOnMisfit || hasMoreRetries);
}

/** What to write for the latest turn before a new one follows it. */
export function closingEntries(turn: StoredTurn): JournalEntry[] {
  const { recording, openQuestions, finalReply } = turn;
  if (recording.end) return [];
  const at = Date.now();
  const end = (stopReason: string, summary: string) => ({
    type: "end",
    at,
    chats: [{ stopReason, summary, usage: usageOf([turn]) }],
  });

  const isWaiting = openQuestions.length > 0 || [...recording.steps.values()].at(-1)?.kind === "answer";
  if (!isWaiting) {
    // A crash, an abort or a fork may have come between the reply and the end.
    const hasReply = finalReply && (!recording.stop || recording.stop.reason === "aborted");
    return hasReply ? [end("terminated", withoutStopWord(finalReply.content ?? "").trim())] : [];
  }
  const refusals = openQuestions.map(({ id, chat, agent, outcome }) => {
    const isApproval = (outcome as Question).kind === "approval";
    const refusal = isApproval ? { approve: false, reason: "A new message came first." } : "exit";
    return { type: "step", id: positionAfter(id), chat, kind: "answer", agent, at, ms: 0, outcome: refusal };
  });
  // The end comes first, so that a crash cannot leave refusals in a turn that could still be resumed.
  return [end("paused", ""), ...refusals];
}

// Ids

const fingerprint = (id: string): string => hashOf(id).slice(0, 9);

function turnWithId(turns: readonly StoredTurn[], id: string | undefined): StoredTurn | undefined {
  return id === undefined ? undefined : turns.findLast(({ entry }) => entry.key === id);
}

function turnWithMessage(turns: readonly StoredTurn[], message: Input): StoredTurn | undefined {
  return turns.findLast(({ entry }) => canonicalJson(entry.message) === canonicalJson(message));
}

/** The fingerprints of the ids of all turns so far. Nothing if no list of them is among `turns`. */
function knownIds(turns: readonly StoredTurn[]): string[] | undefined {
  const at = turns.findLastIndex(({ entry }) => entry.ids);
  const since = turns.slice(at).flatMap(({ entry: { key } }) => (key === undefined ? [] : fingerprint(key)));
  return turns[at]?.entry.ids?.concat(since).slice(-MAX_REMEMBERED_IDS);
}

/** Whether the latest `turns` tell which ids the thread has had, and include the turn with this one if there is any. */
export function showsEveryId(turns: readonly StoredTurn[], id: string | undefined): boolean {
  const ids = knownIds(turns);
  if (!ids) return false;
  return id === undefined || turnWithId(turns, id) !== undefined || !ids.includes(fingerprint(id));
}

/** The list of ids that the turn of this number carries, if it is one that does. */
export function idListFor(number: number, turns: readonly StoredTurn[]): string[] | undefined {
  return number % TURNS_BETWEEN_ID_LISTS === 1 ? (knownIds(turns) ?? []) : undefined;
}
