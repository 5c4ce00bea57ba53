import { isRequired, type ModelRequest, type SuggestedCall } from "#core";
import { type Piece, textOf } from "../runtime/completion.ts";

/** A number that the model is less sure of than this is one of many that it might have written. */
const SURE = 0.5;
/** Longer text is the model's own composition, such as code, and may hold any number. */
const LONGEST_VALUE = 40;

/**
 * Whether a call rests on a made-up number: one in a required argument, which the model was unsure of and which
 * stands nowhere in the request. A number that it converted ("five", "5%") is not in the request either, but is sure.
 */
export function isGuess({ name, args }: SuggestedCall, pieces: Piece[], request: ModelRequest): boolean {
  const said = request.messages.map((message) => [message.content, "toolCalls" in message && message.toolCalls]);
  const known = new Set(JSON.stringify([request.system, said, request.tools]).match(/\d+/g));
  const parameters = request.tools.find((tool) => tool.name === name)?.parameters ?? {};
  const start = textOf(pieces).indexOf(String(args));
  return valuesOf(String(args)).some(({ key, value, index }) => {
    if (!isRequired(parameters, key) || value.length > LONGEST_VALUE) return false;
    const isNew = value.match(/\d+/g)?.some((digits) => !known.has(digits));
    return isNew && confidenceIn(pieces, start + index, start + index + value.length) < SURE;
  });
}

/** The numbers and the insides of strings in a JSON object, each with the argument that it is part of. */
function valuesOf(json: string): { key: string; value: string; index: number }[] {
  const values = [];
  let [depth, key] = [0, ""];
  for (const { 0: mark, 1: inside, 2: colon, index } of json.matchAll(/"((?:\\.|[^"\\])*)"(:)?|[{}]|\d[\d.e+-]*/gi)) {
    if (mark === "{" || mark === "}") depth += mark === "{" ? 1 : -1;
    else if (!colon) values.push({ key, value: inside ?? mark, index: inside === undefined ? index : index + 1 });
    else if (depth === 1) key = JSON.parse(`"${inside}"`);
  }
  return values;
}

function confidenceIn(pieces: Piece[], start: number, end: number): number {
  let [at, product] = [0, 1];
  for (const { text, confidence = 1 } of pieces) {
    if (at < end && at + text.length > start) product *= confidence;
    at += text.length;
  }
  return product;
}
