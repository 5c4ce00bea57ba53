import {
  type Finished,
  type Message,
  type ModelReply,
  printable,
  type Question,
  type ToolCall,
  type ToolMessage,
} from "#core";
import { type CodeOutcome, gistOf } from "../reading/gist.ts";
import { describe, plainJson } from "../values.ts";
import type { Call, MessageView, QuestionView, Result, Step } from "../wire.ts";
import { Previewer } from "./previews.ts";

export function callOf({ id, name, args, rawArgs }: ToolCall): Call {
  return { id, name: printable(name), args: rawArgs === undefined ? describe(args) : printable(rawArgs) };
}

function resultOf(result: ToolMessage, previewer: Previewer): Result {
  const { toolCallId: callId, name, content, isError = false, outcomeUnknown } = result;
  const isUnknown = outcomeUnknown && true;
  return {
    callId,
    name: printable(name),
    text: printable(content),
    isError,
    isUnknown,
    previews: previewer.of(result),
  };
}

export function messageViewOf(message: Message, previewer: Previewer): MessageView {
  return {
    from: printable(message.from),
    to: printable(message.to),
    text: printable(message.content ?? ""),
    exitCode: message.exitCode,
    calls: (message.toolCalls ?? []).map(callOf),
    results: (message.toolResults ?? []).map((result) => resultOf(result, previewer)),
    previews: previewer.of(message),
  };
}

/** The question that an `answer` step answers. */
export function questionBefore(steps: Finished[], answer: Finished): Question | undefined {
  const id = answer.id.replace(/\d+$/, (last) => `${Number(last) - 1}`);
  return steps.find((step) => step.id === id && step.kind === "question")?.outcome as Question | undefined;
}

/** The id of the step that answers a `question` step, or will. */
export const answerIdOf = ({ id }: Finished): string => id.replace(/\d+$/, (last) => `${Number(last) + 1}`);

export function questionViewOf(question: Question, steps: Finished[]): QuestionView {
  const { id, agent, kind } = question;
  const asked = steps.findLast((step) => step.kind === "question" && (step.outcome as Question).id === id) as Finished;
  const body =
    question.kind === "approval"
      ? {
          call: callOf(question.toolCall),
          isRepeat: question.repeatsUnknownOutcome,
          editable: asked.parameters && plainJson(question.toolCall.args, 2),
        }
      : { choices: question.choices };
  return { id, agent: printable(agent), kind, answerStep: answerIdOf(asked), ...body };
}

/** A step for the page, without what a model was shown, which is sent when it is asked for. */
export function stepOf(step: Finished, previewer: Previewer = new Previewer(step.id)): Step {
  const { id, chat, kind, agent, at, ms, outcome, shown } = step;
  const common = { id, chat, kind, agent: printable(agent), at, ms, isEdited: step.replaced };
  if (kind === "message" && outcome) return { ...common, gist: "", said: messageViewOf(outcome as Message, previewer) };
  const base = { ...common, gist: gistOf(step) };
  if (kind === "tool") {
    const result = resultOf(outcome as ToolMessage, previewer);
    return { ...base, name: result.name, result, isError: result.isError, setsState: step.state && true };
  }
  if (kind === "call") return { ...base, call: callOf(outcome as ToolCall) };
  if (kind === "code") return { ...base, name: "code", isError: (outcome as CodeOutcome).exitCode !== 0 };
  if (kind !== "model") return base;
  const { usage } = outcome as ModelReply;
  return { ...base, name: printable(shown?.model ?? "model"), usage, inMonologue: shown?.outer !== undefined };
}
