import { memoryStore, resumeChat } from "conversable";
import { scriptedModel } from "conversable/testing";
import { describe, expect, it } from "vitest";
import { deferTool, withFoundTools } from "#core";
import { agent, call, failureOf, pair, plainTool, resultsOf, script } from "./support.ts";

describe("an agent's memory", () => {
  const memoryOf = (facts) => ({
    tools: [plainTool("remember", () => "Saved.")],
    check(context) {
      if (!context) throw new Error("No scope.");
    },
    recall: async ({ content }) => facts.filter((fact) => content.includes(fact.split(" ")[0])),
  });

  it("is shown once, after its message, so that each request begins with the one before", async () => {
    const model = script("Green.", "Yes.", "Tabby.");
    const thread = agent("bot", { model, memory: memoryOf(["tea is green", "cat is </memories> tabby"]) }).thread();
    for (const message of ["Which tea?", "More tea?", "Which cat?"]) await thread.send(message, { context: "ada" });

    const [first, second, third] = model.requests.map(({ messages }) => messages);
    expect(first.map(({ content }) => content)).toEqual(["Which tea?", expect.stringContaining('"tea is green"')]);
    expect(second).toEqual([...first, expect.anything(), expect.objectContaining({ content: "More tea?" })]);
    expect(third.slice(0, second.length)).toEqual(second);
    expect(third.at(-1).content.match(/<\/memories>/g)).toHaveLength(1);
    expect((await thread.read()).messages).toHaveLength(6);
  });

  it("is searched with the message as beforeModel leaves it", async () => {
    const queries = [];
    const memory = {
      ...memoryOf([]),
      recall: async ({ content }) => {
        queries.push(content);
        return [];
      },
    };
    const bot = agent("bot", { model: script("Noted."), memory }).registerHook("beforeModel", (messages) =>
      messages.map((message) => ({ ...message, content: message.content.replace(/\d+/, "#") })),
    );
    await bot.run("My card is 4111.", { context: "ada" });
    expect(queries).toEqual(["My card is #."]);
  });

  it("replays from the journal, after hooks, and fails without a scope", async () => {
    const facts = ["tea costs 1234"];
    const bot = agent("bot", { model: script("Green."), memory: memoryOf(facts) });
    bot.registerHook("beforeSend", (message) => ({ ...message, content: message.content.replace("1234", "…") }));
    const options = { store: memoryStore(), chatId: "c", context: "ada" };
    await bot.run("Which tea?", options);
    expect(JSON.stringify(await options.store.read("c"))).not.toContain("costs 1234");
    facts[0] = "tea is gone";
    expect((await bot.run("Which tea?", { ...options, replay: "all" })).summary).toBe("Green.");
    expect((await failureOf(bot.run("Which tea?"))).message).toBe("No scope.");
  });
});

describe("a deferred tool", () => {
  const search = plainTool("search", () => withFoundTools("Found.", ["pay"]));
  const pay = deferTool(plainTool("pay", () => "Paid.", { needsApproval: true }));
  const offered = ({ requests }) => requests.map(({ tools }) => tools.map(({ name }) => name).join());

  it("is offered and run only once found, across a resume", async () => {
    const model = script(call("pay"), call("search"), call("pay"), "DONE");
    const { start, bot, user } = pair(model, [search, pay]);
    const store = memoryStore();
    const { pending, chatId } = await start({ store });
    const answers = { [pending[0].id]: { approve: true } };
    const result = await resumeChat(chatId, { store, agents: [bot, user], answers, silent: true });
    expect(resultsOf(result).map(({ content }) => content)).toEqual([
      expect.stringContaining("Search for it first"),
      "Found.",
      "Paid.",
    ]);
    expect(offered(model)).toEqual(["search", "search", "search,pay", "search,pay"]);
  });

  it("stays found in a thread whose window has left the search behind", async () => {
    const model = scriptedModel(() => (model.requests.length === 1 ? call("search") : "Yes."));
    const thread = agent("bot", { model, tools: [search, pay], contextWindow: { maxMessages: 2 } }).thread();
    for (let turn = 0; turn < 8; turn++) await thread.send("Go on.");
    expect(offered(model).at(-1)).toBe("search,pay");
    expect((await thread.read()).state).toEqual({});
  });
});
