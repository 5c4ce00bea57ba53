import type { Attachment } from "../types/messages.ts";
import { ToolOutput } from "../types/tool.ts";
import { isPlainObject, isRecord } from "../util/values.ts";

/** Return this from `execute`: the model gets `content`, and the caller gets `artifact` too. */
export function withArtifact<Content>(content: Content | ToolOutput<Content>, artifact: unknown): ToolOutput<Content> {
  return new ToolOutput(content, artifact === undefined ? {} : { artifact });
}

/** Return this from `execute` to show the model images or files. It combines with `withArtifact`. */
export function withAttachments<Content>(
  content: Content | ToolOutput<Content>,
  attachments: Attachment[],
): ToolOutput<Content> {
  return new ToolOutput(content, attachments.length === 0 ? {} : { attachments });
}

/** Return this from a search for tools, to have the deferred tools of these names offered from the next request on. */
export function withFoundTools<Content>(content: Content | ToolOutput<Content>, names: string[]): ToolOutput<Content> {
  return new ToolOutput(content, names.length === 0 ? {} : { foundTools: names });
}

/** A result as a model reads it: a string as it is, anything else as JSON. Throws for what JSON would lose. */
export function serialise(content: unknown, asJson = false): string {
  if (typeof content === "string") return content;
  if (typeof content === "function" || typeof content === "symbol") throw new TypeError(`it is a ${typeof content}`);
  if (typeof content === "bigint" && !asJson) return String(content);
  if (isBytes(content) && !asJson) return noteOnBytes(content);
  return JSON.stringify(content ?? null, function (this: Record<string, unknown>, key, value: unknown) {
    // `value` has been through `toJSON`, which makes a list of numbers from a Buffer.
    const given = this[key];
    if (isBytes(given)) return noteOnBytes(given);
    if (typeof value === "bigint") return String(value);
    if (typeof value === "number" && !Number.isFinite(value))
      throw new TypeError(`it holds ${value}, which JSON lacks`);
    if (value instanceof Set) return [...value];
    if (value instanceof Map)
      return [...value.keys()].some((key) => typeof key === "object") ? [...value] : Object.fromEntries(value);
    if (isOpaque(value))
      throw new TypeError(`it holds ${Object.prototype.toString.call(value)}, which has no JSON form`);
    return value;
  });
}

type Bytes = Uint8Array | Uint8ClampedArray | DataView | ArrayBuffer | Blob;

function isBytes(value: unknown): value is Bytes {
  if (typeof value !== "object") return false;
  return [Uint8Array, Uint8ClampedArray, DataView, ArrayBuffer, Blob].some((type) => value instanceof type);
}

function noteOnBytes(bytes: Bytes): string {
  const size = "size" in bytes ? bytes.size : bytes.byteLength;
  return `[${size} bytes, left out. A tool passes bytes on with withArtifact, or shows a file with withAttachments.]`;
}

/** An error, a promise, an iterator or a response would come out as {}, and pass for a result. */
function isOpaque(value: unknown): boolean {
  if (value instanceof Error) return true;
  return isRecord(value) && Object.keys(value).length === 0 && !isPlainObject(value);
}
