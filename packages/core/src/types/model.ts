import type { Logger } from "pino";
import { either, oneOf, type Rule, rule } from "../util/options.ts";
import { isRecord } from "../util/values.ts";
import type { Attachment, Source, ToolCall } from "./messages.ts";
import type { JsonSchema } from "./schema.ts";

/** Anything that answers a request. Chats know no more about a provider than this. */
export interface Model {
  /** The model and its endpoint, with no secret: it appears in logs and journals. */
  readonly id: string;
  /** Whether replies carry a cost. A cost budget refuses a model without one. */
  readonly priced?: boolean;
  /** Set when a request may act on the world, as a remote agent's does. A rerun then takes its recorded replies. */
  readonly hasEffects?: boolean;
  /** Plain JSON of whatever else shapes a reply, such as temperature, so that a cache can tell models apart. */
  readonly settings?: unknown;
  /** Takes this model's credentials out of a text, such as a tool's error that quotes its command line. */
  redact?(text: string): string;
  /** Gives a whole reply or rejects. A reply that was cut off or filtered is never returned as a success. */
  generate(request: ModelRequest, run: ModelRun): Promise<ModelReply>;
}

/** What a model is asked: the conversation as one agent sees it, and the tools on offer. */
export type ModelRequest = {
  /** The system message. */
  system?: string;
  /**
   * Every call is followed directly by its result, and every name is one that providers take. Entries never change, so
   * they can key a cache. The list itself changes once `generate` has settled, so copy it to keep it.
   */
  messages: readonly RequestMessage[];
  /** The tools that the model may call. */
  tools: readonly ToolDefinition[];
  /** Whether it must call a tool, or which one. */
  toolChoice?: ToolChoice;
  /** The system message asks for an answer of this shape. A model that can enforce it may. */
  outputSchema?: JsonSchema;
};

/** A message as a model is shown it. `name` is the author's name in a form that providers take. */
export type RequestMessage =
  | {
      role: "user";
      name?: string;
      /** In a group, the author's real name. */
      speaker?: string;
      content: string;
      attachments?: Attachment[];
    }
  | {
      role: "assistant";
      name?: string;
      /** Set when the calls are another agent's, to its real name. */
      speaker?: string;
      /** Set when the message came with reasoning that this model cannot be given, such as another model's. */
      lacksReasoning?: true;
      content: string | null;
      toolCalls?: ToolCall[];
      providerData?: unknown;
    }
  | { role: "tool"; toolCallId: string; name: string; content: string; attachments?: Attachment[]; isError?: boolean };

export type ToolDefinition = { name: string; description: string; parameters: JsonSchema; returns?: JsonSchema };

export type ToolChoice = "auto" | "none" | "required" | { name: string };

/** Connects one request to its chat, for streaming and for an abort. */
export type ModelRun = {
  /** Aborts when the chat does. Pass it to your request. */
  signal: AbortSignal;
  /** Reports text as it arrives. */
  onText(text: string): void;
  /** Reports the model's reasoning as it arrives. It is no part of the reply's text. */
  onReasoning?(text: string): void;
  /** Reports that an attempt failed and another follows, so the text so far is void. */
  onRetry(reason: string): void;
  /** The run's logger, if it has one. */
  logger?: Logger;
  /** For a model that keeps a conversation itself: the same across resumes and a thread's turns, and otherwise unique. */
  conversationId?: string;
  /** The same on every attempt at this request. */
  idempotencyKey?: string;
};

/** A model's whole reply to one request. */
export type ModelReply = {
  /** The reply's text, or null if it has only calls. */
  content: string | null;
  /** Images or files that the model made. */
  attachments?: Attachment[];
  /** The calls that the model suggests. */
  toolCalls?: SuggestedCall[];
  /** Plain JSON that comes back on this reply's message, to this model alone. Calls keep their order, not their ids. */
  providerData?: unknown;
  /** Leave it out if the provider reported none. Zeros would let a chat spend past its budget. */
  usage?: {
    inputTokens: number;
    outputTokens: number;
    /** The part of `inputTokens` that the provider read from its cache. */
    cachedInputTokens?: number;
    /** The part of `outputTokens` that was spent on reasoning. */
    reasoningTokens?: number;
    cost?: number;
  };
  /** The `id` of the model that answered, if that is not the one that was asked, as after a fallback. */
  answeredBy?: string;
  /** The pages that a provider's own tool, such as web search, drew on. */
  sources?: Source[];
};

/** A call as the model gave it. The chat supplies a missing or repeated id, makes the name legal and reads `args`. */
export type SuggestedCall = {
  id?: string;
  name: string;
  /** JSON text or a parsed value. Text that is not a JSON object earns the model an error result. */
  args?: unknown;
};

/** Why a request failed. The list may grow. */
export type ModelErrorCode =
  | "auth"
  | "quota"
  | "rateLimit"
  | "contextLength"
  | "badRequest"
  | "server"
  | "connection"
  | "timeout"
  | "badReply"
  | "tooLarge"
  | "truncated"
  | "filtered";

type ModelErrorDetails = {
  code: ModelErrorCode;
  model: string;
  status?: number;
  providerCode?: string;
  retryAfterMs?: number;
  partialText?: string;
  usage?: ModelReply["usage"];
  cause?: unknown;
};

/** A request that gave no whole reply. It holds no key, so it is safe to log. */
export class ModelError extends Error {
  override readonly name: string = "ModelError";
  /** The kind of failure, which is the same for every provider. */
  declare readonly code: ModelErrorCode;
  /** The `id` of the model: its name and endpoint. */
  declare readonly model: string;
  /** The HTTP status, if there was a response. */
  declare readonly status?: number;
  /** The provider's own name for the error. */
  declare readonly providerCode?: string;
  /** How long the provider asked callers to wait. */
  declare readonly retryAfterMs?: number;
  /** The text that arrived before the failure. It is not an answer, and is left out where a hook would check one. */
  declare readonly partialText?: string;
  /** What the request used all the same. */
  declare readonly usage?: ModelReply["usage"];

  constructor(message: string, { cause, ...details }: ModelErrorDetails) {
    super(message, cause === undefined ? undefined : { cause });
    Object.assign(this, Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined)));
  }
}

/** Checks a model's `toolChoice` option. */
export const toolChoiceRule: Rule = either(
  oneOf("auto", "none", "required"),
  rule("{ name }", (value) => isRecord(value) && typeof value.name === "string"),
);

/** The request's own choice, or else the model's. That forces no call with no tools or after a result, so it can answer. */
export function toolChoiceOf(request: ModelRequest, setting: ToolChoice | undefined): ToolChoice | undefined {
  const isFree = request.tools.length === 0 || request.messages.at(-1)?.role === "tool";
  return request.toolChoice ?? (isFree && setting !== "none" ? undefined : setting);
}
