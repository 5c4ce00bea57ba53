// A request's body as JSON. Most of it repeats the request before, so the tools and each message are written only once.
import { sharedLength } from "#core";
import type { Json } from "../loose.ts";
import { memoize, memoizeEach } from "../memoize.ts";

/** From this length on, turning a whole body into bytes for each request costs more than keeping its bytes. */
const LONG_BODY = 2 ** 16;

/** The bytes of a conversation's latest body, up to the end of its last message. */
type Written = { parts: string[]; bytes: Uint8Array<ArrayBuffer>; length: number };

const toolsText = memoize((tools: object) => `,"tools":${JSON.stringify(tools)}`);
const entryTexts = memoizeEach((entry: Json) => `,${JSON.stringify(entry)}`);
const written = new WeakMap<object, Written>();
const encoder = new TextEncoder();

export function bodyText(body: Json): string {
  return `${partsOf(body).parts.join("")}]}`;
}

/** Gives `send` the body, as bytes if it is long. They are valid until it settles. */
export async function withBody<T>(
  body: Json,
  send: (body: string | Uint8Array<ArrayBuffer>) => Promise<T>,
): Promise<T> {
  const { parts, first } = partsOf(body);
  const last = written.get(first);
  if (!last && parts.reduce((sum, { length }) => sum + length, 0) < LONG_BODY) return send(`${parts.join("")}]}`);
  // Another request with the same history must not write into these bytes meanwhile.
  written.delete(first);
  const next = extended(last && sharedLength(last.parts, parts) === last.parts.length ? last : undefined, parts);
  try {
    return await send(next.bytes.subarray(0, next.length + write(next, "]}")));
  } finally {
    written.set(first, next);
  }
}

/** `first` is the first message, which stays the same object throughout a conversation. */
function partsOf(body: Json): { parts: string[]; first: object } {
  const key = "input" in body ? "input" : "messages";
  const { [key]: history, tools, ...rest } = body;
  const entries = history as Json[];
  // The input of a request for embeddings is strings.
  if (typeof entries[0] === "string")
    return { parts: [JSON.stringify({ ...rest, input: history }).slice(0, -2)], first: body };
  // A system message is made afresh for each request.
  const kept = entries[0]?.role === "system" ? entries.slice(1) : entries;
  const texts = entryTexts(kept);
  const opening = kept === entries ? (texts[0]?.slice(1) ?? "") : JSON.stringify(entries[0]);
  const head = [JSON.stringify(rest).slice(0, -1), tools ? toolsText(tools) : "", `,"${key}":[`, opening];
  return { parts: head.concat(kept === entries ? texts.slice(1) : texts), first: kept[0] ?? body };
}

function extended(last: Written | undefined, parts: string[]): Written {
  const next = last ?? { parts: [], bytes: new Uint8Array(), length: 0 };
  for (const part of parts.slice(next.parts.length)) next.length += write(next, part);
  next.parts = parts;
  return next;
}

/** Writes after the end, and gives the number of bytes. */
function write(into: Written, text: string): number {
  const most = into.length + 3 * text.length;
  if (most > into.bytes.length) {
    const grown = new Uint8Array(Math.max(most, 2 * into.length));
    grown.set(into.bytes.subarray(0, into.length));
    into.bytes = grown;
  }
  return encoder.encodeInto(text, into.bytes.subarray(into.length)).written;
}
