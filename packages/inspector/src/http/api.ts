import { forkChat, isRecord } from "#core";
import { answer } from "../actions/answers.ts";
import { editedOutcome } from "../actions/edits.ts";
import type { ChatReader } from "../reading/chat-reader.ts";
import { findIn } from "../reading/search.ts";
import { givenHistoriesOf } from "../reading/transcript.ts";
import { describe, plainJson } from "../values.ts";
import { detailOf, findStep, previewerAt } from "../views/detail.ts";
import { csvOf, pageOf, type Table, tableOf } from "../views/tables.ts";
import { updateOf } from "../views/update.ts";

export type Reply = { type: string; body: string | Uint8Array };

/** The query of a GET, or the JSON body of a POST. */
type Fields = Record<string, unknown>;

export type Route = (fields: Fields) => Promise<Reply>;

export const json = (value: unknown): Reply => ({ type: "application/json", body: JSON.stringify(value) });

function text(value: unknown, name: string): string {
  if (typeof value !== "string") throw new Error(`The request needs "${name}", as text.`);
  return value;
}

export function apiRoutes(reader: ChatReader): Record<string, Route> {
  const open = (chat: unknown) => reader.open(text(chat, "chat"));
  const previewerOf = async ({ chat, step }: Fields) => previewerAt((await open(chat)).stored, text(step, "step"));

  async function artifactOf(fields: Fields): Promise<unknown> {
    const artifact = (await previewerOf(fields)).artifacts[Number(fields.index)];
    if (artifact === undefined) throw new Error(`Step ${fields.step} has no such artifact.`);
    return artifact;
  }

  async function tableAt(fields: Fields): Promise<Table> {
    const table = tableOf(await artifactOf(fields));
    if (!table) throw new Error(`This artifact of step ${fields.step} is not a table.`);
    return table;
  }

  return {
    "GET /api/chats": async ({ search = "", status = "", limit }) =>
      json(
        await reader.list({
          search: text(search, "search"),
          status: text(status, "status"),
          limit: Number(limit) || undefined,
        }),
      ),

    async "GET /api/chat"({ chat, cursor = "" }) {
      const opened = await open(chat);
      return json(updateOf(opened, text(cursor, "cursor"), reader.copiesOf(opened.summary.id)));
    },

    async "GET /api/find"({ chat, find }) {
      const { stored } = await open(chat);
      return json(findIn(stored, text(find, "find"), givenHistoriesOf(stored).flat()));
    },

    async "GET /api/step"({ chat, step, limit }) {
      return json(detailOf((await open(chat)).stored, text(step, "step"), Math.max(1, Number(limit) || 50)));
    },

    async "GET /api/image"(fields) {
      const image = (await previewerOf(fields)).images[Number(fields.index)];
      if (!image) throw new Error(`Step ${fields.step} has no such image.`);
      return { type: image.mediaType, body: image.bytes };
    },

    "GET /api/table": async (fields) =>
      json(pageOf(await tableAt(fields), Number(fields.page), text(fields.find ?? "", "find"))),

    "GET /api/artifact": async (fields) => json({ text: describe(await artifactOf(fields)) }),

    "GET /api/artifact.csv": async (fields) => ({
      type: "text/csv; charset=utf-8",
      body: csvOf(await tableAt(fields)),
    }),

    "GET /api/artifact.json": async (fields) => ({
      type: "application/json",
      body: plainJson(await artifactOf(fields)),
    }),

    "POST /api/answer": async ({ chat, question, answer: given }) =>
      json(await answer(reader, text(chat, "chat"), text(question, "question"), given)),

    async "POST /api/fork"({ chat, at, edit }) {
      const { summary, stored } = await open(chat);
      const step = findStep(stored, text(at, "at"));
      const isError = isRecord(edit) && typeof edit.isError === "boolean" ? edit.isError : undefined;
      const replace = isRecord(edit) ? editedOutcome(step, { text: text(edit.text, "edit.text"), isError }) : undefined;
      return json({ chat: await forkChat(summary.id, { store: reader.store, at: step.id, replace }) });
    },
  };
}
