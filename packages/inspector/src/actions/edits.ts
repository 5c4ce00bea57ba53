// A step's outcome as a person edits it for a fork, and the outcome that their edit stands for.
import { type Finished, isRecord, type Message, messageOf, type ToolMessage } from "#core";
import type { CodeOutcome } from "../reading/gist.ts";
import type { Editable } from "../wire.ts";

const text = (value: string): Editable => ({ format: "text", text: value });
const json = (value: unknown): Editable => ({ format: "json", text: JSON.stringify(value, null, 2) });

export function editableOf({ kind, outcome }: Finished): Editable | undefined {
  switch (kind) {
    case "message":
    case "model":
    case "reply": {
      const { content = null, toolCalls, toolResults } = (outcome ?? {}) as Partial<Message>;
      // A replacement cannot hold results. Each is edited at its tool step.
      if (toolResults) return undefined;
      if (!toolCalls) return text(content ?? "");
      return json({
        content,
        toolCalls: toolCalls.map(({ id, name, args, rawArgs }) => ({ id, name, args: rawArgs ?? args })),
      });
    }
    case "tool": {
      const { content, isError = false } = outcome as ToolMessage;
      return { ...text(content), isError };
    }
    case "code": {
      const { exitCode, output = "", problem } = outcome as CodeOutcome;
      return { ...text(problem ?? output), isError: exitCode !== 0 };
    }
    case "call":
    case "chats":
    case "question":
    case "window":
      return undefined;
    case "needsApproval":
      return json(outcome === true);
    case "answer":
      return isRecord(outcome) ? json(outcome) : text(String(outcome ?? ""));
    case "speaker":
      return text(typeof outcome === "string" ? outcome : "");
    default:
      return typeof outcome === "string" ? text(outcome) : json(outcome ?? null);
  }
}

/** What to give `forkChat` as `replace`: the step's outcome, with nothing changed but what was edited. */
export function editedOutcome(step: Finished, edit: { text: string; isError?: boolean }): unknown {
  const editable = editableOf(step);
  if (!editable) throw new Error(`The outcome of step ${step.id} cannot be edited.`);
  const edited = editable.format === "json" ? parse(edit.text) : withLineBreaksOf(editable.text, edit.text);
  const outcome = isRecord(step.outcome) ? step.outcome : {};
  const { isError = editable.isError } = edit;
  const keepsKind = isError === editable.isError;
  switch (step.kind) {
    case "message":
    case "model":
    case "reply":
      if (editable.format === "text") return { ...outcome, content: edited };
      return isRecord(edited) ? { ...outcome, content: null, toolCalls: undefined, ...edited } : edited;
    case "tool":
      return {
        ...outcome,
        content: edited,
        ...(!keepsKind && { isError: isError || undefined, outcomeUnknown: undefined }),
      };
    case "code":
      if (keepsKind) return { ...outcome, [outcome.problem === undefined ? "output" : "problem"]: edited };
      return { exitCode: isError ? 1 : 0, output: edited, artifact: outcome.artifact, isMessage: outcome.isMessage };
    default:
      return edited;
  }
}

function parse(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch (cause) {
    throw new SyntaxError(`The edit is not JSON: ${messageOf(cause)}`, { cause });
  }
}

/** A text area turns every line break into \n. */
function withLineBreaksOf(original: string, edited: string): string {
  if (edited === original.replace(/\r\n?/g, "\n")) return original;
  return original.includes("\r\n") && !/(?<!\r)\n/.test(original) ? edited.replace(/\r?\n/g, "\r\n") : edited;
}
