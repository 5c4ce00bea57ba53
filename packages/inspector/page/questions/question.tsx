import type { Answered, QuestionView } from "../../src/wire.ts";
import { post, useAction } from "../api.ts";
import { Problem } from "../parts/labels.tsx";
import type { Send } from "./answer-button.tsx";
import { Approval } from "./approval.tsx";
import { Reply } from "./reply.tsx";

/** Without `isStored`, no answer was sent from this page. */
type Result = Partial<Answered>;

type Props = {
  chat: string;
  question: QuestionView;
  isReady: boolean;
  result?: Result;
  onResult(result: Answered): void;
};

export function Question({ chat, question, isReady, result, onResult }: Props) {
  const { isBusy, problem, act } = useAction();
  const send: Send = (answer) =>
    act(async () => onResult(await post<Answered>("answer", { chat, question: question.id, answer: answer() })));
  const form = { question, send: isReady ? send : undefined, verdict: result && <Verdict {...result} /> };
  return (
    <fieldset disabled={isBusy || result !== undefined} data-answered={result !== undefined || undefined}>
      {question.call ? <Approval {...form} call={question.call} /> : <Reply {...form} />}
      {!result && <Problem text={problem} />}
    </fieldset>
  );
}

function Verdict({ isStored, standing }: Result) {
  if (isStored)
    return (
      <p class="verdict" role="status">
        The answer is stored. <b>{standing}</b>
      </p>
    );
  const isLost = isStored === false;
  return (
    <p class={isLost ? "verdict lost" : "verdict"} role={isLost ? "alert" : "status"}>
      {isLost && "Your answer was not stored. "}
      {standing ? "Another came first, and it stands: " : "The chat went on without an answer to this."}
      <b>{standing}</b>
    </p>
  );
}
