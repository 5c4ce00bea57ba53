import { isRecord } from "./values.ts";

const ITEMS_AT_ONCE = 500;
const PIECE_LENGTH = 2 ** 16;
/** A long list is looked for this far down, as in `{ value: { table: { rows } } }`. */
const MAX_DEPTH = 4;

/** The text that `JSON.stringify` gives for plain JSON, in pieces, so that a large table is never held as text too. */
export function* jsonPieces(json: unknown, ending = ""): Generator<string> {
  let piece = "";
  for (const part of partsOf(json, 0)) {
    piece += part;
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = "";
  }
  yield piece + ending;
}

function* partsOf(json: unknown, depth: number): Generator<string> {
  if (Array.isArray(json) && json.length > ITEMS_AT_ONCE) {
    for (let at = 0; at < json.length; at += ITEMS_AT_ONCE)
      yield (at === 0 ? "[" : ",") + JSON.stringify(json.slice(at, at + ITEMS_AT_ONCE)).slice(1, -1);
    yield "]";
  } else if (isRecord(json) && depth < MAX_DEPTH) {
    yield "{";
    for (const [at, [key, field]] of Object.entries(json)
      .filter(([, each]) => each !== undefined)
      .entries()) {
      yield `${at === 0 ? "" : ","}${JSON.stringify(key)}:`;
      yield* partsOf(field, depth + 1);
    }
    yield "}";
  } else {
    yield JSON.stringify(json);
  }
}
