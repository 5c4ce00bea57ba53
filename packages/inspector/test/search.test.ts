import { ConversableAgent, fileStore, initiateChats, JournalError, withArtifact } from "conversable";
import { expect, test } from "vitest";
import { probeFile } from "../../stores/src/file/scan.ts";
import { ChatReader } from "../src/index.ts";
import { butler, counting, newStore, PNG, WEATHER_STEP } from "./chats.ts";
import { serve } from "./serve.ts";

test("a search takes its text literally, prefers the whole of it, and leaves out what no reader sees", async () => {
  const { get, store } = await serve();
  const image = { mediaType: "image/png", name: "scan.png", data: PNG.toString("base64") };
  const results = {
    phrase: 'A **blue**\nwhale said "Grüße" (a+b)',
    words: "A whale that is blue, in 東京",
    artifact: withArtifact("Made.", new Map([["sum", { total: 90071992547409931n, image }]])),
  };
  for (const [chatId, result] of Object.entries(results)) await butler(() => result).run("Hi.", { store, chatId });
  const expected = {
    "BLUE whale": ["phrase"],
    "whale blue": ["phrase", "words"],
    'said "GRÜßE"': ["phrase"],
    "(a+b)": ["phrase"],
    ".*": [],
    東京: ["words"],
    "90071992547409931": ["artifact"],
    "scan.png": ["artifact"],
    "terminated artif": ["artifact"],
    [image.data.slice(0, 12)]: [],
    toolCallId: [],
  };
  const idsOf = async (search) => (await get("chats", { search })).map(({ id }) => id).sort();
  for (const [search, ids] of Object.entries(expected)) expect(await idsOf(search), search).toEqual(ids);
  expect((await get("chats", { search: "x".repeat(501) })).error).toContain("at most 500 characters");

  await store.delete("words");
  await butler(() => "A narwhal.").run("Hi.", { store, chatId: "words" });
  await store.delete("phrase");
  expect([await idsOf("whale"), await idsOf("narwhal")]).toEqual([[], ["words"]]);
  expect(await get("chats", { limit: 1 })).toHaveLength(1);
  expect(await get("chats", { status: "paused" })).toEqual([]);
});

test("a search finds what is copied from the page: arguments, text over Markdown's marks, and an inner agent", async () => {
  const { get, store } = await serve();
  const recipient = butler(() => "**Total**: 80 (`EUR`), paid **late**.");
  const outer = new ConversableAgent({ name: "Agency" });
  await outer
    .registerNestedChats([{ recipient, maxTurns: 1 }], { trigger: () => true })
    .run("Hi.", { store, chatId: "c" });
  for (const search of ['{"city": "Oslo"}', '"city":"Oslo"', "Total: 80 (EUR), paid late.", "(`EUR`)", "Butler"])
    expect(await get("chats", { search }), search).toHaveLength(1);
  for (const search of ['"city": "Bergen"', "Total;", "_tools"])
    expect(await get("chats", { search }), search).toEqual([]);
});

test("a sequence is listed as blocked, although a branch after the blocked one ended well", async () => {
  const { get, store } = await serve();
  const sender = new ConversableAgent({ name: "Lead" });
  const chats = ["Secret.", "Hi."].map((message) => ({ sender, recipient: butler(), message, maxTurns: 1, after: [] }));
  const hooks = { beforeSend: ({ content }) => (content === "Secret." ? "block" : undefined) };
  await initiateChats(chats, { store, hooks, silent: true });
  expect(await get("chats", { status: "blocked" })).toHaveLength(1);
});

test("a table has every column of any row, and its CSV holds no formula", async () => {
  const { get, store, urlOf } = await serve();
  const rows = [...Array.from({ length: 60 }, () => ({ a: -1 })), { a: "=1+1", b: 'x, "y"\nz', c: null }];
  await butler(() => withArtifact("Made.", rows)).run("Hi.", { store, chatId: "c" });
  const place = { chat: "c", step: WEATHER_STEP, index: 0 };
  const { columns, rows: last, page } = await get("table", { ...place, page: 99 });
  expect([columns, page, last.at(-1)]).toEqual([
    ["a", "b", "c"],
    1,
    { number: 61, cells: ["=1+1", rows[60].b, "null"] },
  ]);
  const download = async (format) => (await fetch(urlOf(`/api/artifact.${format}`, place))).text();
  expect(await download("csv")).toBe(`a,b,c\r\n${"-1,,\r\n".repeat(60)}'=1+1,"x, ""y""\nz",\r\n`);
  expect(JSON.parse(await download("json"))).toEqual(rows);
});

/** A reader on a store of a user's own, which notes how many entries each read gives. */
function ownStore() {
  const { folder, store } = newStore();
  const own = { sizes: [], isDown: false };
  async function read(chatId, skip) {
    if (own.isDown) throw new JournalError("unreachable", "The store is down.");
    const entries = await store.read(chatId, skip);
    own.sizes.push(entries.length);
    return entries;
  }
  const reader = new ChatReader({ store: { ...fileStore(folder), read }, probe: (id) => probeFile(folder, id) });
  return { store, own, reader };
}

test.each(["open", "list"])("%s reads only what is new in a running chat, and nothing of one at rest", async (call) => {
  const { store, own, reader } = ownStore();
  const summary = async () => (call === "open" ? (await reader.open("count")).summary : (await reader.list())[0]);
  const { chat, held, release } = counting(store, 100, 99);
  await held;
  expect((await summary()).messages).toBe(99);
  const [known] = own.sizes.splice(0);
  release();
  await chat;
  expect((await summary()).messages).toBe(100);
  await summary();
  // The last known entry is read again, to tell that this is still the same chat.
  expect(own.sizes).toEqual([(await store.read("count")).length - known + 1]);
});

test("an outage is reported, and marks no chat as damaged", async () => {
  const { store, own, reader } = ownStore();
  await butler().run("Hi.", { store, chatId: "c" });
  own.isDown = true;
  await expect(reader.list()).rejects.toThrow("is down");
  await expect(reader.open("c")).rejects.toThrow("is down");
  own.isDown = false;
  expect([...(await reader.list()), (await reader.open("c")).summary]).toMatchObject([
    { messages: 4 },
    { messages: 4 },
  ]);
});
