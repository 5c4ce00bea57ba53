import type { Message } from "./messages.ts";
import type { ModelReply } from "./model.ts";
import type { StopReason, UnknownOutcome, Usage } from "./result.ts";

/** What every event has. */
type Placed = {
  /**
   * A position in the run, such as "3.1", which is inside "3" and "". A model request, its deltas and the message that
   * it leads to all have the same one.
   */
  id: string;
  /** 0 outside nested chats and monologues. */
  depth: number;
  /** Set when the event comes from the journal, and is not new. */
  replayed?: true;
};

/** `name` is the model's id, or the tool's name. */
type StepFacts = Placed & { kind: "model" | "tool" | "code"; agent: string; name: string; toolCallId?: string };

/** More events may be added. */
export type ChatEvents = {
  /** The opening message and each new one. */
  message: Placed & { message: Message };
  /** `isAnswer` marks text that is meant for the outermost chat, although a monologue writes it at a greater depth. */
  textDelta: Placed & { agent: string; to: string; text: string; isAnswer: boolean };
  /** The text streamed under this id so far is no answer after all: it led to a private call, or the request is retried. */
  textDiscarded: Placed & { agent: string };
  reasoningDelta: Placed & { agent: string; text: string };
  toolProgress: Placed & { agent: string; toolCallId: string; data: unknown };
  /** A call was cut off, and may or may not have taken effect. */
  outcomeUnknown: Placed & UnknownOutcome;
  /** A model request failed and is tried again. */
  retry: Placed & { agent: string; reason: string };
  /** A chat begins: this one, one of a sequence, or a nested one. */
  start: Placed & { sender: string; recipient: string };
  end: Placed & { stopReason: StopReason; usage: Usage };
  /** A model request, a tool or code begins to run. One that is read from a journal fires neither this nor `stepEnd`. */
  stepStart: StepFacts;
  /**
   * `error` is a failure's message, without a tool's or code's own words, which no hook has checked yet. `errorType`
   * is its code or class. `answeredBy` is the id of the model that took over, as after a fallback.
   */
  stepEnd: StepFacts & { usage?: ModelReply["usage"]; answeredBy?: string; error?: string; errorType?: string };
};

/** Something that happens in a running chat. `type` says what, and `ChatEvents` lists the fields of each type. */
export type ChatEvent = { [Type in keyof ChatEvents]: { type: Type } & ChatEvents[Type] }[keyof ChatEvents];

export type Emit = <Type extends keyof ChatEvents>(type: Type, payload: ChatEvents[Type]) => void;

/** Runs a step's work inside something of its own, such as a trace's span. It is called right after `stepStart`. */
export type StepWrapper = <T>(id: string, work: () => Promise<T>) => Promise<T>;
