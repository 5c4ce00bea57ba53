import { createHash } from "node:crypto";

/** 32 hex digits that stand for bytes or a JSON value. */
export function digestOf(value: unknown): string {
  const data = value instanceof Uint8Array ? value : JSON.stringify(value ?? null);
  return createHash("sha256").update(data).digest("hex").slice(0, 32);
}
