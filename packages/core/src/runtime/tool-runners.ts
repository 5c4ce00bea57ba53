// The "run" phase of a tool call (see tool-call.ts): here, as an agent's chat, on another worker, or from a rerun's original.
import type { Attempt, Finished } from "../journal/format.ts";
import type { Effect, Step } from "../journal/journal.ts";
import { readOutput } from "../prompt/answer.ts";
import { checkableOf } from "../schema/checkable.ts";
import type { CheckedArgs } from "../tools/arguments.ts";
import { mapHandles } from "../tools/artifact-ref.ts";
import { serialise } from "../tools/output.ts";
import { CHILD_RUNS, extendRun, resultOf } from "../tools/run.ts";
import type { ChatConfig } from "../types/agent.ts";
import { draftOf, errorResult, type ToolCall, type ToolMessage } from "../types/messages.ts";
import type { Schema } from "../types/schema.ts";
import type { ScriptCallOptions, Tool, ToolRun } from "../types/tool.ts";
import { abortable } from "../util/async.ts";
import { ChildRuns } from "./child-runs.ts";
import type { CallOutcome, Turn } from "./conversation.ts";
import { agentResultFilters, checksResults, filtersAround, withheldResult } from "./hooks.ts";
import { observed } from "./observe.ts";
import { NO_RECORD, stepFromOriginal } from "./rerun.ts";
import { Interrupt, withoutSecrets } from "./run.ts";
import { StateUpdates } from "./state.ts";
import { trackOutcome } from "./unknown-outcomes.ts";

/** A call that may run. The turn's speaker is its executor, and the turn's position is the call's own. */
export type ReadyCall = {
  turn: Turn;
  tool: Tool;
  /** As hooks and the approver have left it. */
  call: ToolCall;
  /** Missing only if the journal has the result. */
  checked?: CheckedArgs;
  approvedArgs?: ToolCall["args"];
  editedArgs?: ToolCall["args"];
  script?: ScriptCallOptions;
  /** In a rerun, the step of the same call in the original. */
  original?: Finished;
  run: ToolRun;
  updates: StateUpdates;
  attempt(): Attempt;
};

export async function runLocally(ready: ReadyCall, step: Step<CallOutcome>): Promise<CallOutcome> {
  const { turn, tool, call, checked, run, updates, script, attempt } = ready;
  const signal = script?.signal ?? run.signal;
  const children = new ChildRuns({ ...turn, steps: turn.steps.under(turn.steps.nextId) }, tool, call);
  const given = extendRun(run, { signal, [CHILD_RUNS]: children });
  const execute = () =>
    children.during(() => resultOf(tool, call, checked?.args, given, { marksJson: script !== undefined }));
  const stopped = (error: unknown): CallOutcome => {
    if (run.signal.aborted || !signal.aborted) throw error;
    const result = errorResult(call, `${call.name} was stopped, because its script had ended.`);
    return tool.idempotent ? result : { ...result, outcomeUnknown: "timedOut" };
  };
  const effect = { ...effectOf(tool, call, attempt), isSuspended: () => children.pause !== undefined };
  const outcome = await turn.steps.step({ ...step, effect, state: stateStepOf(turn, updates) }, async (id) => {
    if (signal.aborted) return errorResult(call, `${call.name} was not run, because its script had ended.`);
    const work = script ? () => abortable(signal, execute).catch(stopped) : execute;
    const mayBeCutOff = turn.chat.run.options.parent && !tool.idempotent;
    const result = await observedCall(turn, id, call, mayBeCutOff ? () => reportingCutOff(ready, id, work) : work);
    if (result.isError) updates.drop();
    return withoutKeys(turn, result);
  });
  children.takeFromJournal();
  return outcome;
}

/** A run with a `parent` may be stopped while the chat around it goes on, which must then know of the call in hand. */
async function reportingCutOff<T>(
  { turn, call, run, attempt }: ReadyCall,
  id: string,
  work: () => Promise<T>,
): Promise<T> {
  const report = () =>
    trackOutcome(turn, { id, toolCall: call, attempt, isReplayed: false }, { outcomeUnknown: "timedOut" });
  run.signal.addEventListener("abort", report);
  try {
    return await work();
  } finally {
    run.signal.removeEventListener("abort", report);
  }
}

/**
 * An agent answers in a nested chat and not inside `execute`, so that it can pause and counts against the budget.
 * `verdict` is what the `afterTool` hooks made of the answer, if they saw it in that chat.
 */
export async function runAgent(
  { turn, call, checked, script }: ReadyCall,
  configOf: (args: unknown) => ChatConfig,
): Promise<{ result: CallOutcome; verdict?: ToolMessage }> {
  const { chat, steps } = turn;
  const config = configOf((checked as CheckedArgs).args);
  const output = config.question?.output;
  const verdicts = new Map<string, ToolMessage>();
  const filters = [...agentResultFilters(turn, call, verdicts), ...filtersAround(turn).inner];
  const scope = {
    ...chat.inner(steps.child(), filters),
    code: { text: draftOf(config.message).content, hasRun: false },
  };
  const work = async (): Promise<CallOutcome> => {
    const { result, answer } = await chat.run.runChat(scope, config);
    if (answer?.text && output)
      return typedResult(call, answer.text, { output, isAccepted: result.stopReason === "terminated", script });
    if (answer?.text) return { toolCallId: call.id, name: call.name, content: answer.text };
    if (result.stopReason === "blocked") return withheldResult(call);
    return errorResult(call, `${call.name} gave no answer: its chat ended as "${result.stopReason}".`);
  };
  const isOver = steps.nextFinished !== undefined || isSettled(turn);
  const result = await (isOver ? work() : observedCall(turn, steps.id, call, work));
  return { result, verdict: verdicts.get(result.content) };
}

/** An agent's typed answer as bare JSON, whatever words or fence it came in. */
async function typedResult(
  call: ToolCall,
  answer: string,
  { output, isAccepted, script }: { output: Schema; isAccepted: boolean; script?: ScriptCallOptions },
): Promise<CallOutcome> {
  const read = await readOutput(output, answer, { isAccepted });
  if (read.problems)
    return errorResult(call, `${call.name} gave no answer of the right shape: ${read.problems.join("; ")}.`);
  const isJson = script !== undefined && typeof read.value !== "string";
  return { toolCallId: call.id, name: call.name, content: serialise(read.value, isJson), ...(isJson && { isJson }) };
}

/** Leaves the call in the journal and pauses. The tool's own worker writes the step, or holds its result for the hooks. */
export function runRemotely(ready: ReadyCall, step: Step<CallOutcome>, queue: string): Promise<CallOutcome> {
  const { turn, tool, call, run, checked, approvedArgs, script } = ready;
  const { chat, steps } = turn;
  return steps.step(step, async (id) => {
    const held = chat.run.heldResults.get(id) as CallOutcome | undefined;
    if (held) return withoutKeys(turn, held);
    if (!chat.run.host) {
      const fix = "Serve this chat with startWorker, or register the real tool in its place.";
      throw new Error(`"${tool.name}" runs on the task queue "${queue}", which only a cluster can reach. ${fix}`);
    }
    steps.checkCanPause(`"${tool.name}" runs on another worker`);
    const args = approvedArgs ?? checked?.input ?? {};
    const artifacts: { handle: string; artifact: unknown }[] = [];
    mapHandles(args, checkableOf(tool.parameters), (handle) =>
      artifacts.push({ handle: String(handle), artifact: chat.handles.artifacts.get(String(handle)) }),
    );
    await steps.dispatch(id, step, {
      queue,
      tool: tool.name,
      call: { ...call, args },
      idempotencyKey: run.idempotencyKey,
      isApproved: approvedArgs !== undefined,
      isHooked: step.hook && true,
      isFromScript: script && true,
      artifacts,
      attempt: ready.attempt(),
      state: run.state,
    });
    throw new Interrupt("paused");
  });
}

export function runFromOriginal({ turn, call, original }: ReadyCall, step: Step<CallOutcome>): Promise<CallOutcome> {
  return stepFromOriginal(turn, step, { toolCall: call, recorded: original }, (result) =>
    result ? { ...result, toolCallId: call.id } : errorResult(call, `${call.name} was not run, because ${NO_RECORD}.`),
  );
}

/** What a tool or code is given, and the updates to the state that it makes. */
export function toolRunOf(turn: Turn, toolCallId: string, idempotencyKey?: string): Pick<ReadyCall, "run" | "updates"> {
  const { chat, speaker, steps } = turn;
  const { signal, runId, chatId, emit, state } = chat.run;
  const updates = new StateUpdates(state);
  const run: ToolRun = {
    signal,
    idempotencyKey: idempotencyKey ?? `${runId}:${steps.id}`,
    toolCallId,
    chatId,
    context: chat.state.context,
    progress(data) {
      // No hook sees progress, so there is none where a hook would check the result.
      if (!checksResults(turn))
        emit("toolProgress", { id: steps.lastId, depth: chat.depth, agent: speaker.name, toolCallId, data });
    },
    get state() {
      return updates.value;
    },
    setState: (update) => updates.add(update),
  };
  return { run, updates };
}

export function stateStepOf({ chat: { run } }: Turn, updates: StateUpdates): Step<unknown>["state"] {
  return {
    restore: (change) => run.state.restore(change),
    commit() {
      try {
        return updates.commit();
      } catch (error) {
        // The chat fails, but not before it has recorded that the tool ran.
        run.failure ??= { error };
        return undefined;
      }
    },
  };
}

/** Tells the journal whether a call may run again, and what the model hears if it may not. */
export function effectOf(
  { idempotent }: Tool,
  call: ToolCall,
  attempt?: () => Attempt | undefined,
): Effect<ToolMessage> {
  return {
    idempotent,
    attempt: idempotent ? undefined : attempt,
    failed: (problem, flags) => ({ ...errorResult(call, `${call.name}: ${problem}.`), ...flags }),
  };
}

function observedCall(turn: Turn, id: string, call: ToolCall, work: () => Promise<CallOutcome>): Promise<CallOutcome> {
  return observed(turn, { id, kind: "tool", name: call.name, toolCallId: call.id }, work, ({ isError }) =>
    isError ? { error: "The tool failed.", errorType: "toolError" } : {},
  );
}

/** Whether a resumed chat already has the message with this call's result. */
export function isSettled({ chat, speaker, steps }: Turn): boolean {
  return chat.run.options.store !== undefined && steps.isSettledBy(chat.policy.address(speaker, chat).from);
}

export function withoutKeys(turn: Turn, result: CallOutcome): CallOutcome {
  return result.isError ? { ...result, content: withoutSecrets(turn.chat.run, result.content) } : result;
}
