import { isRecord, preview } from "../util/values.ts";
import type { ToolCall } from "./messages.ts";

/** More kinds may be added. */
export type QuestionBody =
  /** `choices` lists the candidates when a person picks a group's next speaker. */
  | { kind: "input"; choices?: string[] }
  /**
   * The call holds the validated arguments, which are the ones that will run. `repeatsUnknownOutcome` warns that the
   * same call was cut off earlier, and may have taken effect.
   */
  | { kind: "approval"; toolCall: ToolCall; repeatsUnknownOutcome?: true };

/**
 * Something that a chat asks a person: whether a call may run, or what an agent should say. Give its `id` with the
 * answer. `agent` is the name of the agent that asks.
 */
export type Question = { id: string; agent: string } & QuestionBody;

/** A person's decision on a call. */
export type Approval = {
  /** Whether the call may run. */
  approve: boolean;
  /** Arguments that take the place of the call's own. */
  args?: Record<string, unknown>;
  /** Why it was refused. The model reads this. */
  reason?: string;
  /** Whoever decided, for the journal. */
  by?: string;
};

/**
 * A person's answer to a question. One of the kind "approval" takes the object. One of the kind "input" takes text,
 * where "" lets the agent reply by itself and "exit" ends the chat.
 */
export type Answer = string | Approval;

/** Refuses an answer that would be misread: the text "no" must not pass for consent, nor an edit be ignored. */
export function checkAnswer(question: Question, answer: unknown): Answer {
  if (question.kind === "input" && typeof answer === "string") return answer;
  let fault = `not ${preview(answer)}`;
  if (question.kind === "approval" && isRecord(answer)) {
    const given = Object.entries(answer).filter(([, value]) => value !== undefined && value !== null);
    const { approve, args = {}, reason = "", by = "", ...rest } = Object.fromEntries(given);
    const [unknownKey] = Object.keys(rest);
    const isTyped =
      typeof approve === "boolean" && isRecord(args) && typeof reason === "string" && typeof by === "string";
    if (unknownKey) fault = `and has no key "${unknownKey}"`;
    else if (isTyped && (approve || !answer.args)) return JSON.parse(JSON.stringify(Object.fromEntries(given)));
  }
  const expected =
    question.kind === "input"
      ? 'a string ("" is Enter)'
      : "{ approve: true, args?, by? } or { approve: false, reason?, by? }";
  throw new TypeError(`The ${question.kind} question for ${question.agent} takes ${expected}, ${fault}.`);
}
