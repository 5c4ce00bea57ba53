// The stored chat that a rerun takes its results from. Nothing in it is matched by position, since the models are live.
import type { ToolCall } from "../types/messages.ts";
import type { Approval } from "../types/question.ts";
import type { JournalEntry } from "../types/store.ts";
import { type Finished, positionAfter, readRecording, type StepKind, scopesOf } from "./format.ts";
import { readChat } from "./read.ts";
import { readTurns } from "./turns.ts";

/** A call or a code run. It has no `step` if a person refused it. */
export type RecordedCall = Pick<ToolCall, "name" | "args"> & {
  id: string;
  agent: string;
  chat: string;
  /** Set when a tool or a script made it, whose own result a rerun takes whole. */
  isInner: boolean;
  approval?: Approval;
  step?: Finished;
};

const parentOf = (id: string): string => id.slice(0, id.lastIndexOf("."));

/** How many levels of `chat`'s position are left where `other` parts from it. */
function levelsApart(other: string, chat: string): number {
  return [...scopesOf(chat), chat].filter((scope) => !`${other}.`.startsWith(`${scope}.`)).length;
}

export class Original {
  readonly firstState: unknown;
  /** Of a thread, the steps of the turn that is run again. */
  readonly #steps: Finished[];
  /** Those of that turn come first, and then the nearest. */
  readonly #calls: RecordedCall[];
  readonly #taken = new Set<object>();
  #stateVersion = 0;

  constructor(chatId: string, entries: readonly JournalEntry[], turn?: string) {
    const { steps } = readChat(chatId, entries);
    const distance = ({ id }: { id: string }) => (turn === undefined ? 0 : Number(turn) - Number.parseInt(id, 10));
    const rank = (call: RecordedCall) => (distance(call) < 0 ? steps.length - distance(call) : distance(call));
    this.#steps = steps.filter((step) => distance(step) === 0);
    this.#calls = callsIn(steps).sort((a, b) => rank(a) - rank(b));
    const entry = readTurns(chatId, entries).find((each) => each.entry.id === turn)?.entry;
    this.firstState = entry ? entry.before.state : readRecording(chatId, entries).state;
  }

  callsTo(name: string): RecordedCall[] {
    return this.#calls.filter((call) => call.name === name);
  }

  /**
   * Equal calls give their results in order, the agent's own first, and of those its own branch's. A call that is made
   * once more gets the last again.
   */
  take(matches: readonly RecordedCall[], agent: string, chat: string): RecordedCall | undefined {
    const own = matches.filter(({ id }) => this.#steps.some((step) => step.id === id));
    const unused = own.filter((call) => !this.#taken.has(call));
    const outer = unused.filter(({ isInner }) => !isInner);
    const [nearest] = outer
      .filter((call) => call.agent === agent)
      .sort((a, b) => levelsApart(a.chat, chat) - levelsApart(b.chat, chat));
    const call = nearest ?? outer[0] ?? unused[0] ?? own.at(-1) ?? matches[0];
    if (call) this.#taken.add(call);
    return call;
  }

  /** The agent's next step of this kind that `fits`. */
  next(kind: StepKind, agent: string, fits: (step: Finished) => boolean = () => true): Finished | undefined {
    const step = this.#steps.find(
      (each) => each.kind === kind && each.agent === agent && !this.#taken.has(each) && fits(each),
    );
    if (step) this.#taken.add(step);
    return step;
  }

  /** The state that a call left, unless a later one has been given already. A state is stored whole, with all before it. */
  stateAfter(step: Finished): { value: unknown } | undefined {
    const { state } = step;
    if (!state || !this.#steps.includes(step) || state.version <= this.#stateVersion) return undefined;
    this.#stateVersion = state.version;
    return state;
  }
}

/** A call that a person was asked about is known by what they were asked, and not by their edit. */
function callsIn(steps: readonly Finished[]): RecordedCall[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const calls = new Map<string, RecordedCall>();
  for (const step of steps) {
    const { id, kind, agent, chat, input } = step;
    const isInner = scopesOf(id).some((scope) => byId.has(scope));
    const asked = kind === "question" ? (input?.toolCall as ToolCall | undefined) : undefined;
    const approval = asked && (byId.get(positionAfter(id))?.outcome as Approval | undefined);
    if (approval) calls.set(parentOf(id), { id, agent, chat, isInner, name: asked.name, args: asked.args, approval });
    if (kind !== "tool" && kind !== "code") continue;
    const { name = "run_code", arguments: args = input } = input ?? {};
    calls.set(parentOf(id), { id, agent, chat, isInner, name, args, ...calls.get(parentOf(id)), step } as RecordedCall);
  }
  return [...calls.values()].filter(({ step, approval }) => step || !approval?.approve);
}
