import type { Steps } from "../journal/steps.ts";
import { extendRun } from "../tools/run.ts";
import { errorResult, type ToolCall, type ToolMessage } from "../types/messages.ts";
import type { CodeRun, ScriptCallOptions, Tool, ToolResult, ToolRun } from "../types/tool.ts";
import { limiter } from "../util/async.ts";
import { canonicalJson } from "../util/values.ts";
import { MAX_CALLS_AT_ONCE } from "./call-batch.ts";
import { countRecorded } from "./child-runs.ts";
import type { Turn } from "./conversation.ts";
import { callIdentity, executeToolCall, prepareToolCall } from "./tool-call.ts";
import { trackOutcome } from "./unknown-outcomes.ts";

/** How long a new call waits for a recorded one of the same tool, which a parallel branch may be about to repeat. */
const REORDER_WAIT_MS = 1000;

type Recorded = { call: ToolCall; steps: Steps };

const never = new Promise<never>(() => {});

/**
 * Takes a script's calls along the one path, each at a position under the code's step. A pause stops the script. On
 * the resume it is executed again, and each call that it repeats finds its position by its name and arguments.
 */
export class ScriptCalls {
  /** The pause or failure that stopped the script. It is kept out of the script's reach, which could swallow it. */
  stopped: { error: unknown } | undefined;
  readonly #turn: Turn;
  readonly #run: ToolRun;
  readonly #stop = new AbortController();
  readonly #inProgress = new Set<Promise<unknown>>();
  readonly #unrepeated: Recorded[] = [];
  readonly #limit = limiter(MAX_CALLS_AT_ONCE);
  #count = 0;

  /** The turn's position is the code step's. */
  constructor(turn: Turn, run: ToolRun) {
    this.#turn = turn;
    this.#run = run;
    for (const { kind, chat, outcome } of turn.steps.recorded()) {
      if (kind !== "call" || chat !== turn.chat.steps.id) continue;
      this.#unrepeated.push({ call: outcome as ToolCall, steps: turn.steps.child() });
      this.#count++;
    }
  }

  /** Executes the code, and waits for the calls that it left behind, so that each has its step. */
  async during<T>(execute: (run: CodeRun) => Promise<T>): Promise<T> {
    const passOn = () => this.#stop.abort(this.#run.signal.reason);
    this.#run.signal.addEventListener("abort", passOn);
    const callTool: CodeRun["callTool"] = (name, args, options) => this.#call(name, args, options);
    const [execution] = await Promise.allSettled([
      execute(extendRun(this.#run, { signal: this.#stop.signal, callTool })),
    ]);
    this.#stop.abort();
    await Promise.allSettled(this.#inProgress);
    this.#run.signal.removeEventListener("abort", passOn);
    if (this.stopped) throw this.stopped.error;
    this.#run.signal.throwIfAborted();
    if (execution.status === "rejected") throw execution.reason;
    return execution.value;
  }

  /** Counts what the script did in an earlier run and has not repeated in this one. */
  takeFromJournal(): void {
    for (const { call, steps } of this.#unrepeated.splice(0)) this.#takeCall(call, steps);
    this.#turn.steps.skip();
  }

  async #call(name: string, args: ToolCall["args"], options: ScriptCallOptions = {}): Promise<ToolResult> {
    if (this.stopped || this.#stop.signal.aborted) return never;
    const answer = this.#answer(name, args, { signal: this.#stop.signal, ...options });
    this.#inProgress.add(answer);
    try {
      return await answer;
    } catch (error) {
      this.stopped ??= { error };
      // The other calls finish first, so that none is left with an unknown outcome.
      void Promise.allSettled(this.#inProgress).then(() => this.#stop.abort());
      return never;
    } finally {
      this.#inProgress.delete(answer);
    }
  }

  async #answer(name: string, args: ToolCall["args"], script: ScriptCallOptions): Promise<ToolResult> {
    const { chat, speaker, steps: codeSteps } = this.#turn;
    const recorded = this.#takeRecorded(name, args);
    const suggested: ToolCall = recorded?.call ?? { type: "tool_call", id: this.#run.toolCallId, name, args };
    const isDisplaced = () => this.#unrepeated.some(({ call }) => call.name === name);
    if (!recorded && isDisplaced()) await new Promise((resolve) => setTimeout(resolve, REORDER_WAIT_MS));
    if (!recorded && isDisplaced()) {
      const cause = "the script was paused, and when it ran again it called it with other arguments";
      return errorResult(suggested, `${name} was not run, because ${cause}. The earlier calls may have run.`);
    }

    const turn = { chat, speaker, steps: recorded?.steps ?? codeSteps.child() };
    const numbered = recorded?.call ?? { ...suggested, id: `${suggested.id}_${++this.#count}` };
    const call = await turn.steps.step({ kind: "call", agent: speaker.name }, () => numbered);
    const find = (wanted: string): Tool => {
      const tool = this.#toolNamed(wanted);
      if (!tool) throw new Error(`There is no tool named "${wanted}".`);
      return tool;
    };
    const prepared = await prepareToolCall({ turn, call, find, script });
    const { isBlocked: _, ...result } = await this.#limit(() => executeToolCall(prepared));
    if (chat.run.failure) throw chat.run.failure.error;
    return result;
  }

  #toolNamed(name: string): Tool | undefined {
    return this.#turn.speaker.codeExecutor?.tools?.find((tool) => tool.name === name);
  }

  #takeRecorded(name: string, args: ToolCall["args"]): Recorded | undefined {
    const at = this.#unrepeated.findIndex(
      ({ call }) => call.name === name && canonicalJson(call.args) === canonicalJson(args),
    );
    return at < 0 ? undefined : this.#unrepeated.splice(at, 1)[0];
  }

  #takeCall(toolCall: ToolCall, steps: Steps): void {
    const { run } = this.#turn.chat;
    const tool = this.#toolNamed(toolCall.name);
    for (const step of steps.recorded()) {
      const { id, kind, chat, outcome } = step;
      countRecorded(this.#turn.chat, step);
      if (kind !== "tool" || chat !== this.#turn.chat.steps.id || !tool) continue;
      const isCutOff = !outcome && !tool.idempotent;
      const result = (outcome as ToolMessage) ?? {
        isError: true,
        outcomeUnknown: isCutOff ? "interrupted" : undefined,
      };
      const attempt = () => ({ ...callIdentity(tool, toolCall)(), idempotencyKey: `${run.runId}:${steps.id}` });
      trackOutcome(this.#turn, { id, toolCall, attempt, isReplayed: !isCutOff }, result);
    }
  }
}
