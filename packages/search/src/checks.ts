import { checkOptions, isRecord, messageOf, preview, rules } from "#core";
import type { SearchDocument } from "./types.ts";

const LONGEST_DOCUMENT = 1_000_000;

export const signalRule: rules.Rule = rules.rule("an AbortSignal", (value) => value instanceof AbortSignal);

export const embedderRule: rules.Rule = (value) => {
  if (value instanceof Promise) return 'an embedder (put "await" before the call that makes it)';
  const isEmbedder = isRecord(value) && typeof value.embed === "function" && !rules.name(value.id);
  return isEmbedder ? undefined : "an embedder: an object with an id and an embed function";
};

const DOCUMENT_RULES = { id: rules.name, text: rules.text, scope: rules.name, metadata: rules.object };

export function checkDocuments(documents: readonly SearchDocument[]): void {
  if (!Array.isArray(documents))
    throw new TypeError(`add() takes an array of documents, such as [{ id, text }], not ${preview(documents)}.`);
  for (const [at, document] of documents.entries()) {
    const owner = `add(): document ${at}`;
    checkOptions(owner, document, DOCUMENT_RULES, ["id", "text"]);
    if (document.text.length > LONGEST_DOCUMENT) {
      const size = `${document.text.length} characters, and the limit is ${LONGEST_DOCUMENT}`;
      throw new RangeError(`${owner}, ${preview(document.id)}, has ${size}. Split it into passages.`);
    }
    try {
      JSON.stringify(document.metadata);
    } catch (cause) {
      throw new TypeError(`${owner}: "metadata" must be JSON. ${messageOf(cause)}`, { cause });
    }
  }
}

/** What a template string makes of a missing value or an object, as in "acme:undefined". Null is also a surname. */
const MISSING_VALUE = /(?:(?<![\p{L}\p{N}])undefined|(?<![^:/|])(?:null|NaN))(?![^:/|])|\[object \w+\]/u;

/** Calls a user's `scope` function. With no scope, one user's data would be everyone's, so that is an error. */
export function scopeOf<Context>(owner: string, find: (context: Context) => unknown, context: unknown): string {
  const fix = 'Give the run a "context" from which the "scope" function gets a string, such as a user\'s id.';
  let scope: unknown;
  try {
    scope = find(context as Context);
  } catch (cause) {
    throw new Error(`${owner} has no scope: its function threw "${messageOf(cause)}". ${fix}`, { cause });
  }
  if (scope instanceof Promise) {
    scope.catch(() => {});
    throw new TypeError(`The "scope" function of ${owner} must not be async.`);
  }
  if (typeof scope === "string" && scope.trim() !== "" && !MISSING_VALUE.test(scope.trim())) return scope;
  throw new Error(`${owner} has no scope: its function gave ${preview(scope)}. ${fix}`);
}
