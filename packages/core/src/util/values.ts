export type MaybePromise<T> = T | Promise<T>;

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
  text = text
    .slice(0, length + 500)
    .replace(/(:\/+[^\s:/@"]*:)[^\s"]+@/g, "$1…@")
    .replace(/(password=)[^\s&"]+/gi, "$1…");
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** Sets an own property, even one named `__proto__`, which assignment would treat as the prototype. */
export function setOwn(target: object, key: string, value: unknown): void {
  Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
