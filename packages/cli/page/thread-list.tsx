import type { ThreadSummary } from "./api.ts";
import { Icon } from "./icon.tsx";

const NOTES: Partial<Record<ThreadSummary["status"], string>> = { asking: "Needs you", failed: "Failed" };

type Props = {
  threads: ThreadSummary[];
  current: string;
  onOpen(): void;
  onNew(): void;
  onDelete(thread: ThreadSummary): void;
};

export function ThreadList({ threads, current, onOpen, onNew, onDelete }: Props) {
  return (
    <>
      <button type="button" onClick={onNew}>
        <Icon name="plus" />
        New chat
      </button>
      <ul>
        {threads.map((thread) => (
          <li key={thread.id}>
            <a
              href={`#${new URLSearchParams({ thread: thread.id })}`}
              aria-current={thread.id === current ? "page" : undefined}
              onClick={onOpen}
            >
              <span>{thread.title || "Untitled"}</span>
              {NOTES[thread.status] && <small data-status={thread.status}>{NOTES[thread.status]}</small>}
            </a>
            <button type="button" class="quiet" aria-label={`Delete ${thread.title}`} onClick={() => onDelete(thread)}>
              <Icon name="close" />
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}
