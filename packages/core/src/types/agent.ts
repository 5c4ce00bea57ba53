import type { Callback, ListOf, MaybePromise } from "../util/values.ts";
import type { AgentHooks } from "./hooks.ts";
import type { Input, Message } from "./messages.ts";
import type { Model, ToolDefinition } from "./model.ts";
import type { ChatOptions, ContextWindow } from "./options.ts";
import type { Answer, Question } from "./question.ts";
import type { ChatState } from "./result.ts";
import type { Schema } from "./schema.ts";
import type { CodeExecutor, Tool, Toolbox } from "./tool.ts";

/** The object that a user holds. The runtime only hands it back to the user's functions, so it needs no more of it. */
export interface Agent {
  readonly name: string;
  readonly description: string;
}

/** Says whether `message` ends the chat. */
export type StopCondition = Callback<[message: Message, chat: ChatState], boolean>;

/** What `ConversableAgent` and its subclasses take. */
export type AgentOptions<Context = unknown, Tools extends Tool = Tool> = {
  /** Any text that no other agent of the chat has. */
  name: string;
  /** Tells a group's manager, or an agent that has this one as a tool, what it is for. */
  description?: string;
  /** Writes its replies. An agent with none can still run tools and code, or stand for a person. */
  model?: Model;
  /**
   * The model's instructions. `{tools_description}` in them becomes one line for each tool. A stored chat records the
   * text that an async function gives.
   */
  systemMessage?: string | Callback<[context: Context, chat: ChatState], MaybePromise<string>>;
  /** When a person is asked before the agent replies. "NEVER" by default. */
  humanInputMode?: "NEVER" | "TERMINATE" | "ALWAYS";
  /**
   * Answers the agent's questions for a person. Without it, a stored chat pauses and any other asks at the terminal.
   */
  humanInput?: Callback<[question: Question, chat: ChatState], MaybePromise<Answer>>;
  /** Tested on each message that the agent receives. By default, the text is TERMINATE and nothing else. */
  isTerminationMsg?: StopCondition;
  /** How many replies it may send before a person types, and how many rounds of private calls. 100 by default. */
  maxConsecutiveAutoReply?: number;
  /** What the agent sends when it has nothing else. Empty by default. */
  defaultAutoReply?: string;
  /** Runs the code blocks that a model writes. Without one, the agent runs no code. */
  codeExecutor?: CodeExecutor;
  /** Tools that the agent calls and runs by itself. Its partner sees only the reply that follows. */
  tools?: ListOf<Tools>;
  /** Limits how much of a long chat its model is shown. By default it sees all of it. */
  contextWindow?: ContextWindow;
  /** What it remembers from one chat to the next. `memory()` in `conversable/search` makes one. */
  memory?: Memory;
};

/** What an agent remembers from one chat to the next. `memory()` in `conversable/search` makes one. */
export interface Memory {
  /** The tools with which the model saves, corrects and forgets them. They join the agent's own. */
  readonly tools: readonly Tool[];
  /** Throws if the run's context does not say whose memories to use. */
  check(context: unknown): void;
  /** The memories that fit a message, as the model should read them. */
  recall(message: Message, chat: { context: unknown; signal: AbortSignal }): Promise<string[]>;
}

/** Returns the reply, nothing to let the agent reply as usual, or null to end the chat. */
export type ReplyFunction<Sender = Agent> = Callback<
  [message: Message, chat: ChatState & { readonly sender: Sender; readonly signal: AbortSignal }],
  MaybePromise<Input | null | undefined>
>;

/** The chat around some inner chats, as it is given to a function that computes their list or a message. */
export type OuterChat<Sender = Agent> = {
  /** The agent that sent `message`. */
  sender: Sender;
  /** The message to answer. */
  message: Message;
  /** The outer chat so far, which ends with `message`. */
  messages: Message[];
  /** The `context` that your program gave to the run. */
  context: unknown;
  /** The run's state. */
  state: unknown;
};

export type NestedMessage<Sender = Agent> = Input | Callback<[outer: OuterChat<Sender>], string>;

export type NestedConfig = Omit<ChatConfig, "message"> & { message?: NestedMessage };

type Defaulted = "humanInputMode" | "isTerminationMsg" | "maxConsecutiveAutoReply" | "defaultAutoReply" | "description";

type Triggered = { isTriggeredBy(sender: Agent): boolean };

/** Everything that chats read about an agent. It holds no state of any chat. */
export type AgentDefinition = Omit<AgentOptions, Defaulted | "tools"> &
  Required<Pick<AgentOptions, Defaulted>> & {
    agent: Agent;
    /** Whether its author chose `maxConsecutiveAutoReply`. */
    hasOwnLimit: boolean;
    /** Likewise for `isTerminationMsg`. */
    hasOwnStop: boolean;
    /** What its model may suggest. Replaced, never changed, so that adapters can cache by it. */
    llmTools: readonly ToolDefinition[];
    executableTools: Map<string, Tool>;
    /** What it both suggests and executes, in a monologue. */
    privateTools?: Toolbox;
    replies: (Triggered & { reply: ReplyFunction })[];
    nestedChats: (Triggered & { chats: NestedConfig[] | ((outer: OuterChat) => Promise<NestedConfig[]>) })[];
    hooks: AgentHooks;
    /** Set on a group's manager. */
    group?: GroupRules;
  };

/** A chat that is checked and ready to run. */
export type ChatConfig = ChatOptions & {
  sender: AgentDefinition;
  recipient: AgentDefinition;
  skipSummaries?: readonly number[];
  after?: readonly number[];
  /** In a group that goes by handoffs, the member who has the conversation. */
  firstSpeaker?: string;
  /** Set when code made the opening message during the run. */
  isComputed?: boolean;
  /** Set when the chat is one question and its answer. */
  question?: {
    output?: Schema;
    outputRetries: number;
    /** Set when an answer that never fits `output` ends the chat, and does not fail the run. */
    mayMisfit?: true;
  };
};

/** A chat's config as plain JSON. */
export type ChatRecord = Omit<ChatConfig, "sender" | "recipient" | "summary" | "question" | "isComputed"> & {
  sender: string;
  recipient: string;
  summary?: ChatOptions["summary"] | "function";
  output?: Schema;
  outputRetries?: number;
};

export const SELECTION_METHODS = ["auto", "roundRobin", "random", "manual", "handoff"] as const;
export type SelectionMethod = (typeof SELECTION_METHODS)[number];

/** Returns a member, the name of a built-in method to decide, or nothing to end the chat. */
export type SpeakerFunction<Member = Agent> = Callback<
  [lastSpeaker: Member, chat: ChatState & { readonly agents: readonly Member[] }],
  MaybePromise<Member | Exclude<SelectionMethod, "handoff"> | null | undefined>
>;

/** A group's options, checked, with members in place of their names. */
export type GroupRules = {
  members: readonly AgentDefinition[];
  maxRound?: number;
  speakerSelection: SelectionMethod | SpeakerFunction;
  allowRepeatSpeaker: boolean;
  transitions?: Map<AgentDefinition, AgentDefinition[]>;
  /** Each member's `transfer_to_<name>` tools, and the member that each leads to. */
  handoffs: Map<AgentDefinition, Toolbox & { targets: Map<string, AgentDefinition> }>;
  returnToCaller: boolean;
  maxSelectorRetries: number;
};
