import type { Message, ToolCall } from "./messages.ts";
import type { Question } from "./question.ts";

/** Why a chat ended. More reasons may be added. */
export type StopReason =
  | "terminated"
  | "maxTurns"
  | "maxAutoReplies"
  | "humanExit"
  | "stalled"
  | "budget"
  | "noSpeaker"
  | "blocked"
  | "paused";

/** What model requests have used, added up. */
export type Usage = {
  inputTokens: number;
  outputTokens: number;
  /** The part of `inputTokens` that providers read from their caches, if any. */
  cachedInputTokens?: number;
  /** The part of `outputTokens` that was spent on reasoning, if any. */
  reasoningTokens?: number;
  requests: number;
  /** Present when every request had a price. */
  cost?: number;
  /** Set when a provider reported no usage, so the true figures are higher. */
  incomplete?: true;
};

/** What a chat gives when it ends or pauses. */
export type ChatResult<State = unknown> = {
  /** The id to resume, fork or inspect the chat by, if it had a store. */
  chatId: string;
  /** This chat's messages, `history` included, and none from the chats nested in it. */
  messages: Message[];
  /** The answer. By default it is the last message's text, without a closing TERMINATE. */
  summary: string;
  /** Why the chat ended or paused. */
  stopReason: StopReason;
  /** What the whole run used, including nested chats and the requests that pick a speaker or write a summary. */
  usage: Usage;
  /** The same, by the name of each agent whose model was asked. */
  usageByAgent: Record<string, Usage>;
  /** The JSON that tools share, as they have left it. */
  state: State;
  /** The values that tools and code made for your program, in nested chats too, in order. */
  artifacts: unknown[];
  /** The questions that a paused chat is waiting on. Otherwise it is empty. */
  pending: Question[];
  /** The calls, at any depth, that were cut off and may or may not have taken effect. Check them by hand. */
  unknownOutcomes: UnknownOutcome[];
  /** With `replay: "tools"`, the calls that the stored chat never made. Each got an error result. */
  unrecordedCalls?: { agent: string; toolCall: ToolCall }[];
};

/** A call that was cut off, and may or may not have taken effect. A code run is listed as a call to `run_code`. */
export type UnknownOutcome = {
  /** The name of the agent that ran it. */
  agent: string;
  /** The call that was cut off. */
  toolCall: ToolCall;
  /** The key that the tool was given, by which you can look the attempt up. */
  idempotencyKey: string;
};

/** What a stop condition, a hook or a reply function may read. */
export type ChatState<Context = unknown, State = unknown> = {
  /** The chat's messages so far. */
  readonly messages: readonly Message[];
  /** What the chat has used so far. */
  readonly usage: Usage;
  /** The `context` that your program gave to the run. */
  readonly context: Context;
  /** The run's state, which only tools can change. */
  readonly state: State;
};

/** How a failed chat rejects. Its `name` is `AbortError` if it was aborted, and `cause` is what went wrong. */
export class ChatError extends Error {
  override readonly name: "ChatError" | "AbortError";
  /** The id to resume the chat by, if it had a store. */
  readonly chatId: string;
  /** The transcript so far, fit to pass as `history`. */
  readonly messages: Message[];
  /** In a sequence, the results of the chats that had already ended. */
  readonly results: ChatResult[];
  /** What the run had used when it failed. */
  readonly usage: Usage;

  constructor(
    message: string,
    facts: {
      cause: unknown;
      aborted: boolean;
      chatId: string;
      messages: Message[];
      results: ChatResult[];
      usage: Usage;
    },
  ) {
    super(message, { cause: facts.cause });
    this.name = facts.aborted ? "AbortError" : "ChatError";
    this.chatId = facts.chatId;
    this.messages = facts.messages;
    this.results = facts.results;
    this.usage = facts.usage;
    // An uncaught error is printed with its fields, and a transcript would bury the cause.
    Object.defineProperties(this, { messages: { enumerable: false }, results: { enumerable: false } });
  }
}
