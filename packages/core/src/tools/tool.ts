import type { ChatConfig } from "../types/agent.ts";
import { errorResult, type ToolCall, type ToolMessage } from "../types/messages.ts";
import type { Infer, Schema } from "../types/schema.ts";
import type { Enabled, NeedsApproval, Tool, ToolReturn, ToolRun, Unchecked } from "../types/tool.ts";
import { anything, callback, checkOptions, either, flag, milliseconds } from "../util/options.ts";
import { isRecord, messageOf } from "../util/values.ts";
import { checkCall, checkOwnArgs } from "./arguments.ts";
import { defineTool, describeTool } from "./definition.ts";
import { resultOf, runTool, standaloneRun } from "./run.ts";

const NO_PARAMETERS: Schema = { type: "object", properties: {} };

/** A tool as a class: set the fields and write `execute`. */
export abstract class BaseTool<Args = unknown, Result = unknown, Context = unknown>
  implements Tool<Args, Result, Args, Context>
{
  declare readonly "~context"?: { type: Context };
  abstract readonly name: string;
  abstract readonly description: string;
  declare readonly parameters: Schema;
  declare readonly returns?: Schema;
  declare readonly needsApproval?: NeedsApproval<Args, Context>;
  declare readonly enabled?: Enabled<Context>;
  declare readonly idempotent?: boolean;
  declare readonly timeoutMs?: number;

  abstract execute(args: Args, run: ToolRun<Context>): ToolReturn<Result>;

  invoke(call: ToolCall, run?: Partial<ToolRun>): Promise<ToolMessage>;
  invoke(args?: Args, run?: Partial<ToolRun>): Promise<Result>;
  invoke<Given extends object>(args: Unchecked<Given>, run?: Partial<ToolRun>): Promise<Result>;
  async invoke(input: unknown = {}, given: Partial<ToolRun> = {}): Promise<unknown> {
    const tool = this as Tool;
    const run = standaloneRun(isCall(input) ? { ...given, toolCallId: input.id } : given);
    run.signal.throwIfAborted();
    if (!isCall(input)) return (await runTool(tool, await checkOwnArgs(tool, input), run)).content;
    if (input.name !== this.name)
      return errorResult(input, `there is no tool named "${input.name}". Call "${this.name}".`);
    return checkCall(tool, input, new Map()).then(
      ({ args }) => resultOf(tool, input, args, run),
      (error) => errorResult(input, messageOf(error)),
    );
  }

  map(calls: readonly ToolCall[] | undefined = []): Promise<ToolMessage[]> {
    return Promise.all(calls.map((call) => this.invoke({ ...call, type: "tool_call" })));
  }

  toString(): string {
    return describeTool(defineTool(this as Tool));
  }
}

// On the prototype, so that a subclass may give `parameters` as a field or as a getter.
Object.defineProperty(BaseTool.prototype, "parameters", { value: NO_PARAMETERS, writable: true });

function isCall(input: unknown): input is ToolCall {
  return isRecord(input) && input.type === "tool_call" && typeof input.id === "string" && isRecord(input.args);
}

export type ArgsOf<Parameters> = [Parameters] extends [undefined]
  ? Record<string, never>
  : unknown extends Infer<Parameters>
    ? Record<string, unknown>
    : Infer<Parameters>;

export type InputOf<Parameters> = Parameters extends {
  readonly "~standard": { readonly types?: { readonly input: infer Input } };
}
  ? Input
  : ArgsOf<Parameters>;

export type ToolSpec<Parameters, Returns, Result, Context = unknown, State = unknown> = {
  /** What the model calls it by. */
  name: string;
  /** Tells the model what it does, and when to use it. */
  description: string;
  /** The schema of its arguments, which are checked before it runs. Without one it takes none. */
  parameters?: Parameters;
  /** Checked against what `execute` returns. */
  returns?: Returns;
  /** Does the work. The model reads what it returns, or the message of what it throws. */
  execute(args: ArgsOf<Parameters>, run: ToolRun<Context, State>): ToolReturn<Result>;
  /** Whether a chat asks a person before a run. A function decides for each call. */
  needsApproval?: NeedsApproval<ArgsOf<Parameters>, Context, State>;
  /** While this gives false, the tool is neither offered nor run. */
  enabled?: Enabled<Context, State>;
  /** Whether it may run again when a crash leaves its outcome unknown. */
  idempotent?: boolean;
  /** The time limit for one call. There is none by default. */
  timeoutMs?: number;
};

const SPEC_RULES = {
  name: anything,
  description: anything,
  parameters: anything,
  returns: anything,
  execute: callback,
  needsApproval: either(flag, callback),
  enabled: callback,
  deferred: flag,
  idempotent: flag,
  timeoutMs: milliseconds(1),
};

/**
 * Makes a tool. `execute` infers its arguments from `parameters`.
 *
 * @example
 * const double = tool({
 *   name: "double",
 *   description: "Double a number.",
 *   parameters: Type.Object({ n: Type.Number() }),
 *   execute: ({ n }) => 2 * n,
 * });
 */
export function tool<
  const Parameters extends Schema | undefined = undefined,
  const Returns extends Schema | undefined = undefined,
  Result extends Infer<Returns> = Infer<Returns>,
  Context = unknown,
  State = unknown,
>(
  spec: ToolSpec<Parameters, Returns, Result, Context, State>,
): Tool<ArgsOf<Parameters>, Result, InputOf<Parameters>, Context> {
  checkOptions("tool()", spec, SPEC_RULES, ["name", "description", "execute"]);
  const made = Object.assign(Object.create(BaseTool.prototype), spec, { parameters: spec.parameters ?? NO_PARAMETERS });
  defineTool(made);
  return made;
}

/** A copy of a tool that is neither offered nor run until a search has found it. */
export function deferTool(original: Tool): Tool {
  defineTool(original);
  const { name, description, parameters, returns, needsApproval, enabled, idempotent, timeoutMs } = original;
  const copy: Tool = Object.assign(Object.create(BaseTool.prototype), {
    ...{ name, description, parameters, returns, idempotent, timeoutMs },
    needsApproval: typeof needsApproval === "function" ? needsApproval.bind(original) : needsApproval,
    enabled: enabled?.bind(original),
    execute: original.execute.bind(original),
    deferred: true,
  });
  setTarget(copy, targetOf(original));
  return copy;
}

/** Where a chat takes a call in place of calling `execute`: to an agent's nested chat, or to the workers of a queue. */
export type ToolTarget = {
  chat?(args: unknown): ChatConfig;
  queue?: string;
  /** Set for a built-in tool that only steers the chat, such as a handoff. It runs even in a rerun. */
  isPure?: true;
};

/** The target sits on `execute`, so that `tool({ ...original })` keeps it and a copy with another `execute` does not. */
export function setTarget({ execute }: Pick<Tool, "execute">, target: ToolTarget): void {
  Object.assign(execute, { target });
}

export function targetOf({ execute }: Tool): ToolTarget {
  return (execute as { target?: ToolTarget }).target ?? {};
}
