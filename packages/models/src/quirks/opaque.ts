// Reasoning and signatures, which a provider wants back just as it sent them.
import { isRecord } from "#core";
import { fieldsWhere, isBlank, type Json } from "../loose.ts";

/** Not every unknown field may go back: servers refuse fields of their own replies, such as `annotations`. */
const MESSAGE_FIELDS = /reason(?!$)|think|thought|signature|encrypted|opaque|extra_content|provider_specific/i;
/** Fields whose text comes in pieces. The others, such as `type` and `format`, come whole, often on every piece. */
const GROWING = /^(text|summary|content|thinking|thought|reasoning(_content|_text)?)$/;
const SECRET_PIECES = /signature|encrypted|opaque/i;

export function opaqueFieldsOf(message: Json): Json {
  return fieldsWhere(message, (key) => message[key] != null && MESSAGE_FIELDS.test(key));
}

export function fieldsBeyond(known: string[], object: Json): Json {
  return fieldsWhere(object, (key) => !known.includes(key) && !isBlank(object[key]));
}

/** Adds one delta's fields to what came before. */
export function mergeOpaque(whole: Json, delta: Json): void {
  for (const [key, next] of Object.entries(delta)) {
    if (key === "__proto__" || next == null) continue;
    const before = Object.hasOwn(whole, key) ? whole[key] : undefined;
    if (typeof before === "string" && typeof next === "string") {
      const grows = GROWING.test(key) || (SECRET_PIECES.test(key) && next !== before);
      whole[key] = grows ? before + next : next || before;
    } else if (Array.isArray(before) && Array.isArray(next)) mergeBlocks(before, next);
    else if (isRecord(before) && isRecord(next)) mergeOpaque(before, next);
    else whole[key] = next;
  }
}

function mergeBlocks(blocks: unknown[], [first, ...rest]: unknown[]): void {
  const last = blocks.at(-1);
  if (isRecord(last) && isRecord(first) && continues(last, first)) mergeOpaque(last, first);
  else if (first !== undefined) blocks.push(first);
  for (const block of rest) blocks.push(block);
}

/** A signature closes a block of text, and an encrypted block always comes whole. */
function continues(last: Json, next: Json): boolean {
  const isSameBlock =
    last.type === next.type && last.index === next.index && (!last.id || !next.id || last.id === next.id);
  return isSameBlock && !last.signature && Object.keys(last).some((key) => GROWING.test(key));
}
