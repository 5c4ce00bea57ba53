import { isRecord } from "../util/values.ts";

/** An image or a file. `data` is base64, so that a message stays plain JSON. */
export type Attachment = { mediaType: string; name?: string } & ({ data: string } | { url: string });

/** What a person or a program says to an agent. */
export type Input = string | { content: string; attachments: Attachment[] };

/** A model's request to run a tool. */
export type ToolCall = {
  type: "tool_call";
  /** Ties the call to its result. */
  id: string;
  /** The tool's name. */
  name: string;
  /** The arguments, as the model gave them. */
  args: Record<string, unknown>;
  /** What the model wrote, kept only when it could not be read. Such a call never runs. */
  rawArgs?: string;
};

/** The result of a call. */
export type ToolMessage = {
  /** The `id` of the call. */
  toolCallId: string;
  /** The tool's name. */
  name: string;
  /** The text that the model reads. */
  content: string;
  /** For the caller and for other tools. No model sees it. */
  artifact?: unknown;
  /** Images or files that the model is shown. */
  attachments?: Attachment[];
  /** Set if the call failed or was refused. `content` then says why. */
  isError?: boolean;
  /** The tools that this call found, if it was a search for tools. They are offered from the next request on. */
  foundTools?: string[];
  /** Set when a crash, an abort or a time limit cut the tool off, so that it may or may not have taken effect. */
  outcomeUnknown?: "interrupted" | "timedOut";
};

export type Source = { url: string; title?: string };

/** One message of a chat. */
export type Message = {
  /** The name of the agent that sent it. */
  from: string;
  /** The name of the agent that it was sent to. */
  to: string;
  /** Its text. A message of calls or results may have none. */
  content: string | null;
  /** Images or files that go with the text. */
  attachments?: Attachment[];
  /** The calls that the sender's model suggests. */
  toolCalls?: ToolCall[];
  /** The results of the calls that the sender ran. */
  toolResults?: ToolMessage[];
  /** The pages that a provider's own tool, such as web search, drew on. */
  sources?: Source[];
  /** Set on the reply to a code run. 0 is success. */
  exitCode?: number;
  /** What a code run made. No model sees it. */
  artifact?: unknown;
  /** Opaque reasoning items and signatures, returned only to the model that wrote them. */
  providerData?: unknown;
};

export type Address = Pick<Message, "from" | "to">;

/** A message before it is addressed. */
export type Draft = Omit<Message, "from" | "to">;

export function isInput(value: unknown): value is Input {
  if (!isRecord(value)) return typeof value === "string";
  const isAttachment = (each: unknown) =>
    isRecord(each) && typeof each.mediaType === "string" && typeof (each.data ?? each.url) === "string";
  const attachments = value.attachments ?? [];
  return typeof value.content === "string" && Array.isArray(attachments) && attachments.every(isAttachment);
}

export function draftOf(input: Input): Draft & { content: string } {
  if (typeof input === "string") return { content: input };
  return input.attachments?.length
    ? { content: input.content, attachments: input.attachments }
    : { content: input.content };
}

/** A message's text, or else its results. */
export function textOf(message: Draft | undefined): string {
  return message?.content ?? message?.toolResults?.map((result) => result.content).join("\n\n") ?? "";
}

export function errorResult(call: ToolCall, problem: string): ToolMessage {
  return { toolCallId: call.id, name: call.name, content: `Error: ${problem}`, isError: true };
}

/** The model must not take the result for that of its own arguments. */
export function withEditedArgs<Result extends ToolMessage>(result: Result, args: ToolCall["args"]): Result {
  const note = `[A person changed the arguments. It ran with ${JSON.stringify(args)}.]`;
  return { ...result, content: `${note}\n${result.content}` };
}
