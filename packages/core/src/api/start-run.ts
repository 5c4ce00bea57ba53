import { platform } from "#platform";
import type { End } from "../journal/format.ts";
import { deleteHeldResults, readHeldResults } from "../journal/held-results.ts";
import { Journal } from "../journal/journal.ts";
import { Original } from "../journal/original.ts";
import { checkStoredAnswer } from "../journal/read.ts";
import { Steps } from "../journal/steps.ts";
import { runChat } from "../patterns/run-chat.ts";
import { lastReached, runSequence } from "../patterns/sequence.ts";
import { BudgetKeeper, DEFAULT_MAX_REQUESTS } from "../runtime/budget.ts";
import { ChatSlots } from "../runtime/chat-slots.ts";
import type { Conversation } from "../runtime/conversation.ts";
import { mayBeFromHook } from "../runtime/hooks.ts";
import { hostFor } from "../runtime/host.ts";
import { defaultLogger, errorTypeOf, warn } from "../runtime/observe.ts";
import { Interrupt, type Run, type Scope, withoutSecrets } from "../runtime/run.ts";
import { RunState } from "../runtime/state.ts";
import { UsageTracker } from "../runtime/usage.ts";
import type { Emit } from "../types/events.ts";
import type { Replay, RunOptions } from "../types/options.ts";
import type { Question } from "../types/question.ts";
import { ChatError, type ChatResult } from "../types/result.ts";
import { JournalError, type JournalWriter, type Store } from "../types/store.ts";
import { abortable } from "../util/async.ts";
import { messageOf } from "../util/values.ts";
import { Chat, ListenerFailure, stepWrapperOf } from "./chat.ts";
import { childRun, executeChild, siblingsOf, withParent } from "./child-run.ts";
import { type Opening, openingOf, type RunConfig, withHookedOpenings } from "./opening.ts";
import { answeredResult, endingOf, finishedResults, openingIn } from "./stored-result.ts";

/** A run that is ready to go: its config, and with a store its journal and the claim on it. */
export type OpenedRun = {
  config: RunConfig;
  journal?: Journal;
  writer?: JournalWriter;
  /** For a rerun, the stored chat that it takes its results from, and of a thread the turn. */
  rerunOf?: { chatId: string; turn?: string };
  thread?: { position: string; prepare(chat: Conversation): void; windows(): End["windows"] };
};

/** Opens a run for a config, or for the config that `source` rebuilds from a stored chat's opening. */
export function openChat(source: RunConfig | ((opening: Opening) => RunConfig)): (run: Run) => Promise<OpenedRun> {
  return async (run) => {
    const { chatId, host, options } = run;
    const { store, replay } = options;
    const given = typeof source === "function" ? undefined : source;
    run.transcriptSoFar = () => [...(given?.configs[0]?.history ?? [])];
    run.signal.throwIfAborted();
    if (!store || options.parent) return { config: source as RunConfig };
    if (replay === "tools") {
      const stored = new Journal(chatId, await store.read(chatId), "all");
      return { config: typeof source === "function" ? source(openingIn(stored)) : source, rerunOf: { chatId } };
    }
    // A chat may have been stored before its hooks were added, with its opening as it was given.
    const forms = given && ([openingOf(await withHookedOpenings(given, options)), openingOf(given)] as const);
    const writer = replay ? undefined : (host?.writer ?? (await store.open(chatId)));
    try {
      const [entries, mode] = writer ? [writer.entries, writer] : [await store.read(chatId), replay as Replay];
      const journal = forms ? await Journal.open(chatId, entries, mode, forms) : new Journal(chatId, entries, mode);
      const { rerun, forkOf } = journal.recording.header;
      return {
        journal,
        writer,
        rerunOf: rerun && forkOf,
        config: typeof source === "function" ? source(openingIn(journal)) : source,
      };
    } catch (error) {
      await writer?.close();
      throw error;
    }
  };
}

/** Starts a run. Its value is the last chat's result, unless `pick` says otherwise. */
export function startRun<T = ChatResult>(
  open: (run: Run) => Promise<OpenedRun>,
  given: RunOptions,
  { pick = (results) => lastReached(results) as T, onOver }: { pick?(results: ChatResult[]): T; onOver?(): void } = {},
): Chat<T> {
  const options = withParent(given);
  const siblings = siblingsOf(options);
  siblings?.checkIsOpen();
  const chatId = siblings?.chat.run.chatId ?? options.chatId ?? crypto.randomUUID();
  const host = siblings ? undefined : hostFor(options);
  const print = options.silent || siblings ? undefined : platform.terminal?.newTranscript();
  const chat: Chat<T> = new Chat(chatId, options.signal, async (signal, announce) => {
    const emit: Emit = (type, payload) => {
      if (!signal.aborted) print?.(type, payload);
      announce(type, payload);
    };
    const own = { options, signal, emit, wrapStep: stepWrapperOf(chat) };
    const run = siblings ? childRun(siblings, own) : newRun({ ...own, chatId, host });
    try {
      run.logger ??= (options.logger ?? (await defaultLogger()))?.child({ chatId });
      const opened = await open(run);
      const results = siblings
        ? await executeChild(siblings, run, { ...opened, budget: options.budget }, runChats)
        : await execute(run, opened).finally(() => close(run, opened));
      if (signal.reason instanceof ListenerFailure) throw signal.reason;
      return pick(await finalResults(run, opened.config, results));
    } catch (thrown) {
      const error = failureOf(run, thrown);
      print?.("failure", error);
      run.logger?.error({ errorType: errorTypeOf(error.cause) }, "chat failed");
      throw error;
    } finally {
      onOver?.();
    }
  });
  siblings?.add(chat.result);
  if (host) {
    host.chat = chat;
    // Its host awaits it, but perhaps only after it has failed.
    chat.catch(() => {});
  }
  return chat;
}

function newRun(given: Pick<Run, "chatId" | "options" | "host" | "signal" | "emit" | "wrapStep">): Run {
  return {
    ...given,
    runId: crypto.randomUUID(),
    logger: undefined,
    depth: 0,
    tracker: new UsageTracker(),
    budget: new BudgetKeeper(given.options.budget),
    slots: new ChatSlots(given.options.maxChatsAtOnce),
    state: new RunState(given.options.state),
    isFormat1: false,
    heldResults: new Map(),
    runChat,
    models: new Set(),
    privateReasoning: new Map(),
    origins: new WeakMap(),
    unresolvedCalls: new Map(),
    openChats: 0,
    results: [],
  };
}

async function execute(run: Run, opened: OpenedRun): Promise<ChatResult[]> {
  const { journal } = opened;
  await checkAnswers(run, journal);
  const isFinished = journal?.recording.end && !journal.isReplay;
  // A finished run's too, which a crash may have left undeleted.
  if (journal && !journal.isReplay)
    run.heldResults = await readHeldResults(run.options.store as Store, journal.recording);
  if (isFinished) run.tracker.addRequestsIn(journal.recording.steps.values());
  else await takeUp(run, opened);
  const results = isFinished ? finishedResults(run.chatId, journal, run.emit) : await runAndRecord(run, opened);
  if (journal) await reportToHost(run, journal, results);
  return results;
}

/** Tells of a stop at the default limit, and gives a question its answer. */
async function finalResults(run: Run, config: RunConfig, results: ChatResult[]): Promise<ChatResult[]> {
  const [first, last] = [config.configs[0], lastReached(results)];
  if (last?.stopReason === "budget" && !run.budget.isGiven) {
    const problem = `The run stopped at the default limit of ${DEFAULT_MAX_REQUESTS} requests. To allow more, give it a "budget".`;
    if (config.call === "run") throw new Error(problem);
    warn(problem, run.logger);
  }
  if (config.call !== "run" || !first || !last) return results;
  run.transcriptSoFar = () => last.messages;
  return [await answeredResult(last, { recipient: first.recipient.name, output: first.question?.output })];
}

/** Gives the run what its journal, and a rerun's original, keep for it. */
async function takeUp(run: Run, { journal, rerunOf }: OpenedRun): Promise<void> {
  if (rerunOf)
    run.original = new Original(rerunOf.chatId, await (run.options.store as Store).read(rerunOf.chatId), rerunOf.turn);
  const firstState = run.original?.firstState ?? run.options.state;
  if (!journal) {
    if (rerunOf) run.state = new RunState(firstState);
    return;
  }
  const { recording } = journal;
  run.runId = recording.header.runId;
  run.isFormat1 = recording.header.format === 1;
  run.budget = new BudgetKeeper(await journal.keepBudget(run.options.budget), recording.steps.values());
  run.state = new RunState(await journal.keepState(firstState), journal.isReplay ? [] : recording.steps.values());
  journal.beforeNewStep = () => {
    if (run.host?.isDraining()) throw new Interrupt("paused");
  };
}

async function runChats(scope: Scope, { config, thread }: OpenedRun): Promise<ChatResult[]> {
  const [first] = config.configs;
  const runAll = async () =>
    config.call === "initiateChats" || !first
      ? runSequence(scope, config.configs)
      : [await runChat(scope, first, thread?.prepare)];
  // The race ends the chat at once, even if a tool or a model ignores its signal.
  return (await abortable(scope.run.signal, runAll)).map(({ result }) => result);
}

/** Runs the chats, and records why they stopped. */
async function runAndRecord(run: Run, opened: OpenedRun): Promise<ChatResult[]> {
  const { journal, thread } = opened;
  const steps = new Steps(run.signal, journal, thread?.position);
  try {
    const results = await runChats({ run, depth: 0, steps, tracker: run.tracker, filters: [] }, opened);
    const reason = run.tracker.list("pending").length > 0 ? "paused" : run.interrupt?.stopReason;
    if (!reason) await journal?.end("end", results.map(endingOf), thread?.windows());
    // A host's pause for a remote call or a drain waits for no person.
    else if (reason !== "paused" || run.tracker.list("pending").length > 0) await journal?.stop(reason);
    return results;
  } catch (thrown) {
    const { name, cause, message } = failureOf(run, thrown);
    const error = {
      type: errorTypeOf(cause),
      message: mayBeFromHook(cause) ? undefined : withoutSecrets(run, message).slice(0, 2000),
    };
    // A journal that is refused stays untouched, and one that cannot be written must not hide the failure.
    if (!(cause instanceof JournalError))
      await journal?.stop(name === "AbortError" ? "aborted" : "failed", error).catch(() => {});
    throw thrown;
  }
}

async function close({ options, heldResults }: Run, { journal, writer }: OpenedRun): Promise<void> {
  try {
    await journal?.close();
    if (journal) await deleteHeldResults(options.store as Store, journal.recording, heldResults);
  } finally {
    await writer?.close();
  }
}

/** Refuses a stray or ill-formed answer before anything runs. One to a question already answered is ignored. */
async function checkAnswers({ chatId, options }: Run, journal: Journal | undefined): Promise<void> {
  for (const [id, answer] of Object.entries(options.answers ?? {})) {
    const asked = [...(journal?.recording.steps.values() ?? [])].find(
      ({ kind, outcome }) => kind === "question" && (outcome as Question).id === id,
    );
    if (!asked || !journal) {
      throw new Error(
        `Chat "${chatId}" never asked a question "${id}", or has gone on to another turn. Use an id from its "pending", with the same store and chatId.`,
      );
    }
    await checkStoredAnswer(journal.unpack(asked), answer, { needsSchema: false });
  }
}

async function reportToHost({ host, interrupt }: Run, journal: Journal, results: ChatResult[]): Promise<void> {
  if (!host) return;
  const queues = [...journal.queues];
  const endsAtPause = host.endsAtQuestion === true && !host.isDraining();
  const isOver = queues.length === 0 && (endsAtPause || interrupt?.stopReason !== "paused");
  // A client has only the journal to learn the result from.
  if (isOver && interrupt) await journal.end("halt", results.map(endingOf));
  host.status = { isOver, queues };
}

function failureOf(run: Run, thrown: unknown): ChatError {
  const { aborted: isStopped, reason } = run.signal;
  const aborted = isStopped && !(reason instanceof ListenerFailure);
  const cause = aborted ? reason : isStopped ? reason.error : thrown;
  const detail = messageOf(cause);
  const whyAborted = /aborted\.?$/.test(detail) ? "The chat was aborted." : `The chat was aborted: ${detail}`;
  return new ChatError(aborted ? whyAborted : detail, {
    cause,
    aborted,
    chatId: run.chatId,
    messages: (run.failedTranscript ?? run.transcriptSoFar)?.() ?? [],
    results: run.results,
    usage: run.tracker.usage,
  });
}
