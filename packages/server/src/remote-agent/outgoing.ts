// What a remote agent is sent. It keeps its own history, so it gets only what it has not heard.
import { type Attachment, hashOf, isRecord, type ModelRequest, type RequestMessage } from "#core";
import { answerOf, isAnswer } from "./approval.ts";

/** Kept on each of the remote's replies. `taskId` is set while a task waits for input. */
export type Bookmark = { conversation: string; contextId: string; taskId?: string };

export type Outgoing = Bookmark & {
  /** In A2A's JSON form. */
  parts: object[];
  /** Set when the parts answer approvals, and so mean nothing outside their task. */
  isApproval?: boolean;
  /** A task whose approvals were overtaken by a new message. */
  abandoned?: string;
};

/** `conversation` is private to this side, and is also the context that a first message proposes. */
export function outgoingOf({ messages, system }: ModelRequest, conversation: string): Outgoing {
  const last = messages.findLastIndex((message) => wasSaidIn(conversation, message));
  const { contextId = conversation, taskId } = bookmarkOf(messages[last]) ?? {};
  const unheard = messages.slice(last + 1);

  const answers = messages.slice(messages.findLastIndex((message) => !isAnswer(message)) + 1).filter(isAnswer);
  if (answers[0]) {
    const parts = answers.map((answer) => answerOf(answer).part);
    return { conversation, contextId, taskId: answerOf(answers[0]).taskId, parts, isApproval: true };
  }

  const said = unheard.filter((message) => !isAnswer(message));
  const hasOneAuthor = said.every(({ role }) => role === "user");
  const text = [...said.flatMap((message) => linesOf(message, hasOneAuthor)), system].filter(Boolean).join("\n\n");
  const files = said.flatMap((message) => ("attachments" in message && message.attachments) || []).map(filePart);
  // In a group it may be picked twice running, with nothing new to hear.
  const parts = text || files.length === 0 ? [{ text: text || "Go on." }, ...files] : files;
  const overtaken = last < 0 ? undefined : unheard.find(isAnswer);
  return { conversation, contextId, taskId, parts, abandoned: overtaken && answerOf(overtaken).taskId };
}

/** An id for the remote's eyes, which tells it nothing of ours. */
export const opaqueId = (...ours: string[]): string => hashOf(ours);

/** A reply that came from a fork's original, or from `history`, was said in another context than this one. */
function wasSaidIn(conversation: string, message: RequestMessage): boolean {
  if (message.role !== "assistant" || message.speaker) return false;
  // Where a hook checks what is sent, a bookmark lasts for one run only.
  return message.lacksReasoning ?? bookmarkOf(message)?.conversation === conversation;
}

function bookmarkOf(message: RequestMessage | undefined): Bookmark | undefined {
  return message?.role === "assistant" && isRecord(message.providerData)
    ? (message.providerData as Bookmark)
    : undefined;
}

function linesOf(message: RequestMessage, hasOneAuthor: boolean): string[] {
  if (message.role === "tool") return [`Result of ${message.name}: ${message.content}`];
  const { speaker, content } = message;
  if (message.role === "user") {
    const author = speaker ?? (hasOneAuthor ? undefined : message.name);
    return [content && author ? `${author}: ${content}` : (content ?? "")];
  }
  const author = speaker ?? "You";
  const calls = speaker ? (message.toolCalls ?? []) : [];
  return [
    content ? `${author}: ${content}` : "",
    ...calls.map(({ name, args }) => `${author} called ${name}(${JSON.stringify(args)})`),
  ];
}

function filePart(file: Attachment): object {
  return {
    mediaType: file.mediaType,
    filename: file.name,
    ...("data" in file ? { raw: file.data } : { url: file.url }),
  };
}
