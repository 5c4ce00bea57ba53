import type { Logger } from "pino";
import type { MaybePromise } from "../util/values.ts";
import type { RunHooks } from "./hooks.ts";
import type { Input, Message } from "./messages.ts";
import type { Answer } from "./question.ts";
import type { Store } from "./store.ts";
import type { ToolRun } from "./tool.ts";

export type ChatOptions = {
  message: Input;
  /** A turn is one message from each side. A group is limited by `maxRound` instead. */
  maxTurns?: number;
  /** An earlier result's messages, to go on from. Nothing in them is ever run. */
  history?: readonly Message[];
  summary?: "lastMessage" | { prompt: string } | ((messages: Message[]) => MaybePromise<string>);
  /** Texts to append to the opening message. */
  carryover?: readonly string[];
};

export type Budget = { tokens?: number; cost?: number; requests?: number };

export type Replay = "all" | "models";

/** These cover the whole run, nested chats included. */
export type RunOptions<Context = unknown, State = unknown> = {
  /** Prints no transcript. */
  silent?: boolean;
  signal?: AbortSignal;
  logger?: Logger;
  /** The caller's own value, such as a user or a connection. It reaches tools and hooks, and is never stored. */
  context?: Context;
  /** JSON that tools may read and change, `{}` by default. This is its first value: a stored one wins. */
  state?: State;
  /** Checked before each model request. A resume keeps the stored one, unless it is given another. */
  budget?: Budget;
  hooks?: RunHooks<Context>;
  /** How many chats of the run's sequences and lists of inner chats may work at once. 32 by default. */
  maxChatsAtOnce?: number;
  /** Inside a tool, its `run`. This run then shares the chat's budget, usage, signal, context, events and journal. */
  parent?: ToolRun<Context>;
  store?: Store;
  /** The same call with the same `store` and `chatId` resumes the chat. */
  chatId?: string;
  /** Answers to a paused chat's questions, by their ids. */
  answers?: Record<string, Answer>;
  /**
   * Takes these steps from the stored chat, and writes nothing. "all" and "models" fail on drift. With "tools" the models
   * are live, and a call gets the recorded result of the same tool and arguments.
   */
  replay?: Replay | "tools";
};

/** Limits what a model is shown of a long chat. The transcript itself stays whole. */
export type ContextWindow = {
  maxMessages?: number;
  /** Counts the system message and the tools too. */
  maxTokens?: number;
  /** By default, an estimate from the length in bytes. */
  countTokens?: (text: string) => number;
  /** Has the agent's model summarise what no longer fits, rather than leaving it out. */
  summarize?: boolean | { prompt: string };
  /** In characters. 100,000 by default. */
  maxToolResultLength?: number;
  /** Shows the model none of its earlier monologues, only the current one. */
  forgetMonologues?: boolean;
};
