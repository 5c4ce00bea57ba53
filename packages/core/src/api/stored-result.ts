import { hasBegun } from "../journal/format.ts";
import { Journal } from "../journal/journal.ts";
import { messageEventOf } from "../journal/read.ts";
import { promptsIn, readTurns } from "../journal/turns.ts";
import { lastReached } from "../patterns/sequence.ts";
import { readOutput } from "../prompt/answer.ts";
import { latestState } from "../runtime/state.ts";
import { UsageTracker } from "../runtime/usage.ts";
import type { Emit } from "../types/events.ts";
import { ChatError, type ChatResult, type StopReason } from "../types/result.ts";
import type { Schema } from "../types/schema.ts";
import type { JournalEntry } from "../types/store.ts";
import type { Opening } from "./opening.ts";

type Ending = Pick<ChatResult, "stopReason" | "summary" | "usage"> & Partial<Pick<ChatResult, "unknownOutcomes">>;

const NO_ANSWER: Partial<Record<StopReason, string>> = {
  maxAutoReplies: 'Raise "maxConsecutiveAutoReply" if it needs more rounds of calls.',
  maxTurns: 'Raise the "maxTurns" of its inner chat, or the "maxRound" of its group.',
  terminated: "Its reply was empty. It needs a model, a reply function or nested chats that give text.",
};

/** The part of a result that the journal's messages do not give. */
export function endingOf({ stopReason, summary, usage, unknownOutcomes }: ChatResult): Ending {
  return { stopReason, summary, usage, ...(unknownOutcomes.length > 0 && { unknownOutcomes }) };
}

export const openingIn = (journal: Journal): Opening => journal.unpack(journal.recording.header).opening as Opening;

/** The result of `run`: it throws if there is no answer, and adds `output` to a typed one. */
export async function answeredResult(
  result: ChatResult,
  { recipient, output: schema }: { recipient: string; output?: Schema },
): Promise<ChatResult & { output?: unknown }> {
  const { stopReason, summary, messages } = result;
  if (stopReason === "paused" || stopReason === "budget" || (stopReason === "blocked" && !schema)) return result;
  const hasAttachments =
    stopReason === "terminated" && messages.at(-1)?.from === recipient && messages.at(-1)?.attachments;
  const hasAnswer = schema ? stopReason === "terminated" : summary !== "" || hasAttachments;
  if (!hasAnswer) {
    const problem = `${recipient} gave no answer: the chat ended as "${stopReason}". ${NO_ANSWER[stopReason] ?? ""}`;
    throw Object.assign(new Error(problem.trim()), { code: "noAnswer", stopReason });
  }
  if (!schema) return result;
  const output = await readOutput(schema, messages.at(-1)?.content ?? "", { isAccepted: true });
  if (output.problems) throw new Error(`The answer does not fit the output schema: ${output.problems.join("; ")}.`);
  return { ...result, output: output.value };
}

/** Each outermost chat of a journal, with what was said in it at any depth. */
function chatsIn(journal: Journal) {
  const { call, chats, position = "" } = openingIn(journal);
  const all = [...journal.recording.steps.values()];
  const hasBranches = chats.some(({ after }) => after);
  return chats.map(({ sender, recipient, history = [] }, at) => {
    const id = call === "initiateChats" ? `${at + 1}` : position;
    const steps = all.filter((step) => id === "" || step.id.startsWith(`${id}.`));
    const said = steps
      .filter(({ kind, outcome }) => kind === "message" && outcome)
      .map((step) => messageEventOf(journal.unpack(step)));
    const messages = [...history, ...said.filter(({ depth }) => depth === 0).map(({ message }) => message)];
    const upToHere = all.filter(
      (step) => Number.parseInt(step.id, 10) <= at + 1 || call !== "initiateChats" || hasBranches,
    );
    return { id, sender, recipient, steps, said, messages, state: latestState(journal.recording.state, upToHere) };
  });
}

/** Reads a finished run's results from its journal alone, so they come back however the agents have changed since. */
export function finishedResults(chatId: string, journal: Journal, emit: Emit = () => {}): ChatResult[] {
  const { end, halt } = journal.recording;
  const endings = ((end ?? halt)?.chats ?? []) as Ending[];
  return chatsIn(journal).flatMap(({ id, sender, recipient, steps, said, messages, state }, at) => {
    const ending = endings[at];
    if (!ending) return [];
    const tracker = new UsageTracker().addRequestsIn(steps);
    emit("start", { id, sender, recipient, depth: 0, replayed: true });
    for (const event of said) {
      tracker.addArtifactsOf(event.message, event.id);
      emit("message", { ...event, replayed: true });
    }
    emit("end", { id, stopReason: ending.stopReason, usage: ending.usage, depth: 0, replayed: true });
    const tracked = { usageByAgent: tracker.usageByAgent, artifacts: tracker.list("artifacts") };
    return { chatId, messages, unknownOutcomes: [], ...ending, ...tracked, state, pending: [] };
  });
}

/** Of a thread, that is its latest turn. */
function latestRunIn(chatId: string, entries: readonly JournalEntry[]): Journal {
  const turn = readTurns(chatId, entries).at(-1);
  return turn ? new Journal(chatId, turn.entries, "all", promptsIn([turn])) : new Journal(chatId, entries, "all");
}

/** The result of a stored run's last chat, with no agents at hand. Nothing if the run is not over. */
export async function storedResult(
  chatId: string,
  entries: readonly JournalEntry[],
): Promise<(ChatResult & { output?: unknown }) | undefined> {
  if (!hasBegun(entries)) return undefined;
  const journal = latestRunIn(chatId, entries);
  const last = lastReached(finishedResults(chatId, journal));
  const { call, chats } = openingIn(journal);
  return last && call === "run" && chats[0] ? answeredResult(last, chats[0]) : last;
}

/** The error for a stored run that failed in another process, with its transcript so far. */
export async function storedFailure(
  chatId: string,
  entries: readonly JournalEntry[],
  { cause, aborted }: { cause: Error; aborted: boolean },
): Promise<ChatError> {
  let journal: Journal | undefined;
  try {
    journal = latestRunIn(chatId, entries);
  } catch {
    // A journal that cannot be read must not hide the failure.
  }
  const tracker = new UsageTracker().addRequestsIn(journal?.recording.steps.values() ?? []);
  const messages = (journal && chatsIn(journal).findLast(({ said }) => said.length > 0)?.messages) ?? [];
  return new ChatError(cause.message, { cause, aborted, chatId, messages, results: [], usage: tracker.usage });
}
