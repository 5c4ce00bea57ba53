import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Place, TablePage } from "../../src/wire.ts";
import { useGet } from "../api.ts";
import { count, number } from "../format.ts";
import { Problem } from "./labels.tsx";
import { MarksContext } from "./marks.ts";
import { Marked, Text } from "./text.tsx";

const CELL_CHARACTERS = 200;

/** A table of `length` rows, fetched a page at a time. During a search it has the rows that match. */
export function Table({ place, length }: { place: Place & { chat: string }; length: number }) {
  const { find = "" } = useContext(MarksContext);
  const [wanted, setWanted] = useState({ page: 0, find });
  const page = wanted.find === find ? wanted.page : 0;
  const { data, problem } = useGet<TablePage>("table", { ...place, page, find });
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const scroller = box.current;
    if (!scroller) return;
    scroller.scrollTop = 0;
    const mark = scroller.querySelector("mark");
    if (mark) scroller.scrollLeft += mark.getBoundingClientRect().right - scroller.getBoundingClientRect().right + 24;
  }, [data]);
  // The space is kept while it loads, so that the rows under it do not jump.
  if (!data) return problem ? <Problem text={problem} /> : <div class="table loading" style={{ "--rows": length }} />;
  return (
    <>
      <div class="table" ref={box}>
        <table>
          <thead>
            <tr>
              <td />
              {data.columns.map((name) => (
                <th key={name}>
                  <Marked text={name} />
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {data.rows.map((row) => (
              <tr key={row.number}>
                <td class="faint">{number(row.number)}</td>
                {row.cells.map((cell, column) => (
                  <td key={column}>
                    <Text text={cell} limit={CELL_CHARACTERS} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <div class="pager faint">
        {data.matches > 0 && <span>{count(data.matches, "matching row")}</span>}
        {data.pages > 1 && (
          <Pager
            page={Math.min(page, data.pages - 1)}
            pages={data.pages}
            onPage={(to) => setWanted({ page: to, find })}
          />
        )}
      </div>
    </>
  );
}

function Pager({ page, pages, onPage }: { page: number; pages: number; onPage(page: number): void }) {
  const goTo = (to: number) => onPage(Math.max(0, Math.min(Math.trunc(to) || 0, pages - 1)));
  const button = (label: string, sign: string, to: number) => (
    <button type="button" aria-label={label} disabled={to === page || to < 0 || to >= pages} onClick={() => goTo(to)}>
      {sign}
    </button>
  );
  return (
    <>
      {button("First page", "«", 0)}
      {button("Previous page", "‹", page - 1)}
      <input
        type="number"
        aria-label="Page"
        min={1}
        max={pages}
        value={page + 1}
        onChange={(event) => goTo(event.currentTarget.valueAsNumber - 1)}
      />
      <span>of {number(pages)}</span>
      {button("Next page", "›", page + 1)}
      {button("Last page", "»", pages - 1)}
    </>
  );
}
