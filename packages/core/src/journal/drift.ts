import { type Message, textOf } from "../types/messages.ts";
import { JournalError } from "../types/store.ts";
import { preview } from "../util/values.ts";
import { comparePositions, type Position, type Recording, scopesOf } from "./format.ts";

const PROMPT_PARTS: Record<string, string> = {
  system: "the system message",
  tools: "the tools offered",
  messages: "the messages that the model is shown",
};

/** What a step is, as far as drift goes. */
export type StepIdentity = Pick<Position, "kind" | "agent"> & {
  /** What the work depends on, by name, so that drift can say what changed. Computed only with a store. */
  input?(): Record<string, unknown>;
};

const same = (left: unknown, right: unknown): boolean => JSON.stringify(left) === JSON.stringify(right);
const label = ({ kind, agent }: { kind: string; agent: string }): string => `${kind} step of ${agent}`;

/** Notices when a program no longer does what its journal says that it did. */
export class DriftCheck {
  readonly #chatId: string;
  readonly #isReplay: boolean;
  readonly #recorded: Map<string, Position>;
  readonly #unreached: Set<string>;
  readonly #isFormat1: boolean;
  /** For each position that has steps under it, those steps. */
  readonly #under = new Map<string, Position[]>();
  /** For each chat and agent, the id of its latest message. */
  readonly #lastSaid = new Map<string, string>();

  constructor(chatId: string, recording: Recording, isReplay: boolean) {
    this.#chatId = chatId;
    this.#isReplay = isReplay;
    this.#isFormat1 = recording.header.format === 1;
    const { dispatched, suspended, started, steps } = recording;
    this.#recorded = new Map<string, Position>([...dispatched, ...suspended, ...started, ...steps]);
    this.#unreached = new Set(this.#recorded.keys());
    for (const entry of this.#recorded.values()) {
      for (const scope of ["", ...scopesOf(entry.id)]) {
        if (!this.#under.get(scope)?.push(entry)) this.#under.set(scope, [entry]);
      }
      if (entry.kind === "message") this.#lastSaid.set(`${entry.chat} ${entry.agent}`, entry.id);
    }
  }

  at(id: string): Position | undefined {
    return this.#recorded.get(id);
  }

  under(id: string): readonly Position[] {
    return this.#under.get(id) ?? [];
  }

  /** Accepts that the run will not come to these steps. */
  skip(steps: readonly Position[]): void {
    for (const { id } of steps) this.#unreached.delete(id);
  }

  /** Whether `agent` spoke in `chat` after position `id`. A replay takes no message as given, so it never has. */
  hasSpokenSince(id: string, chat: string, agent: string): boolean {
    const last = this.#lastSaid.get(`${chat} ${agent}`);
    return !this.#isReplay && last !== undefined && comparePositions(last, id) > 0;
  }

  /** Throws unless `step` is what was recorded at `id`, or nothing was. */
  reach(id: string, step: StepIdentity): void {
    const recorded = this.#recorded.get(id);
    const other = recorded ?? this.under(id)[0] ?? this.#stepAbove(id);
    if (!other) return;
    if (!recorded || recorded.kind !== step.kind || recorded.agent !== step.agent) {
      throw this.error(id, `the journal has a ${label(other)}, but the chat now takes a ${label(step)}`);
    }
    this.#unreached.delete(id);
    // A resumed chat may have a better prompt. Its recorded replies still stand.
    if (step.kind === "model" && !this.#isReplay) return;
    for (const [part, now] of Object.entries(step.input?.() ?? {})) {
      const before = recorded.input?.[part];
      // Format 1 hashed another view and other blocks of the same messages, each of which is compared as it is sent.
      if (same(before, now) || (this.#isFormat1 && (part === "messages" || part === "code"))) continue;
      const change = PROMPT_PARTS[part]
        ? `${PROMPT_PARTS[part]} changed`
        : `its ${part} changed from ${preview(before)} to ${preview(now)}`;
      throw this.error(id, `in the ${label(step)}, ${change}`);
    }
  }

  /** A message that a hook blocked is nothing. */
  compareMessages(id: string, before: Message | undefined, now: Message | undefined): void {
    if (!before && !now) return;
    if (!before || !now) throw this.error(id, `a hook ${now ? "no longer" : "now"} blocks the message`);
    const visible = ({ to, content, toolCalls, toolResults }: Message) => [
      to,
      content,
      toolCalls,
      toolResults?.map((result) => result.content),
    ];
    if (same(visible(before), visible(now))) return;
    const show = (message: Message) => preview(message.toolCalls ?? textOf(message), 200);
    const what = now.toolResults
      ? `the result of ${now.toolResults.map(({ name }) => name).join(", ")}`
      : "the message";
    throw this.error(id, `${what} from ${now.from} changed from ${show(before)} to ${show(now)}`);
  }

  checkNothingAt(id: string, why: string): void {
    const recorded = this.at(id) ?? this.under(id)[0];
    if (recorded) throw this.error(id, `the journal has a ${label(recorded)}, but ${why}`);
  }

  checkAllReached(): void {
    for (const id of this.#unreached) {
      throw this.error(id, `the chat now ends before the recorded ${label(this.#recorded.get(id) as Position)}`);
    }
  }

  error(
    id: string,
    change: string,
    resumeFix = "Resume with the agents that began it, or fork it before that step.",
  ): JournalError {
    const fix = this.#isReplay ? "If the change is meant, record the chat again." : resumeFix;
    return new JournalError(
      "drift",
      `Chat "${this.#chatId}" drifted from its journal at step ${id}: ${change}. ${fix}`,
    );
  }

  /** Only code and a tool have steps under their own: a script's calls, and the runs with the tool as `parent`. */
  #stepAbove(id: string): Position | undefined {
    return scopesOf(id)
      .map((scope) => this.#recorded.get(scope))
      .find((step) => step && step.kind !== "code" && step.kind !== "tool");
  }
}
