import { JournalError } from "#core";
import type { Settings, User } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { ServedThread } from "./served-thread.ts";
import { prefixOf } from "./stored-thread.ts";
import type { Turn } from "./turn.ts";
import { type ReplyStatus, viewOf } from "./view.ts";

/** One of a user's threads. `title` is the start of its first message, and `status` is its latest reply's. */
export type ThreadSummary = { id: string; title: string; updatedAt: string; status: ReplyStatus };

const TITLE_LENGTH = 80;

/** Reads a user's threads, one at a time. A damaged one is left out, so that it hides no other. */
export async function* threadsOf(
  settings: Settings,
  user: User,
  options?: { endsOnly: boolean },
): AsyncGenerator<{ thread: ServedThread; turns: Turn[] }> {
  const prefix = prefixOf(settings.namespace, user.userId);
  for (const chatId of await settings.store.list()) {
    if (!chatId.startsWith(prefix)) continue;
    const thread = new ServedThread(settings, user, chatId.slice(prefix.length));
    const turns = await thread.turns(options).catch((error) => {
      if (error instanceof JournalError && error.code === "damaged") return [];
      throw error;
    });
    yield { thread, turns };
  }
}

/** A user's latest threads first: 50, or as many as the request's `limit` says. */
export async function listThreads(settings: Settings, user: User, request: Request): Promise<ThreadSummary[]> {
  const limit = Number(new URL(request.url).searchParams.get("limit") ?? 50);
  if (!Number.isInteger(limit) || limit < 1) throw new Refusal(400, '"limit" must be a whole number, 1 or more.');
  const summaries: ThreadSummary[] = [];
  for await (const { thread, turns } of threadsOf(settings, user, { endsOnly: true })) {
    const [first, latest] = [turns[0], turns.at(-1)];
    if (!first || !latest) continue;
    const { message } = first;
    const text = typeof message === "string" ? message : message.content || (message.attachments[0]?.name ?? "");
    summaries.push({
      id: thread.threadId,
      title: text.trim().replace(/\s+/g, " ").slice(0, TITLE_LENGTH).toWellFormed(),
      updatedAt: new Date(latest.at).toISOString(),
      status: (await viewOf(thread, latest)).status,
    });
  }
  return summaries.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt)).slice(0, limit);
}
