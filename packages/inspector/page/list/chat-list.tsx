import { useState } from "preact/hooks";
import type { Summary } from "../../src/wire.ts";
import { get, usePolling } from "../api.ts";
import { Problem } from "../parts/labels.tsx";
import { ThemeButton } from "../parts/theme-button.tsx";
import { Entries } from "./entries.tsx";

const POLL_MS = 1500;
const CHATS_AT_A_TIME = 100;
const STATUSES = [
  "running",
  "paused",
  "answered",
  "failed",
  "aborted",
  "budget",
  "unfinished",
  "blocked",
  "terminated",
  "damaged",
];

/** The newest chats that fit a search. The server does the searching, so the page holds only what it shows. */
export function ChatList({ current }: { current?: string }) {
  const [filter, setFilter] = useState({ search: "", status: "", limit: CHATS_AT_A_TIME });
  const [listed, setListed] = useState<{ chats: Summary[]; hasMore: boolean; isFiltered: boolean }>();
  const { limit } = filter;
  const isFiltered = filter.search.trim() !== "" || filter.status !== "";
  const problem = usePolling(
    {
      work: () => get<Summary[]>("chats", { ...filter, limit: limit + 1 }),
      onResult: (chats) => setListed({ chats: chats.slice(0, limit), hasMore: chats.length > limit, isFiltered }),
    },
    POLL_MS,
    JSON.stringify(filter),
  );
  const narrow = (change: Partial<typeof filter>) => setFilter({ ...filter, ...change, limit: CHATS_AT_A_TIME });
  return (
    <nav aria-label="Chats">
      <header>
        <strong>conversable</strong>
        <select aria-label="Status" onChange={(event) => narrow({ status: event.currentTarget.value })}>
          <option value="">Any status</option>
          {STATUSES.map((status) => (
            <option key={status}>{status}</option>
          ))}
        </select>
        <ThemeButton />
        <input
          id="search"
          type="search"
          aria-label="Search chats"
          placeholder="Search chats"
          onInput={(event) => narrow({ search: event.currentTarget.value })}
        />
      </header>
      <Problem text={problem} />
      <div class="scroller">
        {!listed && !problem && <p class="hint">Reading the store…</p>}
        {listed?.chats.length === 0 && (
          <p class="hint" role="status">
            {listed.isFiltered ? "No chat matches." : "There are no chats yet."}
          </p>
        )}
        <Entries chats={listed?.chats ?? []} current={current} />
        {listed?.hasMore && (
          <button type="button" class="more" onClick={() => setFilter({ ...filter, limit: limit + CHATS_AT_A_TIME })}>
            Show more chats
          </button>
        )}
      </div>
    </nav>
  );
}
