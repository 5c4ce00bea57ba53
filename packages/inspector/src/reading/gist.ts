import {
  type Answer,
  type Finished,
  isRecord,
  type Message,
  type Question,
  type ToolCall,
  type ToolMessage,
} from "#core";
import { BRIEF, describe, oneLine } from "../values.ts";

export type CodeOutcome = { exitCode?: number; output?: string; problem?: string; isMessage?: true };

const BLOCKED = "(blocked by a hook)";

/** A step's outcome in one printable line. */
export function gistOf({ kind, outcome }: Finished): string {
  if (outcome === undefined || outcome === null) return kind === "message" || kind === "answer" ? BLOCKED : "";
  if (isRecord(outcome) && outcome.isBlocked) return BLOCKED;
  switch (kind) {
    case "message":
    case "model":
    case "reply": {
      const { content, toolCalls = [], toolResults = [] } = outcome as Message;
      const calls = toolCalls.map(({ name, args }) => `${name}(${JSON.stringify(args)})`);
      return oneLine([...toolResults.map((result) => result.content), content ?? "", ...calls].join(" "));
    }
    case "call":
      return oneLine(`${(outcome as ToolCall).name}(${JSON.stringify((outcome as ToolCall).args)})`);
    case "tool":
      return oneLine(`${(outcome as ToolMessage).name}: ${(outcome as ToolMessage).content}`);
    case "code": {
      const { exitCode, output = "", problem, isMessage } = outcome as CodeOutcome;
      return oneLine(problem ?? (isMessage ? output : `Exit code ${exitCode}. ${output}`));
    }
    case "question": {
      const question = outcome as Question;
      if (question.kind !== "approval") return "What is the reply?";
      const again = question.repeatsUnknownOutcome ? " again, although it may have taken effect" : "";
      return oneLine(`May ${question.toolCall.name} run${again}?`);
    }
    case "answer": {
      const answer = outcome as Answer;
      if (typeof answer === "string") return oneLine(answer) || "(Enter)";
      const { approve, by, reason, args } = answer;
      const verdict = `${approve ? "Approved" : "Refused"}${by ? ` by ${by}` : ""}`;
      if (args) return oneLine(`${verdict}, with the arguments edited to ${JSON.stringify(args)}`);
      return oneLine(reason && !approve ? `${verdict}: ${reason}` : verdict);
    }
    default:
      return oneLine(typeof outcome === "string" ? outcome : describe(outcome, BRIEF));
  }
}
