import { useState } from "preact/hooks";
import type { Call } from "../../src/wire.ts";
import { AnswerButton, type FormProps } from "./answer-button.tsx";

function parseArguments(text: string): object {
  let args: unknown;
  try {
    args = JSON.parse(text, (_, value) => {
      if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
      throw new RangeError(`${value} is too large to be kept exactly`);
    });
  } catch (error) {
    throw new Error(`The edited arguments are not JSON that can be used: ${(error as Error).message}`);
  }
  // Null would be read as no edit, and approve the call as it was.
  if (typeof args !== "object" || args === null) throw new Error("The edited arguments must be a JSON object.");
  return args;
}

export function Approval({ question, call, send, verdict }: FormProps & { call: Call }) {
  const { agent, isRepeat, editable } = question;
  const [edited, setEdited] = useState<string>();
  const [reason, setReason] = useState("");
  const [name, setName] = useState(sessionStorage.getItem("name") ?? "");
  const by = name.trim() || undefined;
  const args = () => (edited === undefined || edited === editable ? undefined : parseArguments(edited));
  function onName(typed: string) {
    sessionStorage.setItem("name", typed);
    setName(typed);
  }
  return (
    <>
      <legend>
        May {agent} run <span class="code">{call.name}</span>?
      </legend>
      {isRepeat && <p class="warning">The same call was cut off earlier, and may have taken effect.</p>}
      {/* Never cut short, since an approval covers all of it. */}
      <div class="text code">{call.args}</div>
      {edited !== undefined && (
        <textarea
          class="code edit"
          aria-label="Edited arguments"
          spellcheck={false}
          rows={Math.min(10, edited.split("\n").length)}
          value={edited}
          onInput={(event) => setEdited(event.currentTarget.value)}
        />
      )}
      <div class="answer">
        <div class="actions">
          <textarea
            class="reply"
            rows={1}
            aria-label="A reason to refuse (optional)"
            placeholder="A reason to refuse (optional)"
            onInput={(event) => setReason(event.currentTarget.value)}
          />
          <input
            class="name"
            aria-label="Your name (optional)"
            placeholder="Your name (optional)"
            value={name}
            onInput={(event) => onName(event.currentTarget.value)}
          />
          <span class="buttons">
            {editable && (
              <button type="button" onClick={() => setEdited(edited === undefined ? editable : undefined)}>
                {edited === undefined ? "Edit arguments" : "Discard the edit"}
              </button>
            )}
            <AnswerButton send={send} answer={() => ({ approve: false, reason: reason.trim() || undefined, by })}>
              Refuse
            </AnswerButton>
            <AnswerButton send={send} answer={() => ({ approve: true, args: args(), by })} isPrimary>
              {edited === undefined ? "Approve" : "Approve as edited"}
            </AnswerButton>
          </span>
        </div>
        {verdict}
      </div>
    </>
  );
}
