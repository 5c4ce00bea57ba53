import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import type { Browser } from "playwright-core";
import { postgresStore } from "../../dist/stores/src/postgres/index.js";
import { ConversableAgent, type Model, memoryStore, Type, tool } from "../lib/product.mjs";
import { COMMAND, get, timed, withInspector } from "./command.ts";

const [CHATS, RUNS] = [10_000, 5];

/** The lines of each chat's journal, by its id. */
type Journals = Map<string, string[]>;

/** Text that only one chat holds, in a tool's result. */
const parcelOf = (order: number): string => `parcel ${order} is`;

/** Each chat is a question, a call, its result and an answer. They are copies of one run, each about another order. */
export async function makeJournals(): Promise<Journals> {
  const track = tool({
    name: "track",
    description: "Find an order.",
    parameters: Type.Object({ order: Type.Integer() }),
    execute: ({ order }) => `The ${parcelOf(order)} at the depot. ${"It was scanned on its way there. ".repeat(8)}`,
  });
  const order = 987_654_321_987_654;
  const model: Model = {
    id: "fixed",
    generate: async ({ messages }) => ({
      usage: { inputTokens: 100, outputTokens: 20 },
      ...(messages.length === 1
        ? { content: null, toolCalls: [{ name: "track", args: { order } }] }
        : { content: `Order ${order} will arrive soon. ${"A reply of middling length. ".repeat(7)}` }),
    }),
  };
  const agent = new ConversableAgent({ name: "Desk", model, tools: [track] });
  const store = memoryStore();
  await agent.run(`Where is order ${order}?`, { store, chatId: "sample" });
  const lines = (await store.read("sample")).map((entry) => JSON.stringify(entry));
  const about = (other: number) => lines.map((line) => line.replaceAll(`${order}`, `${other}`));
  return new Map(Array.from({ length: CHATS }, (_, at) => [crypto.randomUUID(), about(at + 1)]));
}

// Both stores are filled in bulk, since writing entry by entry would take minutes.

export function fillFolder(folder: string, journals: Journals): string {
  mkdirSync(folder);
  for (const [id, lines] of journals) writeFileSync(join(folder, `${id}.jsonl`), `${lines.join("\n")}\n`);
  return folder;
}

export async function fillDatabase(url: string, journals: Journals): Promise<string> {
  const pool = new pg.Pool({ connectionString: url });
  await postgresStore(pool).list();
  const rows = [...journals].flatMap(([id, lines]) => lines.map((line, position) => ({ id, position, line })));
  await pool.query(
    "INSERT INTO conversable.chats (id, length, held_until) SELECT *, '-infinity' FROM unnest($1::text[], $2::int[])",
    [[...journals.keys()], [...journals.values()].map(({ length }) => length)],
  );
  await pool.query("INSERT INTO conversable.entries SELECT * FROM unnest($1::text[], $2::int[], $3::text[])", [
    rows.map(({ id }) => id),
    rows.map(({ position }) => position),
    rows.map(({ line }) => line),
  ]);
  await pool.query("ANALYZE");
  await pool.end();
  return url;
}

type Times = Record<string, number>;

/** `warm` are the times of an inspector that has read the store once. `cold` are those of a process that must read it. */
export async function timeManyChats(browser: Browser, store: string): Promise<{ warm: Times; cold: Times }> {
  const command = await timed(1, async () => {
    const args = [COMMAND, "list", "--store", store, "--search", parcelOf(1), "--json"];
    assert.equal(JSON.parse((await promisify(execFile)(process.execPath, args)).stdout).length, 1);
  });
  return withInspector(store, async (url) => {
    const list = async (query: Record<string, string>, expected: number) =>
      assert.equal((await get<unknown[]>(url, "chats", query)).length, expected);
    const first = await timed(1, () => list({ limit: "100" }, 100));
    const ofServer = {
      "list them all": await timed(RUNS, () => list({}, CHATS)),
      "search, with one match": await timed(RUNS, (run) => list({ search: parcelOf(run + 1) }, 1)),
      "search, with no match": await timed(RUNS, (run) => list({ search: `middling marzipan ${run}` }, 0)),
    };
    const page = await browser.newPage();
    const hasEntry = (text: string) =>
      page.waitForFunction((wanted) => document.querySelector(".entry")?.textContent?.includes(wanted), text);
    const ofPage = {
      "load the page and its list": await timed(RUNS, () => page.goto(url).then(() => hasEntry("Where is"))),
      "search on the page": await timed(RUNS, async (run) => {
        await page.getByLabel("Search chats").fill(parcelOf(run + 1));
        await hasEntry(parcelOf(run + 1));
      }),
    };
    await page.close();
    return {
      warm: { ...ofServer, ...ofPage },
      cold: { "cold: the first list": first, "cold: conversable list --search": command },
    };
  });
}
