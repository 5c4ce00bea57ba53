import { useState } from "preact/hooks";
import type { Detail, Editable } from "../../src/wire.ts";
import { post, useAction } from "../api.ts";
import { Problem } from "../parts/labels.tsx";
import { hrefOf } from "../route.ts";

type Edit = Pick<Editable, "text" | "isError">;

/** Edits that have not been forked, by chat and step. They outlast the panel, so closing it loses nothing. */
const drafts = new Map<string, Edit>();

addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

export function Fork({ chat, step, editable }: Detail & { chat: string }) {
  const key = JSON.stringify([chat, step.id]);
  const [edit, setEdit] = useState(drafts.get(key));
  const { isBusy, problem, act } = useAction();
  // A text area turns each line break into \n, which alone is no edit.
  const original = editable && { text: editable.text.replace(/\r\n?/g, "\n"), isError: editable.isError };
  const current = edit ?? original;

  function keep(next: Edit | undefined) {
    const isEdit = next && (next.text !== original?.text || next.isError !== original.isError);
    if (isEdit) drafts.set(key, next);
    else drafts.delete(key);
    setEdit(drafts.get(key));
  }

  async function fork() {
    const made = await post<{ chat: string }>("fork", { chat, at: step.id, edit });
    drafts.delete(key);
    location.assign(hrefOf(made));
  }

  return (
    <section aria-label="Fork" data-edited={edit !== undefined || undefined}>
      <h3>Fork</h3>
      <p class="faint">
        Copies the chat up to here, for your program to resume.
        {editable &&
          ` You may edit this step's ${editable.format === "json" ? "outcome first, as JSON" : "text first"}. All else stays as it is.`}
        {["question", "answer"].includes(step.kind) && " An approval whose call has not run is asked for again."}
      </p>
      {current && (
        <textarea
          class="code"
          aria-label="Outcome in the fork"
          value={current.text}
          onInput={(event) => keep({ ...current, text: event.currentTarget.value })}
        />
      )}
      {current?.isError !== undefined && (
        <label>
          <input
            type="checkbox"
            checked={current.isError}
            onChange={(event) => keep({ ...current, isError: event.currentTarget.checked })}
          />{" "}
          It is an error
        </label>
      )}
      <Problem text={problem} />
      <div class="actions">
        <button type="button" class="primary" disabled={isBusy} onClick={() => act(fork)}>
          {edit ? "Fork with this edit" : "Fork from here"}
        </button>
        {edit && (
          <button type="button" onClick={() => keep(undefined)}>
            Discard the edit
          </button>
        )}
      </div>
    </section>
  );
}
