import type { Callback, MaybePromise } from "../util/values.ts";
import type { ToolCall, ToolMessage } from "./messages.ts";
import type { ToolDefinition } from "./model.ts";
import type { Schema } from "./schema.ts";

/** What a tool knows about the run that it is part of. Annotate it as `ToolRun<YourContext, YourState>` to type those. */
export type ToolRun<Context = unknown, State = unknown> = {
  /** Aborts when the chat does, or at the tool's `timeoutMs`. */
  signal: AbortSignal;
  /** The same on every attempt at this call, and different for any other call. */
  idempotencyKey: string;
  /** The id of the model's call. */
  toolCallId: string;
  /** The id of the chat. It is missing outside one. */
  chatId?: string;
  /** The `context` that your program gave to the run. */
  context: Context;
  /** Fires the chat's `toolProgress` event. No model sees the data, and it is not stored. */
  progress(data: unknown): void;
  /** The run's state, with this call's updates so far. */
  readonly state: State;
  /** Changes the state if this call succeeds. `update` may be called more than once, so it must do nothing else. */
  setState(update: (state: State) => State): void;
};

type Extras = Pick<ToolMessage, "artifact" | "attachments" | "foundTools">;

/** What `execute` returns when there is more to a result than the model's text. */
export class ToolOutput<Content = unknown> {
  readonly content: Content;
  // Private, so that no plain object with a `content` field has this type.
  readonly #extras: Extras;

  constructor(content: Content | ToolOutput<Content>, extras: Extras) {
    const inner = content instanceof ToolOutput ? content : undefined;
    this.content = inner ? inner.content : (content as Content);
    this.#extras = { ...inner?.extras, ...extras };
  }

  get extras(): Extras {
    return this.#extras;
  }
}

/** An async generator's yields are progress, and its last value is the result. */
export type ToolReturn<Result> = AsyncIterable<Result | ToolOutput<Result>> | MaybePromise<Result | ToolOutput<Result>>;

/** Says whether a tool is offered and may run, as things stand. */
export type Enabled<Context = unknown, State = unknown> = Callback<[chat: { state: State; context: Context }], boolean>;

export type NeedsApproval<Args, Context = unknown, State = unknown> =
  boolean | Callback<[args: Args, run: ToolRun<Context, State>], MaybePromise<boolean>>;

/** Tells the compiler which context a tool or an agent must be run with. No value has the property. */
export type NeedsContext<Context = unknown> = { readonly "~context"?: { type: Context } };

/** The context that satisfies every member of a union of tools or agents. */
export type ContextOf<Needs> = (
  Needs extends NeedsContext<infer Context>
    ? (context: Context) => void
    : never
) extends (context: infer All) => void
  ? All
  : unknown;

/** A type such as `Record<string, unknown>`. An object with known keys is not one, so a typo still fails to compile. */
export type Unchecked<Given> = string extends keyof Given ? Given : never;

/**
 * A function that a model may call, as `tool()` makes it. `Input` is what a caller writes, before a schema's defaults
 * and transforms make it `Args`.
 */
export interface Tool<Args = unknown, Result = unknown, Input = Args, Context = unknown> extends NeedsContext<Context> {
  /** What the model calls it by. */
  readonly name: string;
  /** Tells the model what it does, and when to use it. */
  readonly description: string;
  /** The schema of its arguments. */
  readonly parameters: Schema;
  /** A schema that each result is checked against. */
  readonly returns?: Schema;
  /** Whether a chat asks a person before each run. */
  readonly needsApproval?: NeedsApproval<Args, Context>;
  /** While this returns false, the tool is neither offered nor run. */
  readonly enabled?: Enabled<Context>;
  /** Set by `toolSearch`: the tool is neither offered nor run until a search has found it. */
  readonly deferred?: boolean;
  /** Whether it may run again when a crash leaves its outcome unknown. */
  readonly idempotent?: boolean;
  /** The time limit for one call. There is none by default. */
  readonly timeoutMs?: number;
  /** The function itself, with no checks. To call a tool yourself, use `invoke`. */
  execute(args: Args, run: ToolRun<Context>): ToolReturn<Result>;
  /** Answers a model's call. A failure is a message with `isError`. */
  invoke(call: ToolCall, run?: Partial<ToolRun>): Promise<ToolMessage>;
  /** Gives the raw value, without any artifact. A failure throws. */
  invoke(args?: Input, run?: Partial<ToolRun>): Promise<Result>;
  /** The same for arguments that the compiler knows nothing of, such as a call's. They are checked when it runs. */
  invoke<Given extends object>(args: Unchecked<Given>, run?: Partial<ToolRun>): Promise<Result>;
  /** Answers several of a model's calls, in their order. */
  map(calls: readonly ToolCall[] | undefined): Promise<ToolMessage[]>;
  /** One line with its name, description and arguments. */
  toString(): string;
}

/** Tools by name, and what a model is told about them. */
export type Toolbox = { definitions: readonly ToolDefinition[]; tools: ReadonlyMap<string, Tool> };

/** `isJson` is set only for a script's call, and says that `content` is a value to parse rather than text. */
export type ToolResult = ToolMessage & { isJson?: true };

/** A fenced block. `language` is the first word after the fence in lower case, or empty. */
export type CodeBlock = { language: string; code: string };

/** The outcome of running a message's code. The exit code 0 means success. */
export type CodeResult = {
  exitCode: number;
  /** What the code printed, which the model reads. */
  output: string;
  /** What the code made, for the caller. No model sees it. */
  artifact?: unknown;
};

/** What an executor knows about the run that it is part of. */
export type CodeRun = ToolRun & {
  /**
   * Calls one of the executor's `tools` as a model's call would be: validated, hooked, approved and recorded. A failure
   * is a result with `isError`. If the chat has to pause, this never settles and `signal` aborts. On the resume the
   * same code is executed again, and calls that had finished get their recorded results.
   */
  callTool(name: string, args: Record<string, unknown>, options?: ScriptCallOptions): Promise<ToolResult>;
};

export type ScriptCallOptions = {
  /** Stops the call, as when the code has ended without waiting for it. */
  signal?: AbortSignal;
  /** Told when a person is asked, so that the wait need not count against the code's time limit. */
  onQuestion?(answered: Promise<unknown>): void;
};

/** Runs the code that a model writes. `conversable/executors` has two, and you can write your own. */
export interface CodeExecutor {
  /** The labels of data that it takes, such as "json". Other blocks of data are passed over. */
  readonly dataLanguages?: readonly string[];
  /** The tools that its code may call, through `run.callTool`. */
  readonly tools?: readonly Tool[];
  /** Added to the system message of the models that write for this executor. */
  readonly description?: string;
  /** Whether a person must approve each run. */
  readonly needsApproval?: boolean;
  /**
   * Runs the blocks in order and stops at the first that fails. A fault in the code is an exit code.
   * A rejection means that the executor itself is unusable, and fails the chat.
   */
  execute(blocks: CodeBlock[], run: CodeRun): Promise<CodeResult>;
}
