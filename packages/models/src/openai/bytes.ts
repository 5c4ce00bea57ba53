// Every request repeats the whole chat and every tool, so each is encoded and serialised only once.
import type { ToolDefinition } from "#core";
import type { Json } from "../loose.ts";

const unchanging = new WeakSet<object>();

/** Remembers what `encode` made of each message or tool. A chat changes neither, but a wrapper may rewrite a text. */
export function once<Source extends object, Encoded extends Json | Json[]>(
  encode: (source: Source) => Encoded,
): (source: Source) => Encoded {
  const known = new WeakMap<Source, { content: unknown; encoded: Encoded }>();
  return (source) => {
    const { content } = source as { content?: unknown };
    let entry = known.get(source);
    if (!entry || entry.content !== content) {
      entry = { content, encoded: encode(source) };
      known.set(source, entry);
      for (const item of Array.isArray(entry.encoded) ? entry.encoded : [entry.encoded]) unchanging.add(item);
    }
    return entry.encoded;
  };
}

/** `once`, for each setting of `strict`. */
export function oncePerTool(
  encode: (tool: ToolDefinition, strict?: boolean) => Json,
): (strict?: boolean) => (tool: ToolDefinition) => Json {
  const [unset, off, on] = [undefined, false, true].map((strict) =>
    once((tool: ToolDefinition) => encode(tool, strict)),
  );
  return (strict) => (strict === undefined ? unset : strict ? on : off) as (tool: ToolDefinition) => Json;
}

/** The JSON of a list's items so far. Its bytes are only ever added to, since a request may still be sending them. */
class Tape {
  readonly #items: unknown[] = [];
  readonly #ends: number[] = [];
  #bytes: Buffer = Buffer.alloc(0);

  /** The items of `list`, joined by commas. Only those after the start that it shares with the last list are written. */
  record(list: readonly unknown[]): Buffer {
    let shared = 0;
    while (shared < list.length && list[shared] === this.#items[shared]) shared++;
    let length = this.#ends[shared - 1] ?? 0;
    if (shared === list.length) return this.#bytes.subarray(0, length);

    const texts = list.slice(shared).map((item, at) => (shared + at > 0 ? "," : "") + JSON.stringify(item));
    const needed = texts.reduce((sum, text) => sum + Buffer.byteLength(text), length);
    if (needed > this.#bytes.length || shared < this.#items.length) {
      const larger = Buffer.allocUnsafe(shared === 0 ? needed : 2 * needed);
      this.#bytes.copy(larger, 0, 0, length);
      this.#bytes = larger;
    }
    this.#items.length = this.#ends.length = shared;
    for (const [at, text] of texts.entries()) {
      length += this.#bytes.write(text, length);
      const item = list[shared + at];
      this.#items.push(unchanging.has(item as object) ? item : undefined);
      this.#ends.push(length);
    }
    return this.#bytes.subarray(0, length);
  }
}

const tapes = new WeakMap<object, Tape>();

/** The pieces of `JSON.stringify(body)`. */
export function serialiseBody(body: Json): Buffer[] {
  const pieces: Buffer[] = [];
  let text = "";
  for (const key of Object.keys(body)) {
    const value = body[key];
    text += `${text ? "," : "{"}${JSON.stringify(key)}:`;
    // A list may open with a system message, which is made afresh for each request.
    const start = Array.isArray(value) && !unchanging.has(value[0]) ? 1 : 0;
    if (!Array.isArray(value) || !unchanging.has(value[start])) {
      text += JSON.stringify(value) ?? "null";
      continue;
    }
    let tape = tapes.get(value[start]);
    if (!tape) {
      tape = new Tape();
      tapes.set(value[start], tape);
    }
    text += start === 0 ? "[" : `[${JSON.stringify(value[0])},`;
    pieces.push(Buffer.from(text), tape.record(value.slice(start)));
    text = "]";
  }
  pieces.push(Buffer.from(`${text}}`));
  return pieces;
}
