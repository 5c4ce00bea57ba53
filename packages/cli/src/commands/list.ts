import type { Summary } from "../../../inspector/src/index.ts";
import { costOf, printJson, printTable, report, tokensOf } from "../output.ts";
import { noChatsIn, openReader, type StoreOptions } from "../store.ts";

/** Sweden writes a local time as 2026-01-31 17:05. */
const TIME = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "short" });

const HEADINGS = ["CHAT", "STATUS", "UPDATED", "MESSAGES", "TOKENS", "COST", "OPENING"];

export async function list({ store, json, search }: StoreOptions & { search?: string }): Promise<void> {
  if (search?.trim() === "") throw new Error("--search needs some text. Leave it out to list every chat.");
  const reader = await openReader(store);
  const chats = await reader.list({ search });
  if (json) printJson(chats);
  else if (chats.length > 0) printTable([HEADINGS, ...chats.map(rowOf)], [undefined, ...chats.map(noteOn)]);
  else report("note", search === undefined ? noChatsIn(store) : `No chat holds "${search}".`);
  // A chat that cannot be read may be the one that was searched for.
  for (const { problem } of search === undefined ? chats : await reader.list({ status: "damaged" })) {
    if (!problem) continue;
    report("error", problem);
    process.exitCode = 1;
  }
}

function rowOf({ id, status, updatedAt, messages, usage, title }: Summary): string[] {
  return [id, status, updatedAt ? TIME.format(updatedAt) : "-", `${messages}`, tokensOf(usage), costOf(usage), title];
}

function noteOn({ cause, match }: Summary): string {
  return [cause, match && `Match: ${match.before}${match.match}${match.after}`].filter(Boolean).join(" ");
}
