import type { Message, ToolMessage } from "../types/messages.ts";
import type { Budget, Replay } from "../types/options.ts";
import { type JournalEntry, JournalError, type JournalWriter } from "../types/store.ts";
import { canonicalJson, type MaybePromise, messageOf } from "../util/values.ts";
import { BlobStore } from "./blob-store.ts";
import { decode, encode } from "./codec.ts";
import { DriftCheck, type StepIdentity } from "./drift.ts";
import {
  type Attempt,
  type Dispatch,
  type End,
  type Finished,
  FORMAT,
  type Header,
  hasBegun,
  type Position,
  type Recording,
  readRecording,
  type Shown,
  type StateChange,
  type Stop,
  type StoredValue,
} from "./format.ts";

export type Step<T> = StepIdentity & {
  shown?(): Shown;
  writtenAt?: string;
  parameters?: Finished["parameters"];
  /** Applies the work's updates at the very moment when it is recorded, or takes those that were. */
  state?: { commit(): StateChange | undefined; restore(change: StateChange): void };
  /** Runs first unless the step is recorded, and may interrupt the run. */
  guard?(): void;
  /** Passes the outcome through hooks before it is written. It also runs on one that was recorded without them. */
  hook?(outcome: T): Promise<T>;
  effect?: Effect<T>;
  /** Set when the outcome follows from other steps, so a replay need not find it recorded. */
  isDerived?: boolean;
  /** False inside a tool that could not be taken up again, so a drain lets that tool finish. */
  canPause?: boolean;
};

/** Marks a step as a side effect, whose start is written before it runs. */
export type Effect<T> = {
  idempotent?: boolean;
  attempt?(): Attempt | undefined;
  /** Set when a replay must give the recorded outcome, as when a person's approval was for one run only. */
  isNeverReplayed?: boolean;
  /** Asked when the work throws: whether it stopped at a point from which it can be done again. */
  isSuspended?(): boolean;
  /** Makes the outcome for a run that a crash hid, or whose artifact cannot be kept. */
  failed(problem: string, flags?: { outcomeUnknown: "interrupted" }): T;
};

type Opening = Header["opening"];

const OUTCOME_UNKNOWN =
  "its outcome is unknown, because the program stopped while it ran. It may or may not have taken effect, so check before you repeat it";

export function newHeader(opening: Opening): Header {
  return { type: "header", format: FORMAT, runId: crypto.randomUUID(), createdAt: new Date().toISOString(), opening };
}

/** One run's use of a stored chat: it gives back recorded steps, and appends new ones unless it is a replay. */
export class Journal {
  readonly recording: Recording;
  readonly drift: DriftCheck;
  /** The queues that this run has left calls for. */
  readonly queues: Set<string> = new Set();
  /** Runs before each step that is not recorded, and may interrupt the run. */
  beforeNewStep?: () => void;
  readonly #chatId: string;
  readonly #blobs: BlobStore;
  readonly #mode: JournalWriter | Replay;
  #writes: Promise<void> = Promise.resolve();
  #hasWritten = false;
  #isClosed = false;

  /** Opens a chat that has begun. */
  constructor(
    chatId: string,
    entries: readonly JournalEntry[],
    mode: JournalWriter | Replay,
    earlierPrompts?: ReadonlySet<unknown>,
  ) {
    this.recording = readRecording(chatId, entries);
    this.#chatId = chatId;
    this.#mode = mode;
    this.#blobs = new BlobStore(this.recording.values, earlierPrompts);
    this.drift = new DriftCheck(chatId, this.recording, this.isReplay);
  }

  /** Writes the header if the chat is new. Otherwise the stored opening must be this one, in any of its `forms`. */
  static async open(
    chatId: string,
    entries: readonly JournalEntry[],
    mode: JournalWriter | Replay,
    forms: readonly [Opening, ...Opening[]],
  ): Promise<Journal> {
    // The header must be the first line, so the values of its history follow it.
    const values = new BlobStore().pack(newHeader(forms[0]));
    const header = values.pop() as Header;
    if (!hasBegun(entries) && typeof mode !== "string") {
      await mode.append(header, { sync: false });
      entries = [header];
    }
    const journal = new Journal(chatId, entries, mode);
    journal.#checkOpening(forms);
    for (const value of journal.isReplay ? [] : (values as StoredValue[])) {
      if (journal.recording.values.has(value.hash)) continue;
      journal.recording.values.set(value.hash, value.value);
      await journal.#append(value, false);
    }
    return journal;
  }

  get isReplay(): boolean {
    return typeof this.#mode === "string";
  }

  /** An entry with stored values in place of their hashes. */
  unpack<Entry extends object>(entry: Entry): Entry {
    return this.#blobs.unpack(entry);
  }

  /** Stores a budget that is given, and otherwise gives the stored one. */
  async keepBudget(given: Budget | undefined): Promise<Budget | undefined> {
    const stored = this.recording.budget;
    if (!given) return decode(stored) as Budget | undefined;
    const budget = encode(given);
    if (!this.isReplay && canonicalJson(budget) !== canonicalJson(stored))
      await this.#append({ type: "budget", budget }, false);
    return given;
  }

  /** Gives the stored first state, or else stores the given one. */
  async keepState(given: unknown): Promise<unknown> {
    if (this.recording.state !== undefined || given === undefined) return this.recording.state;
    // A chat that has begun without one began with the default.
    if (this.recording.steps.size > 0) return undefined;
    if (!this.isReplay) await this.#append({ type: "state", state: given }, false);
    return given;
  }

  async step<T>(id: string, chat: string, step: Step<T>, work: () => MaybePromise<T>): Promise<T> {
    this.drift.reach(id, step);
    const recorded = this.recording.steps.get(id);
    if (recorded) {
      const outcome = await this.#recall(recorded, step, work);
      if (recorded.state) step.state?.restore(recorded.state);
      return outcome;
    }
    if (step.canPause !== false) this.beforeNewStep?.();
    step.guard?.();
    if (this.isReplay && step.isDerived) return doStep(step, work);
    if (this.isReplay)
      throw this.drift.error(id, `the chat now takes a ${step.kind} step of ${step.agent}, which was not recorded`);
    return this.#record(id, chat, step, work);
  }

  /** Leaves a call for the workers of a queue, unless it is already waiting there. */
  async dispatch(entry: Dispatch): Promise<void> {
    this.queues.add(entry.queue);
    const earlier = this.recording.dispatched.get(entry.id);
    if (earlier?.queue === entry.queue && earlier.tool === entry.tool && earlier.isHooked === entry.isHooked) return;
    await Promise.all(this.#blobs.pack(entry).map((each) => this.#append(each, false)));
  }

  /** Records the run's results. After an `end`, opening the chat again just gives them. */
  async end(type: End["type"], chats: End["chats"], windows?: End["windows"]): Promise<void> {
    if (type === "end") this.drift.checkAllReached();
    if (!this.isReplay) await this.#append({ type, at: Date.now(), chats, windows }, false);
  }

  /** Records why the run stopped short, unless the journal already ends by saying so. */
  async stop(reason: Stop["reason"], error?: Stop["error"]): Promise<void> {
    const { stop } = this.recording;
    const isKnown = !this.#hasWritten && stop?.reason === reason && canonicalJson(stop.error) === canonicalJson(error);
    if (!this.isReplay && !isKnown) await this.#append({ type: "stop", at: Date.now(), reason, error }, false);
  }

  /** Waits for the writes in hand, and refuses later ones. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#writes.catch(() => {});
  }

  /** The order of keys does not count, and a typed answer may be given more retries. */
  #checkOpening(forms: readonly Opening[]): void {
    const essence = (opening: Opening) =>
      canonicalJson(JSON.parse(JSON.stringify(opening, (key, value) => (key === "outputRetries" ? undefined : value))));
    const stored = essence(this.recording.header.opening);
    if (forms.some((opening) => essence((new BlobStore().pack({ opening }).at(-1) as Header).opening) === stored))
      return;
    const fix = "Use a new chatId, or resumeChat to go on with the stored one.";
    throw new JournalError(
      "otherOpening",
      `Chat "${this.#chatId}" was opened with other agents, another message or other options. ${fix}`,
    );
  }

  async #recall<T>(recorded: Finished, step: Step<T>, work: () => MaybePromise<T>): Promise<T> {
    if (!this.#isRedone(recorded, step)) {
      const outcome = this.unpack({ outcome: recorded.outcome }).outcome as T;
      return step.hook && !recorded.hooked ? step.hook(outcome) : outcome;
    }
    const outcome = await doStep(step, work);
    if (step.kind === "message")
      this.drift.compareMessages(recorded.id, recorded.outcome as Message | undefined, outcome as Message | undefined);
    return outcome;
  }

  #isRedone<T>({ replaced, outcome }: Finished, { kind, effect, isDerived }: Step<T>): boolean {
    if (replaced) return false;
    if (kind === "message") return this.isReplay;
    if (this.#mode !== "models" || !effect) return this.#mode === "models" && isDerived === true;
    return !effect.isNeverReplayed && (outcome as ToolMessage).outcomeUnknown !== "interrupted";
  }

  async #record<T>(id: string, chat: string, step: Step<T>, work: () => MaybePromise<T>): Promise<T> {
    const { kind, agent, effect, writtenAt, parameters } = step;
    const position = { id, chat, kind, agent, input: step.input?.(), at: Date.now() };
    let outcome: T = await doStep(step, effect ? () => this.#takeEffect(position, effect, work) : work);

    const hooked = step.hook && true;
    const finished = {
      type: "step",
      ...position,
      ms: Date.now() - position.at,
      shown: step.shown?.(),
      hooked,
      writtenAt,
      parameters,
      state: step.state?.commit(),
      attempt:
        (outcome as ToolMessage | null)?.outcomeUnknown &&
        (this.recording.started.get(id)?.attempt ?? effect?.attempt?.()),
    };
    let entries: JournalEntry[];
    try {
      entries = this.#blobs.pack({ ...finished, outcome });
    } catch (error) {
      if (!effect) throw error;
      outcome = effect.failed(`it ran, but its artifact cannot be stored: ${messageOf(error)}`);
      entries = this.#blobs.pack({ ...finished, outcome });
    }
    const isSynced = kind === "tool" || kind === "code";
    // Queued together, so that no entry can name a value that is written after it.
    await Promise.all(entries.map((entry) => this.#append(entry, isSynced && entry.type === "step")));
    this.recording.steps.set(id, entries.at(-1) as Finished);
    return outcome;
  }

  async #takeEffect<T>(position: Position, effect: Effect<T>, work: () => MaybePromise<T>): Promise<T> {
    if (!effect.idempotent && this.recording.started.has(position.id))
      return effect.failed(OUTCOME_UNKNOWN, { outcomeUnknown: "interrupted" });
    await this.#append({ type: "started", ...position, attempt: effect.attempt?.() }, true);
    try {
      return await work();
    } catch (error) {
      if (effect.isSuspended?.()) await this.#append({ type: "suspended", ...position }, false);
      throw error;
    }
  }

  /** Appends go one at a time, and after one fails none follows, so the journal has no gap. */
  #append(entry: JournalEntry, sync: boolean): Promise<void> {
    const writer = this.#mode;
    if (this.#isClosed || typeof writer === "string") return Promise.reject(new Error("The chat has ended."));
    this.#hasWritten = true;
    this.#writes = this.#writes.then(() => writer.append(entry, { sync }));
    return this.#writes;
  }
}

/** A step's work and its hooks, which is all that a step is without a store. */
export async function doStep<T>({ hook }: Step<T>, work: () => MaybePromise<T>): Promise<T> {
  const outcome = await work();
  return hook ? hook(outcome) : outcome;
}
