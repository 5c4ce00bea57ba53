import { check } from "../schema/validate.ts";
import { errorResult, type ToolCall } from "../types/messages.ts";
import { type Tool, ToolOutput, type ToolResult, type ToolRun } from "../types/tool.ts";
import { abortable } from "../util/async.ts";
import { withoutUrlSecrets } from "../util/text.ts";
import { messageOf } from "../util/values.ts";
import { checkCall } from "./arguments.ts";
import { serialise } from "./output.ts";
import { newCallId } from "./read-call.ts";

class TimeoutError extends Error {}

/** The key under which a `ToolRun` leads back to its chat, for a run that has it as `parent`. A copy keeps it. */
export const CHILD_RUNS: unique symbol = Symbol("childRuns");

/** What a tool is given outside a chat. Unless the caller passes `setState`, updates last only for this call. */
export function standaloneRun(given: Partial<ToolRun>): ToolRun {
  let state: unknown = given.state ?? {};
  return {
    ...(CHILD_RUNS in given && { [CHILD_RUNS]: given[CHILD_RUNS] }),
    signal: given.signal ?? new AbortController().signal,
    idempotencyKey: given.idempotencyKey ?? crypto.randomUUID(),
    toolCallId: given.toolCallId ?? newCallId(),
    chatId: given.chatId,
    context: given.context,
    progress: given.progress ?? (() => {}),
    get state() {
      return state;
    },
    setState(update) {
      given.setState?.(update);
      state = update(structuredClone(state));
    },
  };
}

/** A copy of `run` with other fields, whose `state` still follows its updates. */
export function extendRun<More extends object>(run: ToolRun, more: More): ToolRun & More {
  return {
    ...run,
    ...more,
    get state() {
      return run.state;
    },
  };
}

/** Runs the tool within its time limit and checks what it returns. */
export async function runTool(tool: Tool, args: unknown, run: ToolRun): Promise<ToolOutput> {
  const value = await (tool.timeoutMs === undefined ? execute(tool, args, run) : executeWithin(tool, args, run));
  const output = new ToolOutput(value, {});
  const problems = tool.returns && (await check(tool.returns, output.content)).problems;
  if (problems)
    throw new Error(`${tool.name} ran, but its result breaks its own "returns" schema: ${problems.join("; ")}.`);
  return output;
}

async function execute(tool: Tool, args: unknown, run: ToolRun): Promise<unknown> {
  const returned = await tool.execute(args, run);
  if (Object.prototype.toString.call(returned) !== "[object AsyncGenerator]") return returned;
  const generator = returned as AsyncGenerator;
  let last: unknown;
  try {
    while (true) {
      const { value, done } = await generator.next();
      if (done) return value === undefined ? last : value;
      run.signal.throwIfAborted();
      run.progress(value instanceof ToolOutput ? value.content : value);
      last = value;
    }
  } finally {
    await generator.return(undefined);
  }
}

async function executeWithin(tool: Tool, args: unknown, run: ToolRun): Promise<unknown> {
  const limit = new AbortController();
  const timer = setTimeout(() => {
    const advice = "It may have had an effect. Ask for less, or try another way.";
    limit.abort(new TimeoutError(`${tool.name} timed out after ${tool.timeoutMs} ms. ${advice}`));
  }, tool.timeoutMs);
  const passOn = () => limit.abort(run.signal.reason);
  run.signal.addEventListener("abort", passOn);
  try {
    return await abortable(limit.signal, () => execute(tool, args, extendRun(run, { signal: limit.signal })));
  } finally {
    clearTimeout(timer);
    run.signal.removeEventListener("abort", passOn);
  }
}

/** Runs a checked call. Every failure but an abort becomes a result that the model can read. */
export async function resultOf(
  tool: Tool,
  call: ToolCall,
  args: unknown,
  run: ToolRun,
  { marksJson = false }: { marksJson?: boolean } = {},
): Promise<ToolResult> {
  let output: ToolOutput;
  try {
    output = await runTool(tool, args, run);
  } catch (error) {
    run.signal.throwIfAborted();
    const result = errorResult(call, withoutUrlSecrets(messageOf(error)));
    return error instanceof TimeoutError && !tool.idempotent ? { ...result, outcomeUnknown: "timedOut" } : result;
  }
  try {
    const isJson = marksJson && typeof output.content !== "string";
    const content = serialise(output.content, isJson);
    return { toolCallId: call.id, name: call.name, content, ...output.extras, ...(isJson && { isJson }) };
  } catch (error) {
    const cause = messageOf(error).split("\n")[0];
    return errorResult(
      call,
      `${call.name} ran, but its result cannot be serialised as JSON: ${cause}. Try other arguments or another way.`,
    );
  }
}

export async function needsApproval(tool: Tool, args: unknown, run: ToolRun): Promise<boolean> {
  return Boolean(typeof tool.needsApproval === "function" ? await tool.needsApproval(args, run) : tool.needsApproval);
}

/**
 * Answers a call where there is no chat, and so no person to ask: on a remote tool's worker, or in an executor that is
 * used by itself. `unapproved` is why a call that needs approval is refused. Without it, the approval has been given.
 */
export async function runUnattended(
  tool: Tool,
  call: ToolCall,
  run: ToolRun,
  options: { unapproved?: string; artifacts?: ReadonlyMap<string, unknown>; marksJson?: boolean },
): Promise<ToolResult> {
  let args: unknown;
  try {
    ({ args } = await checkCall(tool, call, options.artifacts ?? new Map()));
    if (options.unapproved && (await needsApproval(tool, args, run)))
      throw new Error(`${call.name} was not run, because it needs a person's approval and ${options.unapproved}`);
  } catch (error) {
    run.signal.throwIfAborted();
    return errorResult(call, withoutUrlSecrets(messageOf(error)));
  }
  run.signal.throwIfAborted();
  return resultOf(tool, call, args, run, options);
}
