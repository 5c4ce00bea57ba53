// The runs that a tool starts with `parent: run`. Their chats stand under the tool's step, and count as the chat's own.
import type { Finished } from "../journal/format.ts";
import { messageEventOf } from "../journal/read.ts";
import type { Steps } from "../journal/steps.ts";
import type { ChatConfig } from "../types/agent.ts";
import type { ToolCall } from "../types/messages.ts";
import type { Tool } from "../types/tool.ts";
import { hashOf } from "../util/hash.ts";
import type { Conversation, Turn } from "./conversation.ts";
import { agentResultFilters, filtersAround } from "./hooks.ts";
import { chatRecordOf } from "./opening.ts";
import type { Interrupt, Run, Scope } from "./run.ts";

type Begun = { hash: string; steps: Steps };

export class ChildRuns {
  /** Set when a run has paused. The tool's result is then dropped, whatever it made of that. */
  pause: Interrupt | undefined;
  readonly #turn: Turn;
  readonly #call: ToolCall;
  readonly #inProgress = new Set<Promise<unknown>>();
  /** What an earlier attempt at the call began. A run with the same opening goes on from there. */
  readonly #unrepeated: Begun[] = [];
  #hasNewRun = false;
  #isOver = false;

  /** The turn's position is the tool's step. */
  constructor(turn: Turn, { name, idempotent }: Tool, call: ToolCall) {
    this.#turn = turn;
    this.#call = call;
    if (!idempotent) turn.steps.markRunsOnce(name);
    for (const { id, kind, chat, outcome } of turn.steps.recorded()) {
      if (kind !== "chats" || chat !== turn.chat.steps.id) continue;
      this.#unrepeated.push({ hash: (outcome as Begun).hash, steps: this.#skipTo(id) });
    }
  }

  get chat(): Conversation {
    return this.#turn.chat;
  }

  /** Runs the tool, and waits for the runs that it has left behind. */
  async during<T>(execute: () => Promise<T>): Promise<T> {
    try {
      return await execute();
    } finally {
      while (this.#inProgress.size > 0) await Promise.allSettled(this.#inProgress);
      this.#isOver = true;
      // biome-ignore lint/correctness/noUnsafeFinally: the pause takes the place of whatever the tool gave or threw
      if (this.pause) throw this.#abandonedQuestion() ?? this.pause;
    }
  }

  checkIsOpen(): void {
    if (this.#isOver)
      throw new Error(`The call to ${this.#call.name} has ended, so it is no "parent". Start the run without one.`);
  }

  add(result: Promise<unknown>): void {
    const settled: Promise<unknown> = result.catch(() => {}).then(() => this.#inProgress.delete(settled));
    this.#inProgress.add(settled);
  }

  /** Gives a run its position, and the hooks that its messages pass through on their way to the tool's result. */
  async scopeFor(run: Run, configs: readonly ChatConfig[]): Promise<Scope> {
    const turn = this.#turn;
    const records = configs.map(chatRecordOf);
    const hash = hashOf(records.map((record) => ({ ...record, history: record.history?.length })));
    const at = this.#unrepeated.findIndex((begun) => begun.hash === hash);
    this.#hasNewRun ||= at < 0;
    const steps = (at < 0 ? turn.steps.child() : (this.#unrepeated.splice(at, 1)[0] as Begun).steps).withSignal(
      run.signal,
    );
    const chats = records.map(({ sender, recipient }) => ({ sender, recipient }));
    await steps.step({ kind: "chats", agent: turn.speaker.name }, () => ({ chats, hash }));
    const filters = [...agentResultFilters(turn, this.#call, new Map()), ...filtersAround(turn).inner];
    return { run, depth: run.depth, steps: steps.child(), tracker: run.tracker, filters };
  }

  /** Counts what an earlier attempt did and this one has not repeated, which is everything if the tool did not run. */
  takeFromJournal(): void {
    for (const { steps } of this.#unrepeated.splice(0)) {
      for (const step of steps.recorded()) countRecorded(this.chat, step);
      steps.skip();
    }
  }

  /** A tool that opens another run each time would ask again after every answer. */
  #abandonedQuestion(): Error | undefined {
    const hasAsked = ({ steps }: Begun) => steps.recorded().some(({ kind }) => kind === "question");
    if (this.pause?.stopReason !== "paused" || !this.#hasNewRun || !this.#unrepeated.some(hasAsked)) return undefined;
    const change = `${this.#call.name} started again, but opened another run than the one that asked for approval`;
    return this.#turn.steps.driftError(change, "Keep what varies, such as the time, out of that run's message.");
  }

  /** A run that was stopped before its first step has left a gap. */
  #skipTo(id: string): Steps {
    const steps = this.#turn.steps.child();
    return id.startsWith(`${steps.id}.`) ? steps : this.#skipTo(id);
  }
}

/** Gives a chat the state, usage, artifacts and events of a recorded step that the run will not come to. */
export function countRecorded({ run, tracker }: Conversation, step: ReturnType<Steps["recorded"]>[number]): void {
  if (step.state) run.state.restore(step.state);
  tracker.addRequestsIn([step]);
  if (step.kind !== "message" || !step.outcome) return;
  const event = messageEventOf(step as Finished);
  tracker.addArtifactsOf(event.message, step.id);
  run.emit("message", { ...event, replayed: true });
}
