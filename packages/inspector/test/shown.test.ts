import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { artifactRef, GroupChat, GroupChatManager, initiateChats, Type, withArtifact } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { openReader } from "../../cli/src/store.ts";
import { agent, call, plainTool } from "../../core/test/support.ts";
import { detailOf } from "../src/views/detail.ts";
import { newStore } from "./chats.ts";

/** For each request that a chat's journal holds, whose it was and the messages that the inspector says it had. */
async function shownIn(folder, chatId) {
  const { stored } = await (await openReader(folder)).open(chatId);
  return stored.steps
    .filter(({ kind }) => kind === "model")
    .map(({ id, agent: name }) => {
      const { messages, isExact } = detailOf(stored, id, Infinity).shown;
      return { name, isExact, texts: messages.map(({ text, calls }) => text || calls[0].name) };
    });
}

/** Requires each request to be shown as it was made, but for a nested chat's history, and to say which it is. */
function expectRealRequests(shown, { name, model }) {
  const own = shown.filter((request) => request.name === name);
  const real = model.requests.map(({ messages }) =>
    messages.map(({ content, toolCalls }) => content || toolCalls[0].name),
  );
  const withoutLost = (texts) =>
    texts.filter((text) => text !== "Lost.").map((text) => text.replaceAll("Ann: Lost.\n\n", ""));
  expect(own.map(({ texts }) => texts.join())).toEqual(real.map((texts) => withoutLost(texts).join()));
  expect(own.map(({ isExact }) => isExact)).toEqual(real.map((texts) => !texts.join().includes("Lost.")));
  return own;
}

/** An agent that looks something up before each answer. No two of its results or answers are the same. */
function researcher(name, contextWindow) {
  let count = 0;
  const model = scriptedModel(({ messages, tools }) =>
    tools.length > 0 && messages.at(-1).role !== "tool" ? call("look") : `${name} says ${++count}.`,
  );
  const tools = [plainTool("look", () => `${name} found ${++count}.`)];
  return { name, model, agent: agent(name, { model, tools, contextWindow }) };
}

const history = (content) => [1, 2].map(() => ({ from: "Ann", to: "Bob", content }));
const PATTERNS = {
  pair: (ann, bob, run) => ann.initiateChat(bob, { ...run, maxTurns: 4, history: history("Old.") }),
  group(ann, bob, run) {
    const groupChat = new GroupChat({ agents: [ann, bob], speakerSelection: "roundRobin", maxRound: 8 });
    return ann.initiateChat(new GroupChatManager({ groupChat }), run);
  },
  "sequence whose chats overlap"(ann, bob, { message, ...run }) {
    const sender = agent("user", { defaultAutoReply: "More." });
    return initiateChats(
      [ann, bob].map((recipient) => ({ sender, recipient, message, maxTurns: 4, after: [] })),
      run,
    );
  },
  "nested chat with a history"(ann, bob, run) {
    const [user, outer] = [agent("user", { defaultAutoReply: "More." }), agent("outer")];
    const inner = { sender: ann, recipient: bob, maxTurns: 3, history: history("Lost.") };
    outer.registerNestedChats([inner], { trigger: user });
    return user.initiateChat(outer, { ...run, maxTurns: 2 });
  },
};
const WINDOWS = [
  {},
  { forgetMonologues: true },
  { maxMessages: 3 },
  { maxMessages: 6, summarize: true },
  { maxMessages: 3, forgetMonologues: true },
  { maxTokens: 90, summarize: true },
];

test.each(Object.keys(PATTERNS).flatMap((pattern) => WINDOWS.map((window) => [pattern, window])))(
  "in a %s with the window %j, each step shows the messages of the real request",
  async (pattern, window) => {
    const { folder, store } = newStore();
    const [ann, bob] = [researcher("Ann", window), researcher("Bob", window)];
    await PATTERNS[pattern](ann.agent, bob.agent, { message: "Go.", store, chatId: "c", silent: true });
    const shown = await shownIn(folder, "c");
    for (const each of [ann, bob]) expect(expectRealRequests(shown, each).length).toBeGreaterThan(4);
  },
);

const THREADS = {
  "one agent": (ann) => ann,
  group(ann, bob) {
    const groupChat = new GroupChat({ agents: [ann, bob], speakerSelection: "roundRobin", maxRound: 3 });
    return new GroupChatManager({ groupChat });
  },
};

test.each(Object.keys(THREADS).flatMap((pattern) => WINDOWS.map((window) => [pattern, window])))(
  "in a thread of %s with the window %j, each step shows the messages of the real request",
  async (pattern, window) => {
    const { folder, store } = newStore();
    const [ann, bob] = [researcher("Ann", window), researcher("Bob", window)];
    const thread = THREADS[pattern](ann.agent, bob.agent).thread({ store, chatId: "c" });
    // Turn 3 stops after a tool has run, and turn 6 before anything has.
    const options = { 3: { budget: { requests: 1 } }, 6: { hooks: { beforeModel: () => "block" } } };
    for (let turn = 1; turn <= 9; turn++) await thread.send(`Question ${turn}.`, options[turn]);
    const shown = await shownIn(folder, "c");
    expect(shown.length).toBeGreaterThan(14);
    for (const each of [ann, bob]) expectRealRequests(shown, each);
  },
);

test.each([{}, { maxMessages: 2, summarize: true }])(
  "with the window %j, a reply shows what an async function made its system message",
  async (contextWindow) => {
    const { folder, store } = newStore();
    const model = scriptedModel(() => "Yes.");
    let count = 0;
    const thread = agent("Ann", { model, contextWindow, systemMessage: async () => `Day ${++count}.` }).thread({
      store,
      chatId: "c",
    });
    for (const message of ["One.", "Two.", "Three."]) await thread.send(message);
    const { stored } = await (await openReader(folder)).open("c");
    const replies = stored.steps.filter(({ shown }) => shown && !shown.prompt);
    expect(replies.map(({ id }) => detailOf(stored, id, 1).shown.system)).toEqual(["Day 1.", "Day 2.", "Day 3."]);
  },
);

test("a result is shown cut to the agent's limit, and with the handle of its artifact", async () => {
  const { folder, store } = newStore();
  const model = scriptedModel([call("make"), call("make"), "Done."]);
  const tools = [
    plainTool("make", () => withArtifact("x".repeat(50), [1])),
    plainTool("use", () => "", { parameters: Type.Object({ data: artifactRef() }) }),
  ];
  await agent("Ann", { model, tools, contextWindow: { maxToolResultLength: 20 } }).run("Go.", { store, chatId: "c" });
  const own = expectRealRequests(await shownIn(folder, "c"), { name: "Ann", model });
  expect(own.at(-1).texts.at(-1)).toMatch(/^x{20}\n.*was cut.*\n.*artifact_2/);
});

test("a corrected pick of a speaker is shown with the correction", async () => {
  const { folder, store } = newStore();
  const model = scriptedModel(["Nobody", "Bob"]);
  const agents = ["Ann", "Bob", "Cy"].map((name) => agent(name, { defaultAutoReply: "Hm." }));
  const host = new GroupChatManager({ name: "Host", model, groupChat: new GroupChat({ agents, maxRound: 2 }) });
  await agents[0].initiateChat(host, { message: "Go.", store, chatId: "c", silent: true });
  expect(expectRealRequests(await shownIn(folder, "c"), { name: "Host", model })[1].texts).toHaveLength(3);
});

test("a request counts as exact unless a hook has really changed it", async () => {
  const { folder, store } = newStore();
  const beforeModel = (messages) => messages.map((each) => ({ ...each, content: each.content.replace("1234", "…") }));
  for (const chatId of ["1234", "plain"])
    await agent("Ann", { model: scriptedModel(["Yes."]) }).run(chatId, { store, chatId, hooks: { beforeModel } });
  expect([...(await shownIn(folder, "1234")), ...(await shownIn(folder, "plain"))]).toMatchObject([
    { isExact: false },
    { isExact: true },
  ]);
});

test("a journal of format 1 shows a monologue after its chat's messages", async () => {
  const { folder } = newStore();
  copyFileSync(new URL("../../stores/test/fixtures/format-1.jsonl", import.meta.url), join(folder, "old.jsonl"));
  expect((await shownIn(folder, "old")).map(({ texts }) => texts)).toEqual([
    ["Earlier.", "Refund A17.", "Noted."],
    ["Earlier.", "Refund A17.", "Noted.", "orders", "One order."],
    ["Exit code 0 (success). Output:\n7"],
  ]);
});
