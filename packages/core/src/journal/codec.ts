import { platform } from "#platform";
import { isPlainObject, isRecord } from "../util/values.ts";

/** Marks a value that JSON lacks. A plain object with such a key is itself wrapped, so nothing is ambiguous. */
const TAG = "$type";

type Tagged = { [TAG]: string; value?: unknown };
const tagged = (type: string, value?: unknown): Tagged => ({ [TAG]: type, value });

const MAX_MEGABYTES = 128;

/**
 * An artifact as JSON, which shares every part that is JSON already. Throws, naming the part, for anything that would
 * not come back the same, and as soon as it is found to be too large.
 */
export function encode(artifact: unknown, name = "artifact"): unknown {
  const path: (string | number)[] = [];
  const parents = new Set<unknown>();
  let size = 0;

  function count(characters: number): void {
    size += characters;
    if (size <= MAX_MEGABYTES * 2 ** 20) return;
    const fix = "Save it elsewhere, and give its path or URL instead";
    throw new RangeError(
      `the ${name} is over ${MAX_MEGABYTES} MB as JSON, which is the most that a store keeps. ${fix}`,
    );
  }

  function base64(bytes: Uint8Array): string {
    count((4 * bytes.length) / 3);
    return platform.toBase64(bytes);
  }

  function refuse(what: string): never {
    const place = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
    throw new TypeError(`${name}${place} is ${what}. A store keeps JSON, bytes, dates, maps, sets and big integers`);
  }

  function child(value: unknown, key: string | number): unknown {
    count(typeof key === "string" ? key.length + 4 : 1);
    path.push(key);
    const json = visit(value);
    path.pop();
    return json;
  }

  function visit(value: unknown): unknown {
    count(typeof value === "string" ? value.length + 2 : typeof value === "number" ? String(value).length : 2);
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (typeof value === "number") return Number.isFinite(value) ? value : tagged("number", String(value));
    if (value === undefined) return tagged("undefined");
    if (typeof value === "bigint") return tagged("bigint", String(value));
    if (typeof value !== "object") refuse(`a ${typeof value}`);
    if (parents.has(value)) refuse("a circular reference");
    parents.add(value);
    const json = visitObject(value);
    parents.delete(value);
    return json;
  }

  function visitObject(value: object): unknown {
    if (Array.isArray(value)) {
      const items = Array.from(value, child);
      return value.constructor === Array && items.every((item, at) => item === value[at]) ? value : items;
    }
    if (value instanceof Date) return tagged("Date", value.toJSON());
    if (value instanceof Uint8Array)
      return tagged(value.constructor.name === "Buffer" ? "Buffer" : "Uint8Array", base64(value));
    if (value instanceof ArrayBuffer) return tagged("ArrayBuffer", base64(new Uint8Array(value)));
    if (value instanceof Map) return tagged("Map", Array.from(value, child));
    if (value instanceof Set) return tagged("Set", Array.from(value, child));
    if (!isPlainObject(value)) refuse(`an instance of ${value.constructor?.name}`);
    const fields = Object.entries(value).map(([key, field]) => [key, child(field, key)] as const);
    if (TAG in value) return tagged("Object", fields);
    return fields.every(([key, field]) => field === value[key]) ? value : Object.fromEntries(fields);
  }

  return visit(artifact);
}

const bytesOf = (text: string): Uint8Array => new Uint8Array(platform.fromBase64(text));

const DECODERS: Record<string, (value: never) => unknown> = {
  undefined: () => undefined,
  number: Number,
  bigint: BigInt,
  Date: (text: string | null) => new Date(text ?? Number.NaN),
  Buffer: platform.fromBase64,
  Uint8Array: bytesOf,
  ArrayBuffer: (text: string) => bytesOf(text).buffer,
  Map: (pairs: [unknown, unknown][]) => new Map(pairs),
  Set: (items: unknown[]) => new Set(items),
  Object: (fields: [string, unknown][]) => Object.fromEntries(fields),
};

export function decode(json: unknown): unknown {
  if (Array.isArray(json)) return json.map(decode);
  if (!isRecord(json)) return json;
  const decoder = DECODERS[String(json[TAG])];
  if (TAG in json && decoder) return decoder(decode(json.value) as never);
  return Object.fromEntries(Object.entries(json).map(([key, field]) => [key, decode(field)]));
}
