import { printable } from "#core";

export function bytesOf(value: unknown): Uint8Array | undefined {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return value instanceof Uint8Array ? value : undefined;
}

export const isPlain = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Line breaks stay line breaks, so that code can be read before it is approved. */
const quoted = (text: string): string =>
  JSON.stringify(text).replace(/\\./g, (pair) => (pair === "\\n" ? "\n  " : pair));

type Limits = { items: number; characters: number; values: number };

export const UNLIMITED: Limits = { items: Infinity, characters: Infinity, values: Infinity };
export const BRIEF: Limits = { items: 50, characters: 500, values: 500 };

/** A value as JSON, with a notation of its own for what JSON lacks. What fits on a line stays on one. */
export function describe(root: unknown, limits: Limits = UNLIMITED): string {
  let valuesLeft = limits.values;

  function group<Item>(marks: string[], items: Iterable<Item>, size: number, show: (item: Item) => string): string {
    const parts: string[] = [];
    for (const item of items) {
      if (parts.length >= limits.items || valuesLeft <= 0) break;
      parts.push(show(item));
    }
    if (size > parts.length) parts.push(`… ${size - parts.length} more`);
    const line = parts.join(", ");
    const isShort = line.length <= 60 && !line.includes("\n");
    return marks.join(isShort ? line : `\n  ${parts.join(",\n").replaceAll("\n", "\n  ")}\n`);
  }

  function visit(value: unknown): string {
    valuesLeft--;
    if (typeof value === "string") {
      const rest = value.length - limits.characters;
      return rest > 0 ? `${quoted(value.slice(0, limits.characters))}… ${rest} more` : quoted(value);
    }
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value !== "object" || value === null) return String(value);
    if (value instanceof Date) return `Date(${value.toJSON() ?? "invalid"})`;
    if (value instanceof Set) return group(["Set {", "}"], value, value.size, visit);
    if (value instanceof Map)
      return group(["Map {", "}"], value, value.size, ([key, item]) => `${visit(key)} => ${visit(item)}`);
    if (Array.isArray(value)) return group(["[", "]"], value, value.length, visit);
    const bytes = bytesOf(value);
    if (bytes) return `Bytes(${bytes.length})`;
    const fields = Object.entries(value);
    return group(["{", "}"], fields, fields.length, ([key, item]) => `${JSON.stringify(key)}: ${visit(item)}`);
  }

  return printable(visit(root));
}

/** Nothing for the empty state, which every run has by default. */
export const describeState = (state: unknown): string | undefined =>
  isPlain(state) && Object.keys(state).length === 0 ? undefined : describe(state);

export function oneLine(text: string, length = 160): string {
  const line = text
    .trimStart()
    .slice(0, length * 4)
    .replace(/\s+/g, " ")
    .trimEnd();
  return printable(line.length > length ? `${line.slice(0, length).replace(/\p{Surrogate}$/u, "")}…` : line);
}

/**
 * JSON that gives what an artifact may hold, and JSON lacks, its nearest plain form. Characters that are invisible, or
 * that a terminal obeys, become escapes, which parse to the same text.
 */
export function plainJson(root: unknown, indent?: number): string {
  function plain(this: Record<string, unknown>, key: string, value: unknown): unknown {
    const bytes = bytesOf(this[key]);
    if (bytes) return Buffer.from(bytes).toString("base64");
    if (value instanceof Map || value instanceof Set) return [...value];
    return typeof value === "bigint" ? String(value) : value;
  }
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(root, plain, indent).replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, escaped);
}
