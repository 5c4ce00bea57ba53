import type { Logger } from "pino";
import type { MaybePromise } from "../util/values.ts";
import type { RunHooks } from "./hooks.ts";
import type { Input, Message } from "./messages.ts";
import type { Answer } from "./question.ts";
import type { Store } from "./store.ts";
import type { ToolRun } from "./tool.ts";

/** The options of one chat. `RunOptions` are those that also cover the chats nested in it. */
export type ChatOptions = {
  /** The opening message. */
  message: Input;
  /** A turn is one message from each side. A group is limited by `maxRound` instead. */
  maxTurns?: number;
  /** An earlier result's messages, to go on from. Nothing in them is ever run. */
  history?: readonly Message[];
  /** How the result's `summary` is made: from the last message, which is the default, by a model or by a function. */
  summary?: "lastMessage" | { prompt: string } | ((messages: Message[]) => MaybePromise<string>);
  /** Texts to append to the opening message. */
  carryover?: readonly string[];
};

/** The most that a run may use. */
export type Budget = {
  /** Input and output tokens together. */
  tokens?: number;
  /** In the unit of the models' `price`. */
  cost?: number;
  /** Model requests, at every depth. */
  requests?: number;
};

export type Replay = "all" | "models";

/** The options of a run, which is a chat together with all the chats nested in it. */
export type RunOptions<Context = unknown, State = unknown> = {
  /** Prints no transcript. True by default for `run` and for threads. */
  silent?: boolean;
  /** Aborts the run. */
  signal?: AbortSignal;
  /** A pino logger. It gets names, timings and usage, and no message text. */
  logger?: Logger;
  /** The caller's own value, such as a user or a connection. It reaches tools and hooks, and is never stored. */
  context?: Context;
  /** The first value of the JSON that tools may read and change, `{}` by default. A resume uses the stored value. */
  state?: State;
  /** Checked before each model request. A resume keeps the stored one, unless it is given another. */
  budget?: Budget;
  /** Checks on the messages, calls and results of every agent. */
  hooks?: RunHooks<Context>;
  /** How many chats of the run's sequences and lists of inner chats may work at once. 32 by default. */
  maxChatsAtOnce?: number;
  /**
   * Inside a tool, pass its second argument. The new run then shares the budget, usage, signal, context, events and
   * journal of the chat that called the tool.
   */
  parent?: ToolRun<Context>;
  /** Records the chat as it goes, so that it can pause and be resumed. */
  store?: Store;
  /** The same call with the same `store` and `chatId` resumes the chat. */
  chatId?: string;
  /** Answers to a paused chat's questions, by their ids. */
  answers?: Record<string, Answer>;
  /**
   * Runs a stored chat again, and writes nothing. The value names what is taken from the record. "all" and "models"
   * fail if the chat now goes another way. With "tools" the models are live, and a call gets the recorded result of the
   * same tool and arguments.
   */
  replay?: Replay | "tools";
};

/** Limits what a model is shown of a long chat. The transcript itself stays whole. */
export type ContextWindow = {
  /** The most messages in a request. */
  maxMessages?: number;
  /** The most tokens in a request, counting the system message and the tools. */
  maxTokens?: number;
  /** Your own tokenizer. The default guesses one token for every three bytes. */
  countTokens?: (text: string) => number;
  /** Has the agent's model summarise what no longer fits, rather than leaving it out. */
  summarize?: boolean | { prompt: string };
  /** A tool's result is cut to this many characters. 100,000 by default. */
  maxToolResultLength?: number;
  /** Shows the model none of its earlier monologues, only the current one. */
  forgetMonologues?: boolean;
};
