import type { Input, ToolCall } from "../types/messages.ts";
import type { RequestMessage, ToolDefinition } from "../types/model.ts";
import type { JsonSchema, Schema } from "../types/schema.ts";
import { type JournalEntry, JournalError } from "../types/store.ts";
import { isRecord, preview } from "../util/values.ts";

export const FORMAT = 2;

/** More kinds may be added. */
export type StepKind =
  | "message"
  | "model"
  | "tool"
  | "code"
  | "call"
  | "chats"
  | "needsApproval"
  | "question"
  | "answer"
  | "recall"
  | "reply"
  | "speaker"
  | "summary"
  | "system"
  | "window";

/** A client's order for a named chat. It comes before the header, which only a worker with the agents can write. */
export type Submission = { type: "submission"; format: number; at: number; name: string; input: unknown };

export type Header = {
  type: "header";
  format: number;
  runId: string;
  createdAt: string;
  opening: Record<string, unknown>;
  /** A rerun has no `at`, since it copies no step. */
  forkOf?: { chatId: string; at?: string };
  /** Set when the chat takes its tools' results from the one in `forkOf`, and never runs them. */
  rerun?: true;
};

/** `chat` is the position of the chat or monologue that the step belongs to. A lone outermost chat's is empty. */
export type Position = {
  id: string;
  chat: string;
  kind: StepKind;
  agent: string;
  input?: Record<string, unknown>;
  at: number;
};

/** What a model was shown, for readers. Its messages are a range of its chat's, so the journal grows linearly. */
export type Shown = {
  model: string;
  /** Left out when it is made from the context, which is never stored. */
  system?: string;
  tools: readonly ToolDefinition[];
  /** For a monologue, the chat whose messages so far come before its own. */
  outer?: string;
  /** Set when the agent's earlier monologues in that chat stand among those messages. */
  remembers?: true;
  start: number;
  end: number;
  /** The messages before `start` that were shown all the same, being the question. */
  kept?: number[];
  /** What stood in for the messages before `start`. */
  note?: string;
  /** Set when the model was asked about the messages, for a summary or a speaker, and did not reply to them. */
  prompt?: string;
  /** What followed the prompt, when the model's pick of a speaker was corrected. */
  followUp?: RequestMessage[];
  /** The agent's `maxToolResultLength`. */
  resultLimit?: number;
  /** Set when each message of another agent named its speaker. */
  inGroup?: true;
  /** If the model was told handles, those of the results with an artifact, in order. */
  handles?: string[];
  /** Set when a hook may have changed the messages. */
  hooked?: true;
};

/** Written before a side effect. Without a matching step, its outcome is unknown. */
export type Started = Position & { type: "started"; attempt?: Attempt };
/** Identifies a call that must not simply run twice. Both hashes are of its name and arguments: as written, and as checked. */
export type Attempt = { call: string; checkedCall?: string; idempotencyKey: string };
/** The whole state after a call's updates. Versions count up in the order in which calls finished. */
export type StateChange = { version: number; value: unknown };
/** Takes back a `started`: the code was stopped between its calls, and may be executed again. */
export type Suspended = Position & { type: "suspended" };
/** A call that is left for the workers of `queue`, who write its step. A later one for the same step replaces it. */
export type Dispatch = Position & { type: "dispatch" } & RemoteCall;
export type RemoteCall = {
  queue: string;
  tool: string;
  call: ToolCall;
  idempotencyKey: string;
  isApproved: boolean;
  /** Set when hooks must see the result before the journal does. */
  isHooked?: true;
  isFromScript?: true;
  attempt?: Attempt;
  state?: unknown;
  artifacts: { handle: string; artifact: unknown }[];
};
export type Finished = Position & {
  type: "step";
  ms: number;
  shown?: Shown;
  outcome?: unknown;
  /** Set when the outcome has been through hooks. */
  hooked?: true;
  /** For a message that a model wrote, the id of that request. */
  writtenAt?: string;
  state?: StateChange;
  /** Repeated here if the outcome is unknown, as a fork has no `started`. */
  attempt?: Attempt;
  /** For an approval question, the schema that edited arguments must fit. */
  parameters?: JsonSchema;
  replaced?: true;
};
export type StoredValue = { type: "value"; hash: string; value: unknown };
/** After a `halt`, unlike an `end`, a resume runs the chat again, and may go on under a larger budget. */
export type End = {
  type: "end" | "halt";
  at: number;
  chats: Record<string, unknown>[];
  windows?: Record<string, SavedWindow>;
};

/** `start` is the id of the first message in an agent's window. */
export type SavedWindow = { start: string; summary: string };

/** Begins a turn of a thread. Its steps stand under its `id`, which counts from 1. */
export type TurnEntry = {
  type: "turn";
  format: number;
  runId: string;
  id: string;
  at: number;
  /** The sender's own id for the message. */
  key?: string;
  /** In a rerun, the thread that it takes its results from. `key` is then the id of the turn there. */
  rerunOf?: string;
  /** The turn with no reply that this one tries again. */
  retries?: string;
  sender: string;
  recipient: string;
  message: Input;
  output?: Schema;
  outputRetries?: number;
  /** The earliest turn whose messages it is given. */
  from: number;
  /** What the turns before it have left. `handles` counts their artifacts, and `unresolved` is by `Attempt.call`. */
  before: {
    state: unknown;
    speaker?: string;
    handles: number;
    foundTools?: string[];
    windows: Record<string, SavedWindow>;
    unresolved: Record<string, { idempotencyKey: string; needsApproval: boolean }>;
  };
  /** On some turns, short hashes of the keys of those before. */
  ids?: string[];
};

/** Why a run stopped short of its end. A crash leaves none. */
export type Stop = {
  type: "stop";
  at: number;
  reason: "paused" | "budget" | "humanExit" | "aborted" | "failed";
  error?: { type: string; message?: string };
};

/** A journal's entries, checked and indexed. */
export type Recording = {
  header: Header;
  steps: Map<string, Finished>;
  started: Map<string, Started>;
  suspended: Map<string, Suspended>;
  dispatched: Map<string, Dispatch>;
  values: Map<string, unknown>;
  /** The latest budget that the chat was given, encoded. */
  budget?: unknown;
  /** The first state, if one was given. */
  state?: unknown;
  end?: End;
  /** Set if nothing has happened since. */
  halt?: End;
  /** Likewise. */
  stop?: Stop;
};

const isPosition = (entry: JournalEntry): boolean =>
  typeof entry.id === "string" && typeof entry.kind === "string" && typeof entry.agent === "string";

function headerPlace(entries: readonly JournalEntry[]): number {
  const at = entries.findIndex(({ type }) => type !== "submission");
  return at < 0 ? entries.length : at;
}

/** False for a new chat, and for one that is only submitted. */
export const hasBegun = (entries: readonly JournalEntry[]): boolean => entries.length > headerPlace(entries);

/** Throws for a chat that is unknown, or that a newer version wrote. */
export function firstEntry(chatId: string, [first]: readonly JournalEntry[]): JournalEntry {
  if (!first || first.type === "results")
    throw new JournalError("unknownChat", `The store has no chat "${chatId}". store.list() gives those that it has.`);
  if (typeof first.format === "number" && first.format > FORMAT) {
    const formats = `has format ${first.format}, and this version of conversable reads up to ${FORMAT}`;
    throw new JournalError("newerFormat", `The journal of chat "${chatId}" ${formats}. Upgrade to a newer version.`);
  }
  return first;
}

export function readRecording(chatId: string, entries: readonly JournalEntry[]): Recording {
  firstEntry(chatId, entries);
  if (!hasBegun(entries))
    throw new JournalError("unknownChat", `Chat "${chatId}" is submitted, but no worker has begun it yet.`);
  const place = headerPlace(entries);
  const header = firstEntry(chatId, entries.slice(place, place + 1));
  if (header.type !== "header" || ![1, FORMAT].includes(header.format as number) || !isRecord(header.opening))
    throw damaged(chatId, place + 1, header);

  const migrate = header.format === 1 ? fromFormat1 : (step: Finished) => step;
  const recording: Recording = {
    header: header as Header,
    steps: new Map(),
    started: new Map(),
    suspended: new Map(),
    dispatched: new Map(),
    values: new Map(),
  };
  entries.forEach((entry, at) => {
    if (at <= place) return;
    const { type } = entry;
    const id = entry.id as string;
    const isNew = isPosition(entry) && !recording.steps.has(id);
    // A cluster's client leaves a thread's later messages between any two entries.
    if (type === "submission") return;
    recording.halt = undefined;
    if (type !== "halt") recording.stop = undefined;
    if (type === "step" && isNew) recording.steps.set(id, migrate(entry as Finished));
    else if (type === "started" && isNew) recording.started.set(id, entry as Started);
    else if (type === "suspended" && isNew && recording.started.delete(id))
      recording.suspended.set(id, entry as Suspended);
    else if (type === "budget") recording.budget = entry.budget;
    else if (type === "turn" && typeof id === "string" && isRecord(entry.before)) beginTurn(recording);
    else if (type === "state") recording.state = entry.state;
    else if (type === "stop") recording.stop = entry as Stop;
    else if (type === "dispatch" && isNew && isRecord(entry.call)) recording.dispatched.set(id, entry as Dispatch);
    else if (type === "value" && typeof entry.hash === "string") recording.values.set(entry.hash, entry.value);
    else if ((type === "end" || type === "halt") && Array.isArray(entry.chats)) recording[type] = entry as End;
    else throw damaged(chatId, at + 1, entry);
  });
  return recording;
}

/** Of a thread, a recording tells how its latest turn stands. */
function beginTurn(recording: Recording): void {
  Object.assign(recording, { end: undefined, budget: undefined } satisfies Partial<Recording>);
  recording.dispatched.clear();
}

/** Format 1 told of an unknown outcome only in the words for the model. */
function fromFormat1(step: Finished): Finished {
  const { kind, outcome } = step;
  if ((kind !== "tool" && kind !== "code") || !isRecord(outcome)) return step;
  const problem = String(outcome.isError ? outcome.content : outcome.problem);
  return problem.includes("its outcome is unknown, because")
    ? { ...step, outcome: { ...outcome, outcomeUnknown: "interrupted" } }
    : step;
}

function damaged(chatId: string, line: number, entry: JournalEntry): JournalError {
  const where = `entry ${line} does not belong there: ${preview(entry)}`;
  return new JournalError(
    "damaged",
    `The journal of chat "${chatId}" is damaged: ${where}. Restore it, or delete the chat.`,
  );
}

/** Orders step ids as they stand in the chat: 2.9 before 2.10, and a code step after the calls under it. */
export function comparePositions(left: string, right: string): number {
  const [a, b] = [left.split("."), right.split(".")];
  const at = a.findIndex((part, index) => part !== b[index]);
  return at < 0 || at === b.length ? b.length - a.length : Number(a[at]) - Number(b[at]);
}

export const positionAfter = (id: string): string => id.replace(/\d+$/, (last) => `${Number(last) + 1}`);

/** The positions that `id` is under, outermost first, apart from the run's own. */
export function scopesOf(id: string): string[] {
  return Array.from(id.matchAll(/\./g), ({ index }) => id.slice(0, index));
}
