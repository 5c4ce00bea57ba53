import { useContext, useMemo, useState } from "preact/hooks";
import type { Summary } from "../../src/wire.ts";
import { totalsOf } from "../chat/heading.tsx";
import { changesIn, type Pair, pairsOf } from "../chat/pairs.ts";
import { withoutToolWork } from "../chat/positions.ts";
import { type Row, rowsOf } from "../chat/rows.ts";
import { type LiveChat, useChat } from "../chat/use-chat.ts";
import { count } from "../format.ts";
import { ChatContext } from "../parts/context.ts";
import { Problem, Status } from "../parts/labels.tsx";
import { LongList } from "../parts/long-list.tsx";
import { MarksContext } from "../parts/marks.ts";
import { RowView } from "../parts/row.tsx";
import { hrefOf, type Route } from "../route.ts";

/** How many equal rows stay on show on each side of a difference. */
const CONTEXT = 2;

/** A pair, or a stretch of equal ones that is left out. */
type Item = { at: number; pair?: Pair; skipped: number };

function itemsOf(pairs: Pair[], showsAll: boolean): Item[] {
  const items: Item[] = [];
  for (const [at, pair] of pairs.entries()) {
    const last = items.at(-1);
    const isNearChange = pairs.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ isSame }) => !isSame);
    if (showsAll || isNearChange) items.push({ at, pair, skipped: 0 });
    else if (last?.skipped) last.skipped++;
    else items.push({ at, skipped: 1 });
  }
  return items;
}

/** A rerun asks nobody and takes only a tool's result, so the questions and inner work that it lacks are no difference. */
const repeatableRowsOf = (chat: LiveChat): Row[] =>
  rowsOf({ ...chat, steps: withoutToolWork(chat.steps) }).filter(
    (row) => row.kind !== "note" || !["question", "answer"].includes(row.step.kind),
  );

function compare(original: LiveChat, copy: LiveChat): Pair[] {
  const compared = copy.summary.isRerun ? repeatableRowsOf : rowsOf;
  return pairsOf(compared(original), compared(copy));
}

/** A fork or a rerun beside its original. */
export function Compare({ chat, route }: { chat: LiveChat; route: Route }) {
  const originalId = chat.summary.forkOf?.chatId ?? "";
  const { chat: original, problem } = useChat(originalId);
  const [showsAll, setShowsAll] = useState(false);
  const pairs = useMemo(() => (original ? compare(original, chat) : []), [original?.steps, chat.steps]);
  const items = useMemo(() => itemsOf(pairs, showsAll), [pairs, showsAll]);
  const { agents } = useContext(ChatContext);
  if (!original)
    return <div class="view">{problem && <Problem text={`The original cannot be shown. ${problem}`} />}</div>;

  const name = chat.summary.isRerun ? "Rerun" : "Fork";
  const differences = pairs.filter(({ isSame }) => !isSame).length;
  const ofOriginal = {
    id: originalId,
    agents,
    isOriginal: true,
    step: route.of === originalId ? route.step : undefined,
  };
  const header = (
    <>
      <div class="pair sides">
        <Totals name="Original" summary={original.summary} />
        <Totals name={name} summary={chat.summary} />
      </div>
      <p class="findings faint" role="status">
        {differences === 0 ? "No message, call or result differs." : `${count(differences, "difference")}.`}
      </p>
    </>
  );
  return (
    <div class="view compare">
      <LongList label="Comparison" items={items} rowHeight={80} header={header}>
        {({ at, pair, skipped }) =>
          pair ? (
            <div key={at} class="pair" data-same={pair.isSame || undefined}>
              <ChatContext.Provider value={ofOriginal}>
                <Side name="Original" row={pair.left} other={pair.right} isSame={pair.isSame} />
              </ChatContext.Provider>
              <Side name={name} row={pair.right} other={pair.left} isSame={pair.isSame} />
            </div>
          ) : (
            <button key={at} type="button" class="skipped" aria-expanded={false} onClick={() => setShowsAll(true)}>
              Show {count(skipped, "unchanged row")}
            </button>
          )
        }
      </LongList>
    </div>
  );
}

const Totals = ({ name, summary }: { name: string; summary: Summary }) => (
  <div>
    <div class="title">
      <a href={hrefOf({ chat: summary.id })}>{name}</a>
      <Status status={summary.status} />
    </div>
    <p class="faint">{totalsOf(summary)}</p>
  </div>
);

function Side({ name, row, other, isSame }: { name: string; row?: Row; other?: Row; isSame: boolean }) {
  if (!row) return <div class="side absent" />;
  return (
    <div class="side">
      {!isSame && <span class="caption">{other ? `${name}: differs` : `Only in the ${name.toLowerCase()}`}</span>}
      <MarksContext.Provider value={changesIn(row, other)}>
        <RowView row={row} />
      </MarksContext.Provider>
    </div>
  );
}
