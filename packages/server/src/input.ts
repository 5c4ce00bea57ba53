// Checks what a client sends: ids, messages, attachments and answers.
import { type Answer, type Attachment, hashOf, type Input, isRecord } from "#core";
import type { Settings, User } from "./options.ts";
import { Refusal } from "./refusal.ts";

/** Escaped and with its owner's prefix, this many bytes still fit in a file's name. */
const MAX_THREAD_ID_BYTES = 64;
const MAX_MESSAGE_ID_BYTES = 256;

function checkId(id: unknown, what: string, most: number): string {
  const isText = typeof id === "string" && id !== "" && id.isWellFormed() && !/\p{Cc}/u.test(id);
  if (isText && new TextEncoder().encode(id).length <= most) return id;
  throw new Refusal(400, `${what} must be a string of 1 to ${most} bytes, with no control characters.`);
}

export const checkThreadId = (id: unknown): string => checkId(id, "A thread's id", MAX_THREAD_ID_BYTES);
export const checkMessageId = (id: unknown): string => checkId(id, "A message's id", MAX_MESSAGE_ID_BYTES);
export const checkQuestionId = (id: unknown): string => checkId(id, "An approval's id", MAX_MESSAGE_ID_BYTES);

/** For a message that names no thread. It depends on the message's id, so that a retry finds the same thread. */
export const newThreadId = ({ userId }: User, messageId: string): string => hashOf([userId, messageId]);

/** A file as a client gave it: in base64, or by an address, which may be a `data:` URL. */
export type SentFile = { mediaType?: string; name?: string } & ({ data: string } | { url: string });

export function inputOf(texts: string[], files: SentFile[], settings: Settings, user: User): Input {
  const content = texts.join("\n");
  if (files.length > 0) return { content, attachments: files.map((file) => attachmentOf(file, settings, user)) };
  if (content.trim() === "") throw new Refusal(400, "The message is empty. Send some text or a file.");
  return content;
}

function attachmentOf(file: SentFile, settings: Settings, user: User): Attachment {
  const named = file.name ? { name: file.name } : {};
  const mediaType = file.mediaType || "application/octet-stream";
  if (!/^[\w.+-]+\/[\w.+-]+(;[ \w.+=;"-]*)?$/.test(mediaType))
    throw new Refusal(400, 'An attachment\'s media type must be one such as "image/png".');
  if ("data" in file) {
    if (/^[A-Za-z0-9+/]+={0,2}$/.test(file.data)) return { mediaType, ...named, data: file.data };
    throw new Refusal(400, "An attachment is empty, or its data is not base64.");
  }
  const [start, ownType] = /^data:([^;,]*)[^,]{0,200};base64,/i.exec(file.url) ?? [];
  if (start) {
    const data = file.url.slice(start.length);
    return attachmentOf({ ...named, mediaType: file.mediaType || ownType, data }, settings, user);
  }
  const url = /^https?:/i.test(file.url) && URL.canParse(file.url) ? new URL(file.url) : undefined;
  if (url && settings.allowAttachmentUrl?.(url, user) === true) return { mediaType, ...named, url: url.href };
  throw new Refusal(400, "This server takes no attachment from that address. Send the file itself, in base64.");
}

export const urlOf = (file: Attachment): string =>
  "url" in file ? file.url : `data:${file.mediaType};base64,${file.data}`;

/** Reads `{ approved, reason? }`. Edited arguments are refused, since `mayAnswer` has judged the call as it is. */
export function approvalOf(given: unknown): Answer {
  const { approved, reason, ...rest } = isRecord(given) ? given : ({} as Record<string, unknown>);
  if (typeof approved !== "boolean" || typeof (reason ?? "") !== "string" || Object.keys(rest).length > 0)
    throw new Refusal(400, "An approval's answer must be { approved: true or false, reason?: string }, and no more.");
  return { approve: approved, ...(reason ? { reason: reason as string } : {}) };
}
