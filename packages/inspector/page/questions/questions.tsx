import { useEffect, useRef, useState } from "preact/hooks";
import type { Answered, QuestionView } from "../../src/wire.ts";
import type { LiveChat } from "../chat/use-chat.ts";
import { count } from "../format.ts";
import { Question } from "./question.tsx";

/** How long no answer is taken after the questions have changed places. It outlasts a double click. */
const SETTLING_MS = 700;

/**
 * What the chat waits for. A question that has been answered, here or by someone else, keeps its place and shows the
 * answer, so that no other question moves under the pointer. It goes when it is dismissed, or new ones come.
 */
export function Questions({ chat: { summary, pending, steps } }: { chat: LiveChat }) {
  const shown = useRef<QuestionView[]>([]);
  const [results, setResults] = useState<Record<string, Answered>>({});
  const isPending = ({ id }: QuestionView) => pending.some((question) => question.id === id);
  const isOpen = (question: QuestionView) => isPending(question) && !results[question.id];

  // While a run holds the chat, that run does the asking.
  const isNew = (question: QuestionView) => isOpen(question) && !shown.current.some(({ id }) => id === question.id);
  const fresh = summary.status === "paused" ? pending.filter(isNew) : [];
  // Whoever was too late must get to read that, however soon the chat goes on.
  const staysOn = (question: QuestionView) => isOpen(question) || results[question.id]?.isStored === false;
  if (fresh.length > 0) shown.current = [...shown.current.filter(staysOn), ...fresh];

  const questions = shown.current;
  const isSettled = useIsSettled(questions.map(({ id }) => id).join());
  if (questions.length === 0) return null;

  function dismiss() {
    shown.current = [];
    setResults({ ...results });
  }
  const resultOf = (question: QuestionView) =>
    results[question.id] ??
    (isPending(question) ? undefined : { standing: steps.findLast(({ id }) => id === question.answerStep)?.gist });
  const open = questions.filter(isOpen).length;
  return (
    <section class="questions" aria-label="Questions">
      <header class="line">
        <span class="faint">
          {open === 0 ? "Nothing waits for an answer." : `Waiting for ${count(open, "answer")}.`}
        </span>
        <button type="button" class="link" disabled={open > 0} onClick={dismiss}>
          Dismiss
        </button>
      </header>
      {questions.map((question) => (
        <Question
          key={question.id}
          chat={summary.id}
          question={question}
          isReady={isSettled}
          result={resultOf(question)}
          onResult={(result) => setResults((known) => ({ ...known, [question.id]: result }))}
        />
      ))}
    </section>
  );
}

/** Whether `layout` has been the same for a while. */
function useIsSettled(layout: string): boolean {
  const [settled, setSettled] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(layout), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [layout]);
  return settled === layout;
}
