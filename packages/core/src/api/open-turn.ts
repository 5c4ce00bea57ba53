// Claims a thread and opens the turn that a call runs, reading only as much of the journal as that takes.
import { FORMAT, hasBegun, readRecording, type TurnEntry } from "../journal/format.ts";
import { Journal, newHeader } from "../journal/journal.ts";
import { promptsIn, readTurns, StoredTurn } from "../journal/turns.ts";
import { carriedOver, cutOffIn, restoreThread, savedWindows, turnsInWindows } from "../patterns/thread.ts";
import type { Conversation } from "../runtime/conversation.ts";
import type { Run } from "../runtime/run.ts";
import type { ChatConfig } from "../types/agent.ts";
import type { Replay } from "../types/options.ts";
import { type JournalEntry, JournalError, type JournalWriter, type Store } from "../types/store.ts";
import { abortable } from "../util/async.ts";
import { openingOf, withHookedOpenings } from "./opening.ts";
import { closingEntries, idListFor, type NewTurn, planTurn, showsEveryId, type TurnRequest } from "./plan-turn.ts";
import type { OpenedRun } from "./start-run.ts";

/** How many of the latest entries are read at first. Most threads' windows are within them. */
const FIRST_READ = 512;

/** A turn that is ready to run, with the `earlier` ones whose messages it is given, and all that were `read`. */
type ReadyTurn = {
  turn: StoredTurn;
  config: ChatConfig;
  earlier: readonly StoredTurn[];
  read: readonly StoredTurn[];
  isNew: boolean;
};

export async function openTurn(run: Run, request: TurnRequest): Promise<OpenedRun> {
  const { chatId, options, host } = run;
  for (let last = FIRST_READ; ; last *= 4) {
    const writer = options.replay ? undefined : (host?.writer ?? (await claim(run, request.store, last)));
    try {
      const entries = writer?.entries ?? (await request.store.read(chatId));
      const isWhole = entries.length !== last || !writer || writer === host?.writer;
      const turns = turnsOf(chatId, entries);
      const canPlan = isWhole || showsEveryId(turns, request.sent?.id);
      const ready = canPlan && (await readyTurn(run, request, turns, writer));
      if (ready) return openedRun(run, ready, writer);
      if (isWhole)
        throw new JournalError("damaged", `The journal of thread "${chatId}" lacks some of its turns. Restore it.`);
    } catch (error) {
      await writer?.close();
      throw error;
    }
    await writer?.close();
  }
}

/** A thread's turns. It throws if the entries are those of another kind of chat. */
export function turnsOf(chatId: string, entries: readonly JournalEntry[]): StoredTurn[] {
  const start = entries.slice(0, entries.findIndex(({ type }) => type === "header") + 1);
  if (start.length > 0 && readRecording(chatId, start).header.opening.call !== "thread") {
    const fix = "Use a new chatId, or resumeChat to go on with the stored one.";
    throw new JournalError("otherOpening", `Chat "${chatId}" is not a thread. ${fix}`);
  }
  return readTurns(chatId, entries);
}

/** Tries `work` again for as long as another process runs a turn. */
export async function whenFree<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let waitMs = 20; ; waitMs = Math.min(2 * waitMs, 200)) {
    signal?.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof JournalError) || error.code !== "busy") throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, waitMs * (1 + Math.random() / 4)));
  }
}

/** A store may take seconds to open, and takes no signal. So an abort leaves it running, and lets go of what it gives. */
async function claim({ chatId, signal }: Run, store: Store, last: number): Promise<JournalWriter> {
  const opening = whenFree(() => store.open(chatId, { last }), signal);
  try {
    return await abortable(signal, () => opening);
  } catch (error) {
    opening.then((writer) => writer.close()).catch(() => {});
    throw error;
  }
}

/** Nothing if it needs earlier turns than these. */
async function readyTurn(
  run: Run,
  request: TurnRequest,
  turns: readonly StoredTurn[],
  writer: JournalWriter | undefined,
): Promise<ReadyTurn | undefined> {
  const plan = planTurn(run, request.sent, turns);
  if ("stored" in plan) return storedTurn(run, request, plan.stored, turns);
  return writer && startTurn(run, request.configOf(plan.asked), plan, await withLatestClosed(turns, writer), writer);
}

function storedTurn(
  { options }: Run,
  { sent, configOf }: TurnRequest,
  turn: StoredTurn,
  turns: readonly StoredTurn[],
): ReadyTurn | undefined {
  const { entry, recording } = turn;
  const earlier = turns.filter(({ number }) => number >= entry.from && number < turn.number);
  const willRun = !recording.end || options.replay;
  if (willRun && earlier.length < turn.number - entry.from) return undefined;
  // The caller's schema may do more than the stored JSON Schema can, such as transform the answer.
  const config = configOf(sent?.output ? { ...sent, message: entry.message } : entry);
  return { turn, config, earlier, read: turns, isNew: false };
}

async function withLatestClosed(turns: readonly StoredTurn[], writer: JournalWriter): Promise<readonly StoredTurn[]> {
  const latest = turns.at(-1);
  const added = latest ? closingEntries(latest) : [];
  for (const entry of added) await writer.append(entry, { sync: false });
  return latest && added.length > 0 ? turns.with(-1, latest.with(added)) : turns;
}

/** Writes a new turn's entry, unless its agents' windows reach back beyond `turns`. */
async function startTurn(
  { chatId, options, signal }: Run,
  config: ChatConfig,
  { key, retries }: NewTurn,
  turns: readonly StoredTurn[],
  writer: JournalWriter,
): Promise<ReadyTurn | undefined> {
  const previous = turns.at(-1);
  const before = previous
    ? carriedOver(previous, config.recipient)
    : { state: options.state ?? {}, handles: 0, windows: {}, unresolved: {} };
  const earlier = turnsInWindows(turns, before, config.recipient);
  if (!earlier) return undefined;

  const hooked = await abortable(signal, () =>
    withHookedOpenings({ call: "run", configs: [config] }, { ...options, state: before.state }),
  );
  const { sender, recipient, message, output, outputRetries } = openingOf(hooked).chats[0] as TurnEntry;
  const number = (previous?.number ?? 0) + 1;
  const { runId, rerunOf } = previous?.entry ?? (await beginThread(chatId, writer));
  const entry: TurnEntry = {
    type: "turn",
    format: FORMAT,
    runId,
    id: `${number}`,
    at: Date.now(),
    key,
    rerunOf,
    retries,
    sender,
    recipient,
    message,
    output,
    outputRetries,
    from: earlier[0]?.number ?? number,
    before,
    ids: idListFor(number, turns),
  };
  await writer.append(entry, { sync: true });
  return { turn: new StoredTurn(chatId, [entry]), config, earlier, read: turns, isNew: true };
}

/** Writes the header, unless a crash came just after it. Gives what each turn repeats of it. */
async function beginThread(chatId: string, writer: JournalWriter): Promise<Pick<TurnEntry, "runId" | "rerunOf">> {
  if (hasBegun(writer.entries)) {
    const { runId, rerun, forkOf } = readRecording(chatId, writer.entries).header;
    return { runId, rerunOf: rerun && forkOf?.chatId };
  }
  const header = newHeader({ call: "thread", chats: [] });
  await writer.append(header, { sync: false });
  return header;
}

function openedRun(run: Run, { turn, config, earlier, read, isNew }: ReadyTurn, writer?: JournalWriter): OpenedRun {
  const { entry } = turn;
  let chat: Conversation | undefined;
  const prepare = (started: Conversation) => {
    chat = started;
    restoreThread(chat, { entry, earlier });
    for (const { id, ...unknown } of earlier.slice(-1).flatMap(cutOffIn)) {
      chat.tracker.add("unknownOutcomes", id, unknown);
      run.emit("outcomeUnknown", { ...unknown, id, depth: 0, ...(!isNew && { replayed: true }) });
    }
  };
  const windows = () => ({ ...entry.before.windows, ...(chat && savedWindows(chat)) });
  const {
    chatId,
    options: { replay = "all" },
  } = run;
  const stored = () => ({
    journal: new Journal(chatId, turn.entries, writer ?? (replay as Replay), promptsIn(read)),
    rerunOf: entry.rerunOf === undefined ? undefined : { chatId: entry.rerunOf, turn: entry.key },
  });
  return {
    ...(replay === "tools" ? { rerunOf: { chatId, turn: entry.id } } : stored()),
    writer,
    config: { call: "run", configs: [{ ...config, firstSpeaker: entry.before.speaker }] },
    thread: { position: entry.id, prepare, windows },
  };
}
