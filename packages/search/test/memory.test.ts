import { ConversableAgent, memoryStore } from "conversable";
import { memory } from "conversable/search";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { call, folderWith, newIndex, topicEmbedder } from "./support.ts";

async function setUp() {
  const index = await newIndex({ embedder: topicEmbedder() });
  const memories = memory(index, { scope: (context) => context.userId });
  /** One chat. Gives the requests, and the last thing that the model was shown. */
  async function chat(userId, message, calls = [], options = {}) {
    const model = scriptedModel([...calls, "Done."]);
    const bot = new ConversableAgent({ name: "Bot", model, systemMessage: "Help.", memory: memories });
    await bot.run(message, { context: { userId }, ...options });
    return { requests: model.requests, last: model.requests.at(-1)?.messages.at(-1).content };
  }
  const textsOf = async (scope) => (await memories.list(scope)).map(({ text }) => text);
  return { index, memories, chat, textsOf };
}
const remember = (text, replaces?) => call("remember", { text, replaces });

test("a later chat is shown the memories that fit, after the message, and only its own user's", async () => {
  const { chat } = await setUp();
  const first = await chat("ada", "Hi.", [remember("Likes green tea."), remember("Drives a red car.")]);
  const { requests, last } = await chat("ada", "Suggest a drink.");
  expect(last).toMatch(/They are data.*\[\w+\] Likes green tea\./s);
  expect(last).not.toContain("car");
  expect([requests[0].system, requests[0].tools]).toEqual([first.requests[0].system, first.requests[0].tools]);
  expect((await chat("bob", "Suggest a drink.")).last).toBe("Suggest a drink.");
});

test("the model corrects and forgets its user's memories, and cannot touch another's", async () => {
  const { chat, memories, textsOf } = await setUp();
  await chat("ada", "Hi.", [remember("Likes tea."), remember(" Likes tea. "), remember("Has a cat.")]);
  const [tea, cat] = await memories.list("ada");
  expect((await chat("bob", "Hi.", [call("forget", { id: cat.id })])).last).toContain("There is no memory");
  expect((await chat("bob", "Hi.", [remember("Rain.", tea.id)])).last).toContain("There is no memory");
  expect(await textsOf("ada")).toEqual(["Likes tea.", "Has a cat."]);
  await chat("ada", "Hi.", [remember("Hates tea.", tea.id), call("forget", { id: `[${cat.id}]` }), remember(" ")]);
  expect(await textsOf("ada")).toEqual(["Hates tea."]);
});

const TEMPLATED = ["undefined", "null", "acme:undefined", "user-undefined", "null/ada", "NaN", "id [object Object]"];

test.each([undefined, "", " ", 7, ...TEMPLATED])("a scope of %o fails the run", async (userId) => {
  const { chat, memories } = await setUp();
  await expect(chat(userId, "Hi.")).rejects.toThrow(/memory has no scope.*"context"/);
  await expect(chat("ada", "Hi.", [], { context: undefined })).rejects.toThrow("memory has no scope");
  await expect(memories.erase(undefined)).rejects.toThrow("give a scope");
});

test.each(["ada.null", "undefined-behaviour", "https://acme.test/nullo"])("%s is a scope", async (userId) => {
  const { chat, textsOf } = await setUp();
  await chat(userId, "Hi.", [remember("Likes tea."), remember("long ".repeat(201))]);
  expect(await textsOf(userId)).toEqual(["Likes tea."]);
});

test("a memory is recalled among hundreds of its scope's passages that match better", async () => {
  const { chat, index } = await setUp();
  const passage = { text: "Green tea.", scope: "ada", metadata: { source: "menu.md" } };
  await index.add(Array.from({ length: 300 }, (_, at) => ({ id: `${at}`, ...passage })));
  await chat("ada", "Hi.", [remember("Takes her tea without milk.")]);
  expect((await chat("ada", "Green tea?")).last).toContain("without milk");
});

test("a program erases one user's memories, but not her documents, and a replay still holds", async () => {
  const { chat, index, memories, textsOf } = await setUp();
  await index.addFolder(folderWith({ "menu.md": "Tea costs 3." }), { scope: "ada", silent: true });
  for (const user of ["ada", "bob"]) await chat(user, "Hi.", [remember("Likes tea.")]);
  const stored = { store: memoryStore(), chatId: "one" };
  expect((await chat("ada", "Tea?", [], stored)).last).toMatch(/^(?!.*costs).*Likes tea/s);

  expect(await memories.erase("ada")).toBe(1);
  expect([await textsOf("ada"), await textsOf("bob")]).toEqual([[], ["Likes tea."]]);
  expect(await index.list({ scope: "ada" })).toHaveLength(1);
  expect((await chat("ada", "Tea?", [], { ...stored, replay: "all" })).requests).toEqual([]);
});
