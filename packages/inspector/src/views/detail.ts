import { type Finished, isRecord, printable } from "#core";
import { editableOf } from "../actions/edits.ts";
import type { Contents } from "../reading/contents.ts";
import { givenHistoriesOf, isRequest } from "../reading/transcript.ts";
import { BRIEF, describe } from "../values.ts";
import type { Detail } from "../wire.ts";
import { Previewer } from "./previews.ts";
import { rebuild, shownMessageOf, shownOf } from "./shown.ts";
import { messageViewOf, questionBefore, stepOf } from "./steps.ts";

export function findStep({ steps }: Contents, id: string): Finished {
  const step = steps.find((each) => each.id === id);
  if (!step) throw new Error(`This chat has no step "${id}".`);
  return step;
}

/** One step in full. Of the messages that a model was shown, it has the last `limit`. */
export function detailOf(stored: Contents, id: string, limit: number): Detail {
  const step = findStep(stored, id);
  const { artifact, ...rest } = isRecord(step.outcome) ? step.outcome : {};
  return {
    step: stepOf(step),
    input: step.kind === "tool" ? describe(step.input?.arguments) : undefined,
    ...(step.kind === "answer" && approvalOf(stored, step)),
    state: step.state && describe(step.state.value, BRIEF),
    outcome: describe(artifact === undefined ? step.outcome : rest, { ...BRIEF, characters: 20_000 }),
    shown: isRequest(step) ? shownOf(stored, step, limit) : undefined,
    editable: editableOf(step),
  };
}

function approvalOf({ steps }: Contents, step: Finished): Pick<Detail, "input" | "editedInput" | "by"> {
  const question = questionBefore(steps, step);
  if (question?.kind !== "approval" || !isRecord(step.outcome)) return {};
  const { args, by } = step.outcome;
  return {
    input: describe(question.toolCall.args),
    editedInput: args ? describe(args) : undefined,
    by: by ? printable(String(by)) : undefined,
  };
}

/** The images and artifacts of a step, of `history:<chat>:<index>`, or of a request's message, `shown:<step>:<index>`. */
export function previewerAt(stored: Contents, id: string): Previewer {
  const previewer = new Previewer(id);
  const [place, position = "", index] = id.split(":");
  if (place === "history") {
    const earlier = givenHistoriesOf(stored)
      .flat()
      .find((placed) => placed.id === id);
    if (earlier) messageViewOf(earlier.message, previewer);
  } else if (place === "shown") {
    const step = findStep(stored, position);
    const message = isRequest(step) && rebuild(stored, step).messages[Number(index)];
    if (message) shownMessageOf(message, previewer);
  } else stepOf(findStep(stored, id), previewer);
  return previewer;
}
