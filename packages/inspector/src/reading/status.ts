import { type Finished, isRecord, type StoredChat } from "#core";
import { oneLine } from "../values.ts";
import type { Summary, UnansweredTurn } from "../wire.ts";
import { type Contents, isInLatestRun } from "./contents.ts";

type Standing = Pick<Summary, "status" | "cause">;

type Ending = Pick<StoredChat, "end" | "stop"> & { budget?: unknown };

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 8 });

/** How a chat stands while no run holds it, and why. `latest` is the step that was written last. */
export function statusOf(chat: Contents, latest: Finished | undefined): Standing {
  const ending = endingOf(chat);
  // A question can still be answered, whatever went wrong after it was asked or in another branch.
  if (chat.pending.length > 0) return { status: "paused", cause: ending?.cause };
  if (ending) return ending;
  const isAnswered =
    latest?.kind === "answer" &&
    isInLatestRun(chat, latest) &&
    !chat.unfinished.some((run) => isInLatestRun(chat, run));
  return isAnswered ? { status: "answered" } : { status: "unfinished", cause: whyUnfinished(chat, latest) };
}

/** A thread's turns that got no reply, but for the latest, of which the chat's own status tells. */
export function unansweredTurnsOf({ turns }: Contents): UnansweredTurn[] {
  return turns.slice(0, -1).flatMap(({ entry, recording }) => {
    const hasReply = recording.end?.chats[0]?.summary;
    return hasReply ? [] : { id: entry.id, ...(endingOf(recording) ?? { status: "unfinished" }) };
  });
}

/** Why a run stopped. Nothing if it crashed, or has not been run since it was answered or forked. */
function endingOf({ end, stop, budget }: Ending): Standing | undefined {
  if (!end && !stop) return undefined;
  // The branches beside a blocked chat go on, so it need not be the last.
  const telling = end?.chats.find((chat) => chat?.stopReason === "blocked") ?? end?.chats.at(-1);
  const status = oneLine(String(end ? (telling?.stopReason ?? "terminated") : stop?.reason));
  if (status === "budget") return { status, cause: spentBudget(budget) };
  if (stop?.error) return { status, cause: oneLine(stop.error.message ?? stop.error.type, 2000) };
  return status === "aborted" ? { status, cause: "Its signal, abort() or Ctrl-C stopped it." } : { status };
}

function spentBudget(budget: unknown): string {
  const limits = Object.entries(isRecord(budget) ? budget : {}).flatMap(([name, limit]) => {
    if (typeof limit !== "number") return [];
    const amount = NUMBER.format(limit);
    return name === "cost" ? `a cost of ${amount}` : `${amount} ${limit === 1 ? name.replace(/s$/, "") : name}`;
  });
  return limits.length > 0
    ? oneLine(`It reached its budget of ${limits.join(" or ")}.`)
    : "It reached the limit on requests for a run that has no budget.";
}

function whyUnfinished({ header, queues }: Contents, latest: Finished | undefined): string {
  if (queues.length > 0) return oneLine(`It waits for a worker of the queue ${queues.join(" and ")}.`);
  const isNewFork = header.forkOf && latest && latest.at + latest.ms <= Date.parse(header.createdAt);
  return isNewFork ? "This fork has not been resumed yet." : "No reason is recorded. Its process may have died.";
}
