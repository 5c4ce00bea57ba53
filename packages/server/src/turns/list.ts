// A user's threads. A store lists only ids, so what is said of each comes from its journal.
import { forEachLimited, type Input, type Store } from "#core";
import type { Settings, User } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { Recent, registryOf } from "./registry.ts";
import { ServedThread } from "./served-thread.ts";
import {
  currentChatId,
  endsAt,
  homeIdsOf,
  isDamaged,
  type JournalEnd,
  prefixOf,
  StoredThread,
} from "./stored-thread.ts";
import { isOver, type ReplyStatus, viewOf } from "./view.ts";

/** One of a user's threads. `title` is the start of its first message, and `status` is its latest reply's. */
export type ThreadSummary = { id: string; title: string; updatedAt: string; status: ReplyStatus };

const TITLE_LENGTH = 80;
const READS_AT_ONCE = 8;

/** How each store's threads were last listed, and where their journals then ended. */
const listed = new WeakMap<Store, Recent<{ summary: ThreadSummary; end: JournalEnd }>>();

/** Visits each of a user's threads. A damaged one is left out, so that it hides no other. */
export async function forEachThread(
  settings: Settings,
  user: User,
  visit: (thread: ServedThread) => Promise<void>,
): Promise<void> {
  const prefix = prefixOf(settings.namespace, user.userId);
  await forEachLimited(await homeIdsOf(settings.store, prefix), READS_AT_ONCE, (homeId) =>
    visit(new ServedThread(settings, user, homeId.slice(prefix.length))).catch((error) => {
      if (!isDamaged(error)) throw error;
    }),
  );
}

/** A user's latest threads first: 50, or as many as the request's `limit` says. */
export async function listThreads(settings: Settings, user: User, request: Request): Promise<ThreadSummary[]> {
  const limit = Number(new URL(request.url).searchParams.get("limit") ?? 50);
  if (!Number.isInteger(limit) || limit < 1) throw new Refusal(400, '"limit" must be a whole number, 1 or more.');
  const summaries: ThreadSummary[] = [];
  await forEachThread(settings, user, async (thread) => {
    const summary = await summaryOf(thread);
    if (summary) summaries.push(summary);
  });
  return summaries.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt) || a.id.localeCompare(b.id)).slice(0, limit);
}

/** Nothing for a thread with no turn. One whose latest turn is over is read again only when it has changed. */
async function summaryOf(thread: ServedThread): Promise<ThreadSummary | undefined> {
  const { homeId, settings } = thread;
  const { store } = settings;
  const summaries = listed.get(store) ?? new Recent();
  listed.set(store, summaries);
  const isActive = () => registryOf(store).activeIn(homeId).length > 0;
  const known = summaries.get(homeId);
  if (known && !isActive() && (await endsAt(store, homeId, known.end))) return known.summary;

  const stored = await StoredThread.read(store, await currentChatId(store, homeId));
  const last = stored.latest && stored.turnOf(stored.latest);
  const isAtRest = last && isOver(last.outcome.status) && !isActive();
  const latest = isAtRest ? last : await thread.rejoin();
  if (!latest) return undefined;
  const summary = {
    id: thread.threadId,
    title: titleOf(stored.turns[0]?.entry.message ?? latest.message),
    updatedAt: new Date(latest.at).toISOString(),
    status: (await viewOf(thread, latest)).status,
  };
  if (isAtRest) summaries.set(homeId, { summary, end: stored.end });
  return summary;
}

function titleOf(message: Input): string {
  const text = typeof message === "string" ? message : message.content || (message.attachments[0]?.name ?? "");
  // A part of a string keeps the whole in memory, and a copy of its characters does not.
  return [...text.trim().replace(/\s+/g, " ").slice(0, TITLE_LENGTH).toWellFormed()].join("");
}
