// A journal as the turns that an eval compares: a thread's messages, a sequence's chats, or one whole chat.
import {
  type ChatResult,
  type Finished,
  type Input,
  type JournalEntry,
  latestState,
  type Message,
  type Opening,
  readChat,
  readTurns,
  type StoredTurn,
  storedResult,
  UsageTracker,
  withoutStopWord,
} from "#core";
import { type Call, callsIn, type Unrecorded, unpaired, withoutToolWork } from "./calls.ts";
import type { TurnOutcome } from "./report.ts";

export type Turn = { number: number; message: string; outcome: TurnOutcome; calls: Call[] };

/** `recorded` is the attempt whose results a rerun should take. */
export type ThreadTurn = Turn & { recorded: StoredTurn["entry"] };

type Ending = Partial<Pick<ChatResult, "stopReason" | "summary">>;

const textOf = (input: Input): string => (typeof input === "string" ? input : input.content);
const hasRunTools = ({ steps }: StoredTurn): boolean => steps.some(({ kind }) => kind === "tool" || kind === "code");

/** False if a hook blocked the opening message, whose text is then stored nowhere. */
export function hasOpening(steps: readonly Finished[]): boolean {
  return Boolean(steps.find(({ kind }) => kind === "message")?.outcome);
}

/** Whether a hook blocked the opening of any chat of a sequence, which is the first step under its position. */
export function hasBlockedChat(steps: readonly Finished[]): boolean {
  return steps.some(({ id, kind, outcome }) => kind === "message" && !outcome && /^\d+\.1$/.test(id));
}

/** The chats of a finished run that is no thread. A sequence may have stopped short of some. */
export async function turnsOfRun(
  chatId: string,
  entries: readonly JournalEntry[],
  unrecorded?: Unrecorded,
): Promise<Turn[]> {
  const { header, steps, end } = readChat(chatId, entries);
  const { call, chats } = header.opening as Opening;
  const firstState = entries.findLast(({ type }) => type === "state")?.state;
  const output = chats[0]?.output && (await outputOf(chatId, entries));
  return chats.map(({ message }, at) => {
    const place = ({ id }: Finished) => (call === "initiateChats" ? Number.parseInt(id, 10) - 1 : 0);
    const own = withoutToolWork(steps.filter((step) => place(step) === at));
    const calls = callsIn(own, unrecorded);
    const state = latestState(
      firstState,
      steps.filter((step) => place(step) <= at),
    );
    const outcome = outcomeOf(own, end?.chats[at] as Ending | undefined, { isQuestion: call === "run" });
    return {
      number: at + 1,
      message: textOf(message),
      calls,
      outcome: { ...outcome, output, calls: calls.map(({ call }) => call), state, usage: usageOf(own) },
    };
  });
}

/**
 * A thread's turns, where all attempts at one message count as one. A turn with no answer is skipped, unless later
 * turns were shown its calls or a hook blocked its reply.
 */
export async function turnsOfThread(
  chatId: string,
  entries: readonly JournalEntry[],
): Promise<{ turns: ThreadTurn[]; skipped: number[] }> {
  const byLatest = new Map<string, StoredTurn[]>();
  for (const turn of readTurns(chatId, entries)) {
    const { id, retries = "" } = turn.entry;
    byLatest.set(id, [...(byLatest.get(retries) ?? []), turn]);
    byLatest.delete(retries);
  }
  const [turns, skipped]: [ThreadTurn[], number[]] = [[], []];
  const messages = [...byLatest.values()];
  for (const attempts of messages) {
    const latest = attempts.at(-1) as StoredTurn;
    const isShownLater = attempts !== messages.at(-1) && attempts.some(hasRunTools);
    if (hasOpening(latest.steps) && (latest.recording.end || isShownLater)) turns.push(await turnOf(chatId, attempts));
    else skipped.push(latest.number);
  }
  return { turns, skipped };
}

export async function turnOf(
  chatId: string,
  attempts: readonly StoredTurn[],
  unrecorded?: Unrecorded,
): Promise<ThreadTurn> {
  const latest = attempts.at(-1) as StoredTurn;
  const { entry, steps, recording } = latest;
  const work = attempts.map((attempt) => withoutToolWork(attempt.steps));
  // A call that a later attempt repeats counts once.
  const calls = work
    .map((own) => callsIn(own, unrecorded))
    .reduce((earlier, own) => [...unpaired([earlier, own], (a, b) => a.key === b.key)[0], ...own]);
  const outcome = {
    ...outcomeOf(work.at(-1) ?? [], recording.end?.chats[0] as Ending | undefined, { isQuestion: true }),
    output: entry.output && (await outputOf(chatId, latest.entries)),
    calls: calls.map(({ call }) => call),
    state: latestState(entry.before.state, steps),
    usage: usageOf(work.flat()),
  };
  const recorded = (attempts.findLast(hasRunTools) ?? latest).entry;
  return { number: latest.number, message: textOf(entry.message), outcome, calls, recorded };
}

function outcomeOf(
  steps: readonly Finished[],
  { stopReason, summary = "" }: Ending = {},
  { isQuestion }: { isQuestion: boolean },
): Pick<TurnOutcome, "answer" | "messages" | "stopReason"> {
  const messages = steps
    .filter(({ kind, input }) => kind === "message" && input?.depth === 0)
    .slice(1)
    .flatMap(({ outcome }) => {
      const { from = "", content, exitCode } = (outcome ?? {}) as Partial<Message>;
      const text = withoutStopWord(content ?? "").trim();
      return text === "" || exitCode !== undefined ? [] : { from, content: text };
    });
  // A pair's summary is empty when it closes with a bare stop word.
  const answer = summary.trim() || (isQuestion ? "" : (messages.at(-1)?.content ?? ""));
  return { answer, messages, stopReason };
}

const usageOf = (steps: readonly Finished[]) => new UsageTracker().addRequestsIn(steps).usage;

/** Nothing if the run gave no answer that fits. */
const outputOf = (chatId: string, entries: readonly JournalEntry[]): Promise<unknown> =>
  storedResult(chatId, entries).then(
    (result) => result?.output,
    () => undefined,
  );
