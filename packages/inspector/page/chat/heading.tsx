import type { Copy, Summary } from "../../src/wire.ts";
import { count, spending, time } from "../format.ts";
import { Status } from "../parts/labels.tsx";
import { Text } from "../parts/text.tsx";
import { hrefOf } from "../route.ts";
import type { LiveChat } from "./use-chat.ts";

/** Shown on a narrow screen, where the list makes way for the chat. */
export const BackLink = () => (
  <a class="back" href={hrefOf({})}>
    ‹ Chats
  </a>
);

export const totalsOf = ({ messages, turns, usage }: Summary): string =>
  [turns && count(turns, "turn"), count(messages, "message"), count(usage.requests, "request"), spending(usage)]
    .filter(Boolean)
    .join(" · ");

export function Heading({ chat: { summary, state, copies } }: { chat: LiveChat }) {
  const { id, title, status, cause, forkOf, isRerun } = summary;
  return (
    <>
      <div class="title">
        <BackLink />
        <h1 class="cut">{title || id}</h1>
        <Status status={status} />
      </div>
      <p class="faint">
        <span class="code">{id}</span> · {totalsOf(summary)}
        {forkOf && (
          <>
            {" · "}
            <a href={hrefOf({ chat: forkOf.chatId, step: forkOf.at })}>
              {isRerun ? `a rerun of ${forkOf.chatId}` : `forked from step ${forkOf.at}`}
            </a>
          </>
        )}
      </p>
      {cause && (
        <p class="cause" data-status={status}>
          {cause}
        </p>
      )}
      {state && (
        <details>
          <summary>State</summary>
          <Text text={state} form="code" />
        </details>
      )}
      {copies.length > 0 && <Copies copies={copies} />}
    </>
  );
}

const Copies = ({ copies }: { copies: Copy[] }) => (
  <details>
    <summary>Forks and reruns ({copies.length})</summary>
    {copies.map(({ id, isRerun, updatedAt }) => (
      <p key={id}>
        <a href={hrefOf({ chat: id, view: "compare" })}>
          Compare with the {isRerun ? "rerun" : "fork"} of {time(updatedAt)}
        </a>{" "}
        <span class="code faint">{id}</span>
      </p>
    ))}
  </details>
);
