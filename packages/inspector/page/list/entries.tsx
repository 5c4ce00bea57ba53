import { useState } from "preact/hooks";
import type { Summary } from "../../src/wire.ts";
import { count, spending, time } from "../format.ts";
import { Match, Status } from "../parts/labels.tsx";
import { hrefOf } from "../route.ts";

const MOVES: Record<string, (item: Element) => Element | null | undefined> = {
  ArrowDown: (item) => item.nextElementSibling,
  ArrowUp: (item) => item.previousElementSibling,
  Home: (item) => item.parentElement?.firstElementChild,
  End: (item) => item.parentElement?.lastElementChild,
};

function onKeyDown(event: KeyboardEvent): void {
  const move = MOVES[event.key];
  const item = (event.target as Element).closest("li");
  if (!move || !item) return;
  event.preventDefault();
  move(item)?.querySelector("a")?.focus();
}

/** The whole list is one stop for Tab, and the arrow keys move within it. */
export function Entries({ chats, current }: { chats: Summary[]; current?: string }) {
  const [focused, setFocused] = useState<string>();
  const stop = [focused, current, chats[0]?.id].find((id) => chats.some((chat) => chat.id === id));
  return (
    <ul aria-label="Stored chats" onKeyDown={onKeyDown}>
      {chats.map((chat) => (
        <li key={chat.id}>
          <a
            class="entry"
            href={hrefOf({ chat: chat.id, find: chat.match?.match })}
            aria-current={chat.id === current ? "page" : undefined}
            tabIndex={chat.id === stop ? 0 : -1}
            onFocus={() => setFocused(chat.id)}
          >
            <Entry {...chat} />
          </a>
        </li>
      ))}
    </ul>
  );
}

function Entry(chat: Summary) {
  const { id, title, status, usage, updatedAt, forkOf, isRerun, problem, cause, turns, last, match } = chat;
  const facts = [forkOf && (isRerun ? "Rerun" : "Fork"), turns && count(turns, "turn"), spending(usage)];
  return (
    <>
      <span class="line">
        <b class="cut">{title || id}</b>
        <Status status={status} />
      </span>
      {(problem ?? cause) && <span class="cause">{problem ?? cause}</span>}
      {match && (
        <span class="match">
          <Match {...match} />
        </span>
      )}
      {last && <span class="cut">{`${last.from}: ${last.text}`}</span>}
      {!problem && (
        <>
          <span class="cut faint">{facts.filter(Boolean).join(" · ")}</span>
          <span class="line faint">
            <span class="cut code" title={id}>
              {id}
            </span>
            <time>{time(updatedAt)}</time>
          </span>
        </>
      )}
    </>
  );
}
