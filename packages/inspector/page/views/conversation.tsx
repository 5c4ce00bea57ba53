import { useEffect, useMemo, useState } from "preact/hooks";
import { useFind } from "../chat/find.ts";
import { type Fold, type Row, rowsOf } from "../chat/rows.ts";
import type { LiveChat } from "../chat/use-chat.ts";
import { count } from "../format.ts";
import { Problem } from "../parts/labels.tsx";
import { LongList } from "../parts/long-list.tsx";
import { MarksContext } from "../parts/marks.ts";
import { RowView } from "../parts/row.tsx";
import { Text } from "../parts/text.tsx";
import type { Route } from "../route.ts";

const ENDINGS: Record<string, string> = {
  running: "Running…",
  paused: "Paused until a person answers.",
  answered: "It has been answered. The chat goes on when your program resumes it.",
  failed: "It failed. It is tried again when your program resumes it.",
  aborted: "It was aborted. It goes on when your program resumes it.",
  budget: "It is out of budget. It goes on when your program resumes it with a larger one.",
  unfinished: "No run holds this chat. It goes on when your program resumes it.",
};

export function Conversation({ chat, route }: { chat: LiveChat; route: Route }) {
  const all = useMemo(() => rowsOf(chat), [chat.steps, chat.unanswered.length]);
  const [folding, setFolding] = useState({ areOpen: false, exceptions: new Set<string>() });
  const [query, setQuery] = useState(route.find ?? "");
  const [startKey, setStartKey] = useState<string>();
  useEffect(() => setQuery(route.find ?? ""), [route.find]);
  const { found, marks, problem } = useFind(chat, all, query);
  const isOpen = ({ id }: Fold) => folding.areOpen !== folding.exceptions.has(id);
  const unfolded = useMemo(() => all.filter((row) => row.folds.every(isOpen)), [all, folding]);
  const startAt = found ? -1 : unfolded.findIndex(({ key }) => key === startKey);

  function toggle(...folds: Fold[]) {
    const exceptions = new Set(folding.exceptions);
    for (const { id } of folds) if (!exceptions.delete(id)) exceptions.add(id);
    setFolding({ ...folding, exceptions });
  }

  function showInPlace(row: Row) {
    toggle(...row.folds.filter((fold) => !isOpen(fold)));
    setStartKey(row.key);
    setQuery("");
  }

  const draw = (row: Row) =>
    found ? (
      <RowView key={row.key} row={row} match={found.excerpts[row.key]}>
        {row.kind !== "fold" && row.kind !== "divider" && (
          <button type="button" class="link in-place" onClick={() => showInPlace(row)}>
            Show in the chat
          </button>
        )}
      </RowView>
    ) : (
      <RowView
        key={row.key}
        row={row}
        isStart={row.key === startKey}
        folding={row.kind === "fold" ? { isOpen: isOpen(row.fold), toggle: () => toggle(row.fold) } : undefined}
      />
    );

  return (
    <div class="view conversation">
      <div class="tools">
        {!found && all.some(({ kind }) => kind === "fold") && (
          <button type="button" onClick={() => setFolding({ areOpen: !folding.areOpen, exceptions: new Set() })}>
            {folding.areOpen ? "Fold all" : "Unfold all"}
          </button>
        )}
        <input
          type="search"
          aria-label="Find in this chat"
          placeholder="Find in this chat"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </div>
      <Problem text={problem} />
      <MarksContext.Provider value={marks}>
        <LongList
          key={marks.find}
          label="Conversation"
          items={found?.rows ?? unfolded}
          rowHeight={72}
          header={found && <Findings {...found} onClear={() => setQuery("")} />}
          footer={!found && <Ending chat={chat} />}
          follows={!found && chat.summary.status in ENDINGS}
          startAt={startAt < 0 ? undefined : startAt}
        >
          {draw}
        </LongList>
      </MarksContext.Provider>
    </div>
  );
}

const Findings = ({ places, state, onClear }: { places: number; state?: string; onClear(): void }) => (
  <>
    <p class="findings faint" role="status">
      {places === 0 ? "Nothing matches." : `Found in ${count(places, "place")}.`}{" "}
      <button type="button" class="link" onClick={onClear}>
        Show the whole chat
      </button>
    </p>
    {state && (
      <div class="box">
        <b>State</b>
        <Text text={state} form="code" />
      </div>
    )}
  </>
);

function Ending({ chat: { summary, running, unknownOutcomes } }: { chat: LiveChat }) {
  const { status, turns } = summary;
  return (
    <footer class="faint" aria-live="polite">
      {running.map(({ id, agent, name }) => (
        <p key={id}>
          {agent} is running {name}.
        </p>
      ))}
      {unknownOutcomes.map(({ id, agent, name }) => (
        <p key={id} class="warning">
          {agent}'s run of {name} (step {id}) was cut off, and its outcome is unknown.
        </p>
      ))}
      <p>{ENDINGS[status] ?? (turns === undefined ? `Ended: ${status}` : `The latest turn ended: ${status}`)}</p>
    </footer>
  );
}
