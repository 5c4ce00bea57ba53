import type { MaybePromise } from "../util/values.ts";
import {
  type Attempt,
  comparePositions,
  type Finished,
  type Position,
  type RemoteCall,
  type StepKind,
} from "./format.ts";
import { doStep, type Journal, type Step } from "./journal.ts";

/**
 * A position in a run, which numbers what happens under it: 3.1, 3.2 and so on. Everything unrepeatable goes through
 * `step`, so an id never depends on timing. Work that overlaps takes its `child` before any of it starts.
 *
 * On a resume, what the journal holds stands, whatever today's rules would decide. `next`, `hasNext` and `find` let a
 * decision look at it first. They see nothing in a replay, which is meant to notice a change.
 */
export class Steps {
  readonly id: string;
  /** Whether any step under this position has been done in this run, rather than read from the journal. */
  hasLiveStep = false;
  readonly #signal: AbortSignal;
  readonly #journal: Journal | undefined;
  readonly #parent: Steps | undefined;
  #chat: string;
  #isApproved: boolean;
  /** The name of the tool around this position, if it may not run twice. */
  #runsOnce: string | undefined;
  #count = 0;

  constructor(signal: AbortSignal, journal: Journal | undefined, id = "", parent?: Steps) {
    this.#signal = signal;
    this.#journal = journal;
    this.id = id;
    this.#parent = parent;
    this.#chat = parent ? parent.#chat : "";
    this.#isApproved = parent ? parent.#isApproved : false;
    this.#runsOnce = parent ? parent.#runsOnce : undefined;
  }

  child(): Steps {
    return this.under(this.#takeId());
  }

  /** This position again, with nothing taken under it, for work that another signal stops. */
  withSignal(signal: AbortSignal): Steps {
    return new Steps(signal, this.#journal, this.id, this);
  }

  /** The position of one of this position's steps, for the steps that its work takes. */
  under(id: string): Steps {
    return new Steps(this.#signal, this.#journal, id, this);
  }

  /** Marks this position as a chat's, so that the steps under it say which chat they belong to. */
  beginChat(): this {
    this.#chat = this.id;
    return this;
  }

  /** Marks what follows here as covered by one approval, which a replay must not use again. */
  markApproved(): void {
    this.#isApproved = true;
  }

  /** Marks what follows here as inside a tool that is not idempotent. A pause would mean running it again. */
  markRunsOnce(tool: string): void {
    this.#runsOnce = tool;
  }

  get canPause(): boolean {
    return this.#runsOnce === undefined;
  }

  checkCanPause(need: string): void {
    if (this.#runsOnce === undefined) return;
    const fix = `Use asTool() in its place, or mark ${this.#runsOnce} "idempotent" if it may run again from its start.`;
    throw new Error(`${need}, and a chat cannot pause in the middle of the tool ${this.#runsOnce}. ${fix}`);
  }

  /** Without a store this just does the work. With one it records the outcome, or gives back the recorded one. */
  async step<T>(step: Step<T>, work: (id: string) => MaybePromise<T>): Promise<T> {
    const id = this.#takeId();
    this.#signal.throwIfAborted();
    const journal = this.#journal;
    if (!journal) {
      step.guard?.();
      const outcome = await doStep(step, () => work(id));
      step.state?.commit();
      return outcome;
    }
    if (!journal.recording.steps.has(id))
      for (let at: Steps | undefined = this; at && !at.hasLiveStep; at = at.#parent) at.hasLiveStep = true;
    const effect = step.effect && this.#isApproved ? { ...step.effect, isNeverReplayed: true } : step.effect;
    return journal.step(id, this.#chat, { ...step, effect, canPause: this.canPause }, () => work(id));
  }

  /** Leaves the step at `id` for the workers of a queue. */
  async dispatch(id: string, { kind, agent, input }: Step<unknown>, call: RemoteCall): Promise<void> {
    const position = { id, chat: this.#chat, kind, agent, input: input?.(), at: Date.now() };
    await this.#journal?.dispatch({ type: "dispatch", ...position, ...call });
  }

  /** The id of the step that is in progress here, or was taken last. */
  get lastId(): string {
    return this.#idOf(this.#count);
  }

  get nextId(): string {
    return this.#idOf(this.#count + 1);
  }

  /** The next step, if the journal has its outcome. */
  get nextFinished(): Finished | undefined {
    return this.#journal?.recording.steps.get(this.nextId);
  }

  /** The step that the journal has begun or finished next. */
  get next(): Position | undefined {
    return this.#resumed?.drift.at(this.nextId);
  }

  /** Whether the journal has anything at or under the next position. */
  get hasNext(): boolean {
    return this.next !== undefined || (this.#resumed?.drift.under(this.nextId).length ?? 0) > 0;
  }

  /** Whether the journal had anything under this position when the run began. */
  get hasRecord(): boolean {
    return (this.#journal?.drift.under(this.id).length ?? 0) > 0;
  }

  /** Whether the journal shows that a call at this position has begun to run, as a tool or as an agent's chat. */
  get hasBegun(): boolean {
    return this.#journal?.drift.under(this.id).some(({ kind }) => kind === "tool" || kind === "message") ?? false;
  }

  attemptAt(id: string): Attempt | undefined {
    const { steps, started } = this.#journal?.recording ?? {};
    return steps?.get(id)?.attempt ?? started?.get(id)?.attempt;
  }

  /** The step of this kind that the journal has directly under this position. */
  find(kind: StepKind): Position | undefined {
    const isChild = (id: string) => !id.includes(".", this.id.length + 1);
    return this.#resumed?.drift.under(this.id).find((step) => step.kind === kind && isChild(step.id));
  }

  /** Whether the journal has a later message from `agent` in this chat, which will stand whatever happens here. */
  isSettledBy(agent: string): boolean {
    return this.#journal?.drift.hasSpokenSince(this.id, this.#chat, agent) ?? false;
  }

  /** Passes over what the journal has under this position. With `next`, that step is then the next to be taken. */
  skip(next?: Position): void {
    this.#journal?.drift.skip(this.#journal.drift.under(this.id));
    if (next) this.#count = Number(next.id.slice(next.id.lastIndexOf(".") + 1)) - 1;
  }

  /** What the journal had under this position when the run began, in order, with stored values in place. */
  recorded(): (Position & Partial<Finished>)[] {
    const journal = this.#journal;
    const steps = journal?.drift.under(this.id).map((step) => journal.unpack(step)) ?? [];
    return steps.sort((a, b) => comparePositions(a.id, b.id));
  }

  /** Says that no more steps follow here, so that a journal with more is refused before anything else is spent. */
  close(why: string): void {
    this.#journal?.drift.checkNothingAt(this.#takeId(), why);
  }

  /** The error for a change that the step just read from the journal cannot bear. */
  driftError(change: string, fix: string): Error {
    return (this.#journal as Journal).drift.error(this.lastId, change, fix);
  }

  get #resumed(): Journal | undefined {
    return this.#journal?.isReplay ? undefined : this.#journal;
  }

  #takeId(): string {
    return this.#idOf(++this.#count);
  }

  #idOf(count: number): string {
    return this.id ? `${this.id}.${count}` : String(count);
  }
}
