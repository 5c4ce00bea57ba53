import type { ComponentChildren } from "preact";
import type { QuestionView } from "../../src/wire.ts";

/** Stores what `answer` gives, or shows what it throws. */
export type Send = (answer: () => unknown) => void;

/** There is no `send` while no answer is taken. A `verdict` stands in place of the actions. */
export type FormProps = { question: QuestionView; send?: Send; verdict?: ComponentChildren };

type Props = { send?: Send; answer(): unknown; isPrimary?: boolean; children: ComponentChildren };

/** The second click of a double click is no answer, whatever has come under the pointer since the first. */
export const AnswerButton = ({ send, answer, isPrimary, children }: Props) => (
  <button
    type="button"
    class={isPrimary ? "primary" : undefined}
    disabled={!send}
    onClick={(event) => event.detail < 2 && send?.(answer)}
  >
    {children}
  </button>
);
