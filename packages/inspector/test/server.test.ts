import { once } from "node:events";
import { request } from "node:http";
import { ConversableAgent, withArtifact } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, onTestFinished, test } from "vitest";
import { butler, counting, cutOffChat, deskThread, PNG, WEATHER_STEP } from "./chats.ts";
import { serve } from "./serve.ts";

test("a request needs the token, a loopback Host and no foreign Origin", async () => {
  const { url, urlOf, store } = await serve();
  await butler().run("Hi.", { store, chatId: "one" });
  async function statusOf(address, headers = {}) {
    const isPost = address.includes("fork");
    const sent = request(address, { headers, method: isPost ? "POST" : "GET" }).end(
      isPost ? '{"chat":"one","at":"1"}' : "",
    );
    const [response] = await once(sent, "response");
    return response.resume().statusCode;
  }
  expect(new URL(url).hostname).toBe("127.0.0.1");
  for (const address of [url, urlOf("/api/chats"), urlOf("/api/fork")]) {
    expect(await statusOf(address.replace(/\?.*/, ""))).toBe(401);
    expect(await statusOf(address.replace("token=", "token=x"))).toBe(401);
    for (const host of ["other.test", "localhost.other.test"]) expect(await statusOf(address, { host })).toBe(403);
    for (const origin of ["http://other.test", "http://127.0.0.1:1", "null"])
      expect(await statusOf(address, { origin })).toBe(403);
    expect(await store.list()).toEqual(["one"]);
    expect(await statusOf(address, { origin: new URL(url).origin })).toBe(200);
  }
});

test("a running chat is sent once, and then only its new steps", async () => {
  const { get, store } = await serve();
  const { chat, held, release } = counting(store, 20, 19);
  await held;
  const first = await get("chat", { chat: "count" });
  expect(first.summary).toMatchObject({ status: "running", messages: 19 });
  expect((await get("chat", { chat: "count", cursor: first.cursor })).steps).toEqual([]);
  release();
  await chat;
  const second = await get("chat", { chat: "count", cursor: first.cursor });
  expect(second).toMatchObject({
    summary: { status: "maxTurns" },
    steps: [{ kind: "model" }, { said: { text: "Number 20." } }],
  });

  await store.delete("count");
  await counting(store, 30).chat;
  expect((await get("chat", { chat: "count", cursor: second.cursor })).steps[0].said.text).toBe("Number 1.");
});

test("a model step shows the history, the outer chat and the monologue, within its window", async () => {
  const { get, store } = await serve();
  const history = ["Old.", "Older."].map((content) => ({ from: "user", to: "Butler", content }));
  const shownBy = async (chat, options, limit = 50) => {
    await butler(undefined, options).run("New.", { store, chatId: chat, history });
    const { shown } = await get("step", { chat, step: "2.1.3.1", limit });
    return {
      ...shown,
      messages: shown.messages.map(({ text, calls }) => text || calls[0].name),
    };
  };
  expect(await shownBy("whole", {})).toMatchObject({
    system: "Be brief.",
    tools: [{ name: "weather" }],
    messages: ["Old.", "Older.", "New.", "weather", "Sun."],
  });
  expect(await shownBy("trimmed", { contextWindow: { maxMessages: 3 } }, 2)).toMatchObject({
    earlier: 2,
    messages: ["weather", "Sun."],
  });
});

test("what a hook blocked is named as that, and an answer of null can be forked with another", async () => {
  const { get, post, store } = await serve();
  const hooks = { beforeSend: (message) => (message.content === "Hi." ? message : "block") };
  const bot = new ConversableAgent({ name: "Bot", model: scriptedModel(["A secret."]) });
  const person = new ConversableAgent({ name: "Person", humanInputMode: "ALWAYS", humanInput: () => "A secret." });
  for (const [sender, recipient, kind] of [
    [person, bot, "model"],
    [bot, person, "answer"],
  ]) {
    await sender.initiateChat(recipient, { message: "Hi.", hooks, store, chatId: kind, silent: true });
    const { id, gist } = (await get("chat", { chat: kind })).steps.find((step) => step.kind === kind);
    expect(gist).toBe("(blocked by a hook)");
    expect((await get("step", { chat: kind, step: id })).editable).toEqual({ format: "text", text: "" });
    const fork = await post("fork", { chat: kind, at: id, edit: { text: "Hello." } });
    expect((await get("chat", fork)).steps.at(-1).gist).toBe("Hello.");
  }
});

test("a nested chat's history, which is not stored, is counted and not mistaken for later messages", async () => {
  const { get, store } = await serve();
  const [outer, inner] = ["Outer", "Inner"].map(
    (name) => new ConversableAgent({ name, model: scriptedModel(() => "Yes.") }),
  );
  const history = [{ from: "Outer", to: "Inner", content: "Old." }];
  outer.registerNestedChats([{ recipient: inner, history, maxTurns: 1 }], { trigger: ({ name }) => name === "User" });
  await new ConversableAgent({ name: "User" }).initiateChat(outer, {
    message: "Hi.",
    maxTurns: 1,
    store,
    chatId: "c",
    silent: true,
  });
  const { id } = (await get("chat", { chat: "c" })).steps.find(({ kind }) => kind === "model");
  expect((await get("step", { chat: "c", step: id })).shown).toMatchObject({
    unrecorded: 1,
    isExact: false,
    messages: [{ text: "Hi." }],
  });
});

test.each([
  [
    { when: new Date(0), tags: new Set([1n]), by: new Map([["a", Uint8Array.of(1)]]) },
    [
      {
        kind: "json",
        text: '{\n  "when": Date(1970-01-01T00:00:00.000Z),\n  "tags": Set {1n},\n  "by": Map {"a" => Bytes(1)}\n}',
      },
    ],
  ],
  [
    Array.from({ length: 900 }, (_, at) => (at === 1 ? { b: null } : { a: BigInt(at) })),
    [{ kind: "table", columns: 2, rows: 900 }],
  ],
  [
    { files: [{ name: "plot.png", mediaType: "image/png", data: PNG.toString("base64") }] },
    [{ kind: "image", label: "plot.png" }, { kind: "json" }],
  ],
  [{ mediaType: "image/png", data: btoa("<html>") }, [{ kind: "json" }]],
  [[], [{ kind: "json", text: "[]" }]],
  [null, [{ kind: "json", text: "null" }]],
])("artifact %# is previewed", async (artifact, expected) => {
  const { get, store } = await serve();
  await butler(() => withArtifact("Made.", artifact)).run("Hi.", { store, chatId: "c" });
  const { previews } = (await get("step", { chat: "c", step: WEATHER_STEP })).step.result;
  expect(previews).toMatchObject(expected);
});

test("an answer of the wrong kind, a second one, and one to a held chat are refused", async () => {
  const { get, post, store } = await serve();
  const { pending } = await butler(undefined, { needsApproval: true }).run("Hi.", { store, chatId: "c" });
  const send = (answer) => post("answer", { chat: "c", question: pending[0].id, answer });
  expect((await send("no")).error).toContain("takes { approve: true,");
  const writer = await store.open("c");
  expect((await send({ approve: true })).error).toContain("busy");
  await writer.close();
  expect(await send({ approve: false })).toEqual({ isStored: true, standing: "Refused" });
  expect(await send({ approve: true })).toEqual({ isStored: false, standing: "Refused" });
  expect(await get("chats")).toMatchObject([{ status: "answered" }]);
});

test("a damaged journal hides no other chat", async () => {
  const { get, store, damage } = await serve();
  await butler().run("Hi.", { store, chatId: "good" });
  damage("bad");
  const writer = await store.open("shapeless");
  await writer.append({ type: "header", format: 1, opening: {} }, { sync: false });
  await writer.close();
  const damaged = { status: "damaged", problem: expect.stringContaining("damaged") };
  expect(await get("chats")).toMatchObject([{ id: "good", usage: { requests: 2 } }, damaged, damaged]);
  expect(await get("chat", { chat: "../absent" })).toEqual({ error: 'The store has no chat "../absent".' });
});

test("a chat's status says why its run stopped, and a question outranks a later failure", async () => {
  const { get, store } = await serve();
  const failing = butler(undefined, { model: scriptedModel([new Error("Down.")]) });
  await failing.run("Hi.", { store, chatId: "failed" }).catch(() => {});
  await cutOffChat(store, "aborted");
  await butler().run("Hi.", { store, chatId: "budget", budget: { requests: 1 } });
  const asking = butler(undefined, { needsApproval: true, humanInput: () => Promise.reject(new Error("Away.")) });
  await expect(asking.run("Hi.", { store, chatId: "paused" }).result).rejects.toThrow("Away.");
  const chats = await get("chats");
  expect(Object.fromEntries(chats.map(({ id, status, cause }) => [id, [status, cause]]))).toEqual({
    failed: ["failed", expect.stringContaining("Down.")],
    aborted: ["aborted", expect.stringContaining("abort")],
    budget: ["budget", "It reached its budget of 1 request."],
    paused: ["paused", expect.stringContaining("Away.")],
  });
});

test("a thread's question takes only valid edits, and its answer keeps both versions and who gave it", async () => {
  const { get, post, store } = await serve();
  const { thread, question } = await deskThread(store, "t");
  expect(await get("chat", { chat: "t" })).toMatchObject({
    summary: { status: "paused", title: "Hi.", turns: 3, usage: (await thread.read()).usage },
    unanswered: [{ id: "2", status: "failed", cause: expect.stringContaining("The provider is down.") }],
    state: '{"refunded": 0}',
  });
  const answer = (euros) =>
    post("answer", { chat: "t", question, answer: { approve: true, args: { euros }, by: "ben" } });
  expect((await answer(0)).error).toContain("not valid");
  expect((await answer(50)).isStored).toBe(true);
  expect((await get("chats"))[0].status).toBe("answered");
  await thread.resume();
  const { steps, state, summary } = await get("chat", { chat: "t" });
  expect([state, summary.status]).toEqual(['{"refunded": 50}', "terminated"]);
  const step = steps.find(({ kind }) => kind === "answer").id;
  expect(await get("step", { chat: "t", step })).toMatchObject({
    input: '{"euros": 80}',
    editedInput: '{"euros": 50}',
    by: "ben",
  });
});

test("a call that was cut off in an earlier turn is not taken for a running one", async () => {
  const { get, store } = await serve();
  const thread = butler(() => new Promise(() => first.abort())).thread({ store, chatId: "t" });
  const first = thread.send("Hi.");
  await first.catch(() => {});
  await thread.send("Again.", { hooks: { beforeModel: () => "block" } });
  const writer = await store.open("t");
  onTestFinished(() => writer.close());
  expect(await get("chat", { chat: "t" })).toMatchObject({
    summary: { status: "running" },
    running: [],
    unknownOutcomes: [{ name: "weather" }],
  });
});
