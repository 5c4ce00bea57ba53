// Which call a streamed piece belongs to, when its index, id and name may each be missing, late, blank or repeated.
import type { ToolDefinition } from "#core";
import { isBlank, type Json, numberOf, recordOf, stringOf } from "../loose.ts";
import { argumentText, isFilled, isPlaceholder, isWhole, joinArguments, sameArguments } from "./arguments.ts";
import { fieldsBeyond, mergeOpaque } from "./opaque.ts";

export type WireCall = { id: string; name: string; args: string; extra: Json };
type Piece = WireCall & { index?: number };
type Draft = Omit<Piece, "args"> & { pieces: string[]; mayRepeat?: boolean };

const CALL_FIELDS = ["index", "id", "type", "function", "name", "arguments", "parameters", "args", "input"];

/** The calls of a message that came in one piece. */
export function wholeCalls(calls: Json[]): WireCall[] {
  return realCalls(
    calls.map(readWireCall).map(({ id, name, args, extra }) => ({ id, name, args: joinArguments([args]), extra })),
  );
}

const argumentsIn = (part: Json): unknown => part.arguments ?? part.parameters ?? part.args ?? part.input;

function readWireCall(call: Json): Piece {
  const inner = recordOf(call.function);
  const extra = fieldsBeyond(CALL_FIELDS, call);
  const innerExtra = fieldsBeyond(CALL_FIELDS, inner);
  if (!isBlank(innerExtra)) extra.function = innerExtra;
  return {
    index: numberOf(call.index),
    id: typeof call.id === "number" ? String(call.id) : stringOf(call.id).trim(),
    name: stringOf(inner.name ?? call.name),
    args: argumentText(argumentsIn(inner) ?? argumentsIn(call)),
    extra,
  };
}

/** Leaves out the empty call that some servers pad a reply with, and a call that is listed twice under one id. */
function realCalls(calls: WireCall[]): WireCall[] {
  const isEmpty = ({ name, args }: WireCall): boolean => name.trim() === "" && isPlaceholder(args);
  const isRepeat = (call: WireCall, at: number): boolean =>
    call.id !== "" &&
    calls.some(
      ({ id, name, args }, before) =>
        before < at && id === call.id && name === call.name && sameArguments(args, call.args),
    );
  return calls.filter((call, at) => !isEmpty(call) && !isRepeat(call, at));
}

const textOf = (draft: Draft): string => joinArguments(draft.pieces);
const opensObject = (piece: Piece): boolean => /^\s*(\{|$)/.test(piece.args);
/** Whole arguments that do not open with a brace: encoded twice, or a word for none. */
const isEncodedWhole = ({ args }: Piece): boolean => /^("\{.*\}"|null|\[\])$/s.test(args);

export class CallDeltas {
  readonly #drafts: Draft[] = [];
  readonly #tools: readonly ToolDefinition[];

  constructor(tools: readonly ToolDefinition[]) {
    this.#tools = tools;
  }

  /** Takes the deltas of one chunk, and returns whether they held anything new. */
  add(deltas: Json[]): boolean {
    const pieces = deltas.map(readWireCall);
    // Whole calls side by side in one list are separate calls, however alike they are.
    const areSeparate = this.#drafts.length === 0 && pieces.every(({ name, args }) => name && isWhole(args));
    return pieces.map((piece) => this.#place(piece, areSeparate)).includes(true);
  }

  #place(piece: Piece, isNew: boolean): boolean {
    if (!piece.id && !piece.name && !piece.args && isBlank(piece.extra)) return false;
    const earlier = isNew ? undefined : this.#nearest(piece);
    const relation = earlier ? this.#relate(earlier, piece) : "new";
    const draft: Draft = earlier && relation === "same" ? earlier : { id: "", name: "", extra: {}, pieces: [] };
    if (draft !== earlier) this.#drafts.push(draft);
    if (relation === "newOrResent") draft.mayRepeat = true;
    draft.index ??= piece.index;
    draft.id ||= piece.id;
    draft.name = this.#grownName(draft, piece.name) ?? draft.name;
    if (piece.args) draft.pieces.push(piece.args);
    mergeOpaque(draft.extra, piece.extra);
    return draft !== earlier || piece.args.trim() !== "";
  }

  calls(): WireCall[] {
    const kept: Draft[] = [];
    for (const draft of this.#drafts) {
      const previous = kept.at(-1);
      const original = draft.mayRepeat && kept.findLast((other) => isCopy(draft, other));
      if (original) mergeOpaque(original.extra, draft.extra);
      // The arguments came under another index than the name.
      else if (previous && !draft.name && !draft.id && !isFilled(textOf(previous)))
        previous.pieces = previous.pieces.concat(draft.pieces);
      else kept.push({ ...draft, pieces: [...draft.pieces] });
    }
    return realCalls(
      kept.map((draft) => ({ id: draft.id, name: draft.name, args: textOf(draft), extra: draft.extra })),
    );
  }

  /** The call that a piece would continue, if it continues any. */
  #nearest(piece: Piece): Draft | undefined {
    const { id, index } = piece;
    const hasId = (draft: Draft): boolean => id !== "" && draft.id === id;
    const hasIndex = (draft: Draft): boolean => index !== undefined && draft.index === index;
    const drafts = this.#drafts;
    const last = drafts.at(-1);
    const isUnindexed = index === undefined || last?.index === undefined;
    // Some servers count the index up with each piece of one call.
    const isMidArguments = !piece.name && !opensObject(piece) && Boolean(last?.pieces.length);
    return (
      drafts.findLast((draft) => hasId(draft) && hasIndex(draft)) ??
      drafts.findLast((draft) => hasIndex(draft) && !draft.id) ??
      drafts.findLast(hasId) ??
      drafts.findLast(hasIndex) ??
      (isUnindexed || isMidArguments ? last : undefined)
    );
  }

  #relate(draft: Draft, piece: Piece): "same" | "new" | "newOrResent" {
    const hasOtherId = piece.id !== "" && draft.id !== "" && piece.id !== draft.id;
    const hasOtherIndex = piece.index !== undefined && draft.index !== undefined && piece.index !== draft.index;
    if (piece.name && this.#grownName(draft, piece.name) === undefined) return "new";
    // No call begins in the middle of its arguments.
    if (!opensObject(piece) && !(piece.name && isEncodedWhole(piece))) return "same";
    if (!piece.name) return hasOtherId && isFilled(textOf(draft)) ? "new" : "same";
    if (!draft.name) return hasOtherId || hasOtherIndex ? "new" : "same";
    if (hasOtherId || hasOtherIndex) {
      const isGap = /^\s+$/.test(piece.args) && !hasOtherIndex;
      if (isGap && !isPlaceholder(textOf(draft)) && !isWhole(textOf(draft))) return "same";
      // Some servers mint an id or an index for every piece, so a mere start of arguments goes to a call that lacks them.
      const isStart = piece.args !== "" && !isWhole(piece.args) && draft.pieces.length === 0;
      return isStart && !(hasOtherId && hasOtherIndex) ? "same" : "new";
    }
    return isFilled(textOf(draft)) ? "newOrResent" : "same";
  }

  /** The name once `more` is added, or undefined if `more` is the name of another call. */
  #grownName({ name, pieces }: Draft, more: string): string | undefined {
    if (!name || !more || more === name) return name || more;
    const offered = this.#tools.map((tool) => tool.name);
    const isBegun = (start: string): boolean => offered.some((whole) => whole.startsWith(start));
    if (pieces.length === 0 && isBegun(name + more)) return name + more;
    if (pieces.length > 0 || offered.includes(name)) return undefined;
    if (more.startsWith(name)) return more;
    return offered.includes(more) ? undefined : name + more;
  }
}

/** A call that is announced again, with no id of its own and nothing different to say, is the same call. */
function isCopy(draft: Draft, other: Draft): boolean {
  if (draft.name !== other.name || (draft.id !== "" && other.id !== "" && draft.id !== other.id)) return false;
  const isSameIndex = draft.index === undefined || draft.index === other.index;
  const text = textOf(draft);
  return isSameIndex && (isPlaceholder(text) || sameArguments(textOf(other), text));
}
