import { useState } from "preact/hooks";
import { AnswerButton, type FormProps } from "./answer-button.tsx";

/** Asks for a person's words, or for their choice of who speaks next. */
export function Reply({ question: { agent, choices }, send, verdict }: FormProps) {
  const [text, setText] = useState("");
  const button = (label: string, answer: string, isPrimary = false) => (
    <AnswerButton key={label} send={send} answer={() => answer} isPrimary={isPrimary}>
      {label}
    </AnswerButton>
  );
  return (
    <>
      <legend>{choices ? "Who speaks next?" : `What does ${agent} reply?`}</legend>
      <div class="answer">
        <div class="actions">
          {choices?.map((name) => button(name, name, true)) ?? (
            <>
              <textarea
                class="reply"
                rows={1}
                aria-label={`Reply as ${agent}`}
                placeholder={`Reply as ${agent}`}
                onInput={(event) => setText(event.currentTarget.value)}
              />
              {button("End the chat", "exit")}
            </>
          )}
          {text === "" ? button(`Leave it to ${agent}`, "") : button("Send", text, true)}
        </div>
        {verdict}
      </div>
    </>
  );
}
