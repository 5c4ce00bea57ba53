import { Fragment } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isOffline, problemOf } from "./api.ts";
import { Icon } from "./icon.tsx";
import { Reply, UserMessage } from "./message.tsx";
import type { Thread } from "./thread.ts";

/** How near the end, in pixels, a reader still counts as following it. */
const NEAR = 60;

export function Transcript({ thread, name }: { thread: Thread; name: string }) {
  const { messages, isBusy } = thread;
  const scroller = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (thread.status === "submitted") isFollowing.current = true;
    if (isFollowing.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  });

  return (
    <div
      class="transcript"
      ref={scroller}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isFollowing.current = scrollHeight - scrollTop - clientHeight < NEAR;
      }}
    >
      <div role="log" aria-busy={isBusy}>
        {thread.isLoaded && messages.length === 0 && <p class="empty">Say something to {name}.</p>}
        {messages.map((message, at) => {
          const isLast = at === messages.length - 1;
          const { status, notice } = message.metadata ?? {};
          const canAnswer = isLast && !isBusy && status === "asking";
          const hasApproval = message.parts.some((part) => "approval" in part && part.state === "approval-requested");
          const isSaidElsewhere = hasApproval || (isLast && (thread.error || isBusy));
          return (
            <Fragment key={message.id}>
              {message.role === "user" ? (
                <UserMessage message={message} />
              ) : (
                <Reply
                  message={message}
                  isLive={isLast && isBusy}
                  onAnswer={canAnswer ? (...answer) => thread.answer(...answer) : undefined}
                />
              )}
              {messages[at + 1]?.role === "user" && message.role === "user" && <p class="notice unsent">Not sent.</p>}
              {notice && !isSaidElsewhere && (
                <p class="notice" data-status={status}>
                  {notice}
                </p>
              )}
            </Fragment>
          );
        })}
        <Ending thread={thread} />
      </div>
    </div>
  );
}

/** What stands below the last message: a sign of work, a failure, or a way to get another reply. */
function Ending({ thread }: { thread: Thread }) {
  const { error, lastMessage: last } = thread;
  if (thread.isBusy) return <p class="working" role="status" aria-label="Working" />;
  const status = last?.metadata?.status;
  const isUnsent = last?.role === "user";
  const isReconnecting = isOffline(error) && !isUnsent;
  const hasFailed = isUnsent || status === "failed";
  const isOver = isUnsent || (status !== undefined && ["done", "stopped", "failed"].includes(status));
  return (
    <>
      {error && (
        <p class="notice" data-status="failed" role="alert">
          {isUnsent && "Not sent. "}
          {isReconnecting ? "The connection was lost. Reconnecting…" : problemOf(error)}
        </p>
      )}
      {isOver && !isReconnecting && (
        <button type="button" class={hasFailed ? "" : "quiet again"} onClick={() => thread.regenerate()}>
          <Icon name="again" />
          {hasFailed ? "Try again" : "Regenerate"}
        </button>
      )}
    </>
  );
}
