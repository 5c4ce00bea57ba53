import type { Json } from "../loose.ts";
import { memoize } from "../memoize.ts";

const objectText = memoize((entry: Json) => JSON.stringify(entry));
/** The input of a request for embeddings is strings. */
const entryText = (entry: Json | string) => (typeof entry === "string" ? JSON.stringify(entry) : objectText(entry));

/** A request's body as JSON. Most of a long chat's is the history, whose entries are each written only once. */
export function serialize(body: Json): string {
  const key = "input" in body ? "input" : "messages";
  const { [key]: history, ...rest } = body;
  // Adding strings copies nothing until `fetch` reads the whole, where `join` would copy it all once more.
  let text = `${JSON.stringify(rest).slice(0, -1)},"${key}":[`;
  for (const [at, entry] of (history as Json[]).entries()) text += (at > 0 ? "," : "") + entryText(entry);
  return `${text}]}`;
}
