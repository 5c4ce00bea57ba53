import type { MaybePromise } from "../util/values.ts";
import type { RemoteCall, Shown, StepKind } from "./format.ts";
import type { Journal } from "./journal.ts";

export type Step<T> = {
  kind: StepKind;
  agent: string;
  /** What the work depends on, by name, so that drift can say what changed. Computed only with a store. */
  input?(): Record<string, unknown>;
  shown?(): Shown;
  /** Runs first unless the step is recorded, and may halt the run. */
  guard?(): void;
  /** Marks a side effect. `failed` makes the outcome for a run that a crash hid, or whose artifact cannot be kept. */
  effect?: { idempotent?: boolean; failed(problem: string): T };
  /** Marks a step that another worker performs. It is written down before the work, which must halt the run. */
  remote?: RemoteCall;
};

/**
 * A position in a run, which numbers what happens under it: 3.1, 3.2 and so on. Everything unrepeatable goes through
 * `step`, so an id never depends on timing. Work that overlaps takes its `child` before any of it starts.
 */
export class Steps {
  readonly id: string;
  readonly #signal: AbortSignal;
  readonly #journal: Journal | undefined;
  #chat: string;
  #count = 0;

  constructor(signal: AbortSignal, journal: Journal | undefined, id = "", chat = "") {
    this.#signal = signal;
    this.#journal = journal;
    this.id = id;
    this.#chat = chat;
  }

  child(): Steps {
    return new Steps(this.#signal, this.#journal, this.#nextId(), this.#chat);
  }

  /** Marks this position as a chat's, so that the steps under it say which chat they belong to. */
  beginChat(): this {
    this.#chat = this.id;
    return this;
  }

  /** Without a store this just does the work. With one it records the outcome, or gives back the recorded one. */
  async step<T>(step: Step<T>, work: (id: string) => MaybePromise<T>): Promise<T> {
    const id = this.#nextId();
    this.#signal.throwIfAborted();
    if (this.#journal) return this.#journal.step(id, this.#chat, step, () => work(id));
    step.guard?.();
    return work(id);
  }

  /** Whether the journal has anything under this position. */
  get hasRecord(): boolean {
    return this.#journal?.drift.hasStepsUnder(this.id) ?? false;
  }

  /** Whether the journal has a later message from `agent` in this chat, which will stand whatever happens here. */
  isSettledBy(agent: string): boolean {
    return this.#journal?.drift.hasSpokenSince(this.id, this.#chat, agent) ?? false;
  }

  /** Says that no more steps follow here, so that a journal with more is refused before anything else is spent. */
  close(why: string): void {
    this.#journal?.drift.checkNothingAt(this.#nextId(), why);
  }

  #nextId(): string {
    this.#count++;
    return this.id ? `${this.id}.${this.#count}` : String(this.#count);
  }
}
