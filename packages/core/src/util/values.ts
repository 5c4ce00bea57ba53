import { truncate, withoutUrlSecrets } from "./text.ts";

export type MaybePromise<T> = T | Promise<T>;

/** A function type whose parameters may be annotated more narrowly, as a method's may. */
export type Callback<Args extends unknown[], Result> = { method(...args: Args): Result }["method"];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  if (isRecord(error) && typeof error.message === "string") return error.message || String(error.name ?? "Error");
  return typeof error === "string" ? error : preview(error);
}

/** A value in a few words, for an error message. */
export function preview(value: unknown, length = 80): string {
  let text: string;
  try {
    text = typeof value === "number" ? String(value) : (JSON.stringify(value) ?? typeof value);
  } catch {
    text = `a ${typeof value}`;
  }
  // A database's URL is easily given in the wrong place.
  text = withoutUrlSecrets(text.slice(0, length + 500));
  return text.length > length ? `${truncate(text, length)}…` : text;
}

/** Sets an own property, even one named `__proto__`, which assignment would treat as the prototype. */
export function setOwn(target: object, key: string, value: unknown): void {
  Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** JSON with every object's keys in order, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  const inOrder = (_key: string, part: unknown) => {
    if (typeof part === "bigint") return `${part}n`;
    if (part instanceof Map || part instanceof Set) return [...part];
    return isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  };
  return JSON.stringify(value, inOrder) ?? "";
}

/** A list whose literal is read as a tuple, so that the compiler keeps each item's type rather than the widest. */
export type ListOf<Item> = readonly Item[] | readonly [];

/** How many items two lists have in common at their start. */
export function sharedLength(one: readonly unknown[], other: readonly unknown[]): number {
  const most = Math.min(one.length, other.length);
  let length = 0;
  while (length < most && one[length] === other[length]) length++;
  return length;
}
