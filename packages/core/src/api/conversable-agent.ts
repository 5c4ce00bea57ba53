import { HOOK_NAMES } from "../runtime/hooks.ts";
import { warn } from "../runtime/observe.ts";
import { defineTool, toolboxOf } from "../tools/definition.ts";
import type {
  Agent,
  AgentDefinition,
  AgentOptions,
  ChatConfig,
  NestedConfig,
  NestedMessage,
  OuterChat,
  ReplyFunction,
} from "../types/agent.ts";
import type { Hook, HookName } from "../types/hooks.ts";
import type { Input, Message } from "../types/messages.ts";
import type { ToolDefinition } from "../types/model.ts";
import type { ChatOptions, RunOptions } from "../types/options.ts";
import type { ChatResult } from "../types/result.ts";
import type { Infer, JsonSchema, Schema } from "../types/schema.ts";
import type { ContextOf, NeedsContext, Tool } from "../types/tool.ts";
import { anything, callback, checkOptions, oneOf, wholeNumber } from "../util/options.ts";
import { type Callback, type MaybePromise, preview } from "../util/values.ts";
import { type AgentTool, type AgentToolOptions, agentTool } from "./agent-tool.ts";
import type { Chat } from "./chat.ts";
import { chatConfigOf, define, definitionOf } from "./definitions.ts";
import {
  CHAT_RULES,
  checkAgentOptions,
  checkChats,
  checkRunOptions,
  input,
  messages,
  NESTED_RULES,
  type WithContext,
} from "./option-rules.ts";
import { openChat, startRun } from "./start-run.ts";
import { openThread, type Thread, type ThreadOptions } from "./thread.ts";

export type Trigger = ConversableAgent | readonly ConversableAgent[] | ((sender: ConversableAgent) => boolean);

/** One chat in the list that `initiateChats` runs. */
export type SequencedChat = ChatOptions & {
  /** Sends the opening message. */
  sender: ConversableAgent;
  recipient: ConversableAgent;
  /** Indexes of earlier chats whose summaries are not carried over. */
  skipSummaries?: readonly number[];
  /** Indexes of the earlier chats that it waits for and carries over. By default all of them, and `[]` starts at once. */
  after?: readonly number[];
};

/** One chat in the list that `registerNestedChats` takes. */
export type NestedChat = Omit<SequencedChat, "sender" | "message"> & {
  /** By default, the agent that owns the nested chat. */
  sender?: ConversableAgent;
  /** By default, the message just received. */
  message?: NestedMessage<ConversableAgent>;
};

/** A run's options, in which `context` is required if the agents need one. */
export type RunOptionsFor<Context> = RunOptions<Context> & WithContext<Context>;

/** An options argument that may be left out, unless it has to carry a context. */
export type OptionsArgument<Context, More = unknown> = undefined extends Context
  ? [options?: NoInfer<RunOptions<Context>> & More]
  : [options: NoInfer<RunOptionsFor<Context>> & More];

type History = { history?: readonly Message[] };
type OutputOptions<Output> = {
  /** The shape of the answer. */
  output: Output;
  /** How often a wrong answer is sent back with its faults. 2 by default. */
  outputRetries?: number;
};
type AlwaysFinishes = { budget?: undefined; store?: undefined; parent?: undefined };

/**
 * An agent is a definition. Chats hold all the state, so one agent can be in any number of them at once.
 * The context that it must be run with is inferred from its tools and system message, or given as `Context`.
 *
 * @example
 * const agent = new ConversableAgent({ name: "Butler", model: modelFromEnv(), tools: [clock] });
 * const { summary } = await agent.run("What time is it?");
 */
export class ConversableAgent<Context = unknown, Parts extends NeedsContext = NeedsContext> {
  declare readonly "~context"?: { type: Context & ContextOf<Parts> };
  readonly name: string;
  readonly description: string;
  readonly #self: AgentDefinition;

  constructor(options: AgentOptions<Context, Parts & Tool>) {
    checkAgentOptions(options);
    this.#self = define(this, options);
    this.name = options.name;
    this.description = this.#self.description;
    if (options.tools || options.memory) {
      this.#needModel();
      this.#self.privateTools = toolboxOf([...(options.tools ?? []), ...(options.memory?.tools ?? [])]);
    }
  }

  /** The tools that this agent's model may suggest, as Chat Completions takes them. */
  get llmTools(): { type: "function"; function: { name: string; description: string; parameters: JsonSchema } }[] {
    return [...this.#self.llmTools, ...(this.#self.privateTools?.definitions ?? [])].map(
      ({ name, description, parameters }) => {
        return { type: "function", function: { name, description, parameters: structuredClone(parameters) } };
      },
    );
  }

  /** Lets this agent's model suggest the tool. A name that is taken is replaced, with a warning. */
  registerForLlm(tool: Tool, as?: { name?: string; description?: string }): this {
    const definition: ToolDefinition = defineTool(tool, as);
    const { name } = definition;
    this.#needTurns("tools");
    this.#needModel();
    if (this.#self.privateTools?.tools.has(name)) {
      throw new TypeError(
        `${this.name} already has "${name}" in its "tools" option. Register this one under another name.`,
      );
    }
    const others = this.#self.llmTools.filter((offered) => offered.name !== name);
    if (others.length < this.#self.llmTools.length)
      warn(`The tool "${name}" that ${this.name} may suggest was replaced.`);
    this.#self.llmTools = [...others, definition];
    return this;
  }

  /** Lets this agent execute the tool. A name that is taken is replaced, with a warning. */
  registerForExecution(tool: Tool, as?: { name?: string }): this {
    const { name } = defineTool(tool, as);
    this.#needTurns("tools");
    if ((this.#self.executableTools.get(name) ?? tool) !== tool)
      warn(`The tool "${name}" that ${this.name} may execute was replaced.`);
    this.#self.executableTools.set(name, tool);
    return this;
  }

  /**
   * Answers a matching sender by running these chats as a sequence. The last one's summary is the reply. A function
   * computes the list from the message, and if that is empty the agent replies as it otherwise would.
   */
  registerNestedChats(
    chats: readonly NestedChat[] | Callback<[outer: OuterChat<ConversableAgent>], MaybePromise<readonly NestedChat[]>>,
    options: { trigger: Trigger },
  ): this {
    checkOptions("registerNestedChats()", options, { trigger: anything }, ["trigger"]);
    if (typeof chats !== "function" && !(Array.isArray(chats) && chats.length > 0))
      throw new TypeError("registerNestedChats() takes an array of one or more chats, or a function that gives them.");
    const configs =
      typeof chats === "function"
        ? async (outer: OuterChat) => nestedConfigsOf(this, await chats(outer as OuterChat<ConversableAgent>))
        : nestedConfigsOf(this, chats);
    this.#needTurns("nested chats");
    this.#self.nestedChats.unshift({ isTriggeredBy: matcherOf(options.trigger), chats: configs });
    return this;
  }

  /** Adds a reply that is tried before all others, the latest first. */
  registerReply(reply: ReplyFunction<ConversableAgent>, options: { trigger?: Trigger } = {}): this {
    checkOptions("registerReply()", { reply, ...options }, { reply: callback, trigger: anything }, ["reply"]);
    this.#needTurns("a custom reply");
    this.#self.replies.unshift({ isTriggeredBy: matcherOf(options.trigger ?? (() => true)), reply });
    return this;
  }

  /** Adds a hook that may rewrite or block what its model is shown, what it sends, or a call that it runs or its result. */
  registerHook<Name extends HookName>(name: Name, hook: Hook<Name, Context & ContextOf<Parts>>): this {
    checkOptions("registerHook()", { name, hook }, { name: oneOf(...HOOK_NAMES), hook: callback }, ["name", "hook"]);
    if (name.endsWith("Tool")) this.#needTurns(`${name} hooks`);
    (this.#self.hooks[name] as Hook<Name>[]).push(hook as Hook<Name>);
    return this;
  }

  /**
   * Opens a chat with `recipient`. The two take turns until a stop condition holds or a limit is reached.
   *
   * @example
   * const { messages } = await user.initiateChat(assistant, { message: "What is 6 times 7?", maxTurns: 3 });
   */
  initiateChat<Needs = unknown, RecipientNeeds = unknown, State = unknown>(
    this: NeedsContext<Needs>,
    recipient: ConversableAgent & NeedsContext<RecipientNeeds>,
    options: ChatOptions & NoInfer<RunOptionsFor<Needs & RecipientNeeds>> & { state?: State },
  ): Chat<ChatResult<State>>;
  initiateChat(recipient: ConversableAgent, options: ChatOptions & RunOptions): Chat<ChatResult> {
    checkRunOptions("initiateChat()", options, CHAT_RULES, ["message"]);
    return startRun(openChat({ call: "initiateChat", configs: [chatConfigOf(this, recipient, options)] }), options);
  }

  /**
   * One question and one answer, which is in `summary` and, with a schema, typed and checked in `output`. It rejects if
   * there is no answer, unless the run is paused, out of budget or blocked.
   *
   * @example
   * const { output } = await agent.run("Norway's capital?", { output: Type.Object({ city: Type.String() }) });
   */
  run<const Output extends Schema, Needs = unknown>(
    this: NeedsContext<Needs>,
    message: Input,
    options: NoInfer<RunOptionsFor<Needs>> & History & OutputOptions<Output> & AlwaysFinishes,
  ): Chat<ChatResult & { output: Infer<Output> }>;
  /** A run that may pause or spend its budget has `output` only if it ended as `terminated`. */
  run<const Output extends Schema, Needs = unknown>(
    this: NeedsContext<Needs>,
    message: Input,
    options: NoInfer<RunOptionsFor<Needs>> & History & OutputOptions<Output>,
  ): Chat<ChatResult & { output?: Infer<Output> }>;
  run<Needs = unknown, State = unknown>(
    this: NeedsContext<Needs>,
    message: Input,
    ...options: OptionsArgument<Needs, History & { state?: State }>
  ): Chat<ChatResult<State>>;
  run(message: Input, options: RunOptions & History & Partial<OutputOptions<Schema>> = {}): Chat<ChatResult> {
    checkOptions("run()", { message }, { message: input }, ["message"]);
    checkRunOptions("run()", options, { history: messages, output: anything, outputRetries: wholeNumber(0) });
    const config = questionConfigOf(this, { ...options, message });
    return startRun(openChat({ call: "run", configs: [config] }), { ...options, silent: options.silent ?? true });
  }

  /**
   * A conversation that a person continues, for as long as its store keeps it. Nothing is read or written until it is used.
   *
   * @example
   * const thread = support.thread({ store: fileStore("chats"), chatId: "ada" });
   * const { summary } = await thread.send("Where is my order?");
   */
  thread<State = unknown, Needs = unknown>(
    this: NeedsContext<Needs>,
    options?: ThreadOptions<State>,
  ): Thread<Needs, State>;
  thread(options: ThreadOptions = {}): Thread {
    return openThread(options, ({ message, output, outputRetries }) =>
      questionConfigOf(this, { message, output, outputRetries }),
    );
  }

  /**
   * This agent as a tool. It takes a message and gives the answer as text, unless `parameters` and `output` type them.
   * In a chat, it runs as a nested chat.
   *
   * @example
   * const manager = new ConversableAgent({ name: "Manager", model, tools: [lawyer.asTool()] });
   */
  asTool<const Parameters extends Schema | undefined = undefined, const Output extends Schema | undefined = undefined>(
    options: AgentToolOptions<Parameters, Output> = {},
  ): AgentTool<Parameters, Output, Context & ContextOf<Parts>> {
    const made = agentTool(this, options, (message) => questionConfigOf(this, { ...options, message }));
    return made as AgentTool<Parameters, Output, Context & ContextOf<Parts>>;
  }

  #needTurns(what: string): void {
    if (!this.#self.group) return;
    throw new TypeError(
      `${this.name} manages a group and never takes a turn, so it cannot have ${what}. Register that on a member.`,
    );
  }

  #needModel(): void {
    if (this.#self.model) return;
    throw new TypeError(
      `${this.name} has no model, so it cannot suggest tools. Give it a model, or use registerForExecution to let it run them.`,
    );
  }
}

function nestedConfigsOf(owner: ConversableAgent, chats: readonly NestedChat[]): NestedConfig[] {
  const list = `${owner.name}'s inner chats`;
  if (!Array.isArray(chats)) throw new TypeError(`The function for ${list} must give an array, not ${preview(chats)}.`);
  checkChats(chats, list, NESTED_RULES, ["recipient"]);
  return chats.map(({ sender = owner, recipient, message, ...rest }: NestedChat) => {
    return { ...chatConfigOf(sender, recipient, { ...rest, message: "" }), message };
  });
}

function matcherOf(trigger: Trigger): (sender: Agent) => boolean {
  if (typeof trigger === "function") return (sender) => trigger(sender as ConversableAgent);
  const senders = [trigger].flat().map((sender) => definitionOf(sender, "A trigger").agent);
  return (sender) => senders.includes(sender);
}

/** A question to `agent`, from a stand-in for the caller. */
export function questionConfigOf(agent: Agent, options: ChatOptions & Partial<OutputOptions<Schema>>): ChatConfig {
  const { name, group } = definitionOf(agent, "The agent");
  const taken = [name, ...(group?.members.map((member) => member.name) ?? [])];
  let asker = "user";
  while (taken.includes(asker)) asker = `outer_${asker}`;
  const { output, outputRetries = 2 } = options;
  if (output && group)
    throw new TypeError(`A group cannot give a typed answer. Pass ${name}'s summary to an agent that can.`);
  return {
    ...chatConfigOf(new ConversableAgent({ name: asker }), agent, options),
    question: { output, outputRetries },
  };
}

/**
 * Offers a tool to the caller's model, and lets the executor run it.
 *
 * @example
 * registerFunction(multiply, { caller: assistant, executor: user });
 */
export function registerFunction(
  tool: Tool,
  options: { caller: ConversableAgent; executor: ConversableAgent; name?: string; description?: string },
): void {
  checkOptions(
    "registerFunction()",
    options,
    { caller: anything, executor: anything, name: anything, description: anything },
    ["caller", "executor"],
  );
  const { name, description } = options;
  definitionOf(options.caller, 'The "caller"');
  definitionOf(options.executor, 'The "executor"');
  options.caller.registerForLlm(tool, { name, description });
  options.executor.registerForExecution(tool, { name });
}
