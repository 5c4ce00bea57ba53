import {
  AssistantAgent,
  allOf,
  anyOf,
  ChatError,
  ConversableAgent,
  mentions,
  registerFunction,
  Type,
  UserProxyAgent,
} from "conversable";
import { scriptedModel } from "conversable/testing";
import { pino } from "pino";
import { afterEach, describe, expect, test, vi } from "vitest";
import {
  add,
  agent,
  call,
  calls,
  eventsOf,
  failureOf,
  never,
  pair,
  plainTool,
  resultsOf,
  says,
  script,
  silent,
  speakersOf,
} from "./support.ts";

afterEach(() => void vi.restoreAllMocks());
const spyOnWarnings = () => vi.spyOn(process, "emitWarning").mockImplementation(() => {});

describe("a developer's mistake throws at once and names the fix", () => {
  const chat = (options) => says("a", "Hi.").initiateChat(agent("b"), { message: "Hi.", ...options });
  test.each([
    [() => agent("bot").registerForLlm(add), /no model.*registerForExecution/],
    [() => agent("bot", { tools: [add] }), /no model/],
    [() => agent("bot").registerForExecution(() => 1), /Wrap it: tool\(/],
    [() => agent("bot").registerForExecution(add, { name: "a.b" }), /"a_b"/],
    [() => agent("bot", { model: scriptedModel([]), tools: [add, add] }), /Two tools are named "add"/],
    [() => agent("twin").initiateChat(agent("twin"), { message: "Hi." }), /same name, "twin"/],
    [() => agent("bot", { system_message: "Hi." }), /Did you mean "systemMessage"/],
    [() => agent("bot", { model: "some-model" }), /modelFromEnv/],
    [() => agent("bot", { model: Promise.resolve() }), /await it/],
    [() => agent("bot", { humanInputMode: "never" }), /"NEVER"/],
    [() => new ConversableAgent(), /options object/],
    [() => registerFunction(add, { caller: agent("bot") }), /"executor" must be an agent/],
    [() => chat({ message: undefined }), /"message" must be a string/],
    [() => chat({ maxTurns: -1 }), /whole number/],
    [() => chat({ history: [{ role: "user", content: "Hi." }] }), /earlier result's messages/],
    [() => chat({ budget: { token: 5 } }), /tokens, cost, requests/],
    [() => chat({ summary: { prompt: "Sum up." } }), /needs a model/],
    [() => chat({ replay: "all" }), /"store" and the "chatId"/],
  ])("%#", (mistake, fix) => expect(mistake).toThrow(fix));
});

describe("registries", () => {
  test("a name registered again is replaced, with a warning, and llmTools shows the new schema", () => {
    const warn = spyOnWarnings();
    const { bot, user } = pair(script(), [add]);
    registerFunction(
      plainTool("add", () => 0, { parameters: Type.Object({ input: add.parameters }) }),
      { caller: bot, executor: user },
    );
    expect(warn).toHaveBeenCalledWith(expect.stringMatching(/"add".*replaced/), "ConversableWarning");
    expect(bot.llmTools.map(({ function: { parameters } }) => Object.keys(parameters.properties))).toEqual([["input"]]);
  });

  test("a tool can go by another name and description", async () => {
    const { bot, user, start } = pair(script(call("plus", { a: 1, b: 2 }), "DONE"));
    registerFunction(add, { caller: bot, executor: user, name: "plus", description: "Sum." });
    expect(bot.llmTools[0].function).toMatchObject({ name: "plus", description: "Sum." });
    expect(resultsOf(await start())).toMatchObject([{ name: "plus", content: "3" }]);
  });

  test("an offered tool that nobody can execute is warned of once, or to the logger", async () => {
    const warn = spyOnWarnings();
    const { bot, start } = pair(scriptedModel(() => "DONE"));
    bot.registerForLlm(add);
    await Promise.all([start(), start()]);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/"add".*nobody.*registerFunction/), "ConversableWarning"]]);
    const lines = [];
    await start({ logger: pino({ level: "warn" }, { write: (line) => lines.push(JSON.parse(line)) }) });
    expect(lines).toMatchObject([{ msg: expect.stringContaining('"add"') }]);
  });

  test("calls are split between the receiver and the caller, who then speaks again", async () => {
    const { bot, start } = pair(script(calls(["mine"], ["add", { a: 1, b: 1 }]), "DONE"), [add]);
    registerFunction(
      plainTool("mine", () => "ok"),
      { caller: bot, executor: bot },
    );
    expect(speakersOf(await start())).toBe("user bot user bot bot");
  });

  test("calls in a terminating message do not run, even those that the caller holds", async () => {
    const execute = vi.fn();
    const { bot, start } = pair(script({ content: "DONE", ...call("mine") }));
    registerFunction(plainTool("mine", execute), { caller: bot, executor: bot });
    expect([(await start()).stopReason, execute.mock.calls]).toEqual(["terminated", []]);
  });

  test("calls start in order and overlap, and results keep their order", async () => {
    let release = () => {};
    const tools = [
      plainTool(
        "first",
        () =>
          new Promise((done) => {
            release = () => done("one");
          }),
      ),
      plainTool("second", () => release() ?? "two"),
    ];
    expect(
      resultsOf(await pair(script(calls(["first"], ["second"]), "DONE"), tools).start()).map(({ content }) => content),
    ).toEqual(["one", "two"]);
  });
});

describe("agents", () => {
  test("the presets solve a task, with Enter from the person", async () => {
    const model = script(call("add", { a: 1, b: 2 }), "It is 3. TERMINATE\n");
    const assistant = new AssistantAgent({ name: "assistant", model });
    const user = new UserProxyAgent({ name: "user", humanInput: () => "" });
    registerFunction(add, { caller: assistant, executor: user });
    expect(await user.initiateChat(assistant, { message: "1+2?", silent })).toMatchObject({
      stopReason: "terminated",
      summary: "It is 3. \n",
      pending: [],
    });
    expect(model.requests[0].system).toContain("TERMINATE");
  });

  test("context reaches the system message and tools, with a key for each call", async () => {
    const runs = [];
    const model = script(calls(["who"], ["who"]), "DONE");
    const who = plainTool("who", (_, run) => void runs.push(run));
    const { chatId } = await pair(model, [who], {
      bot: { systemMessage: ({ user }) => `Serve ${user}. $& {tools_description}` },
    }).start({ context: { user: "ada" } });
    expect(model.requests[0].system).toBe(`Serve ada. $& ${who}`);
    expect(runs).toMatchObject([{ context: { user: "ada" }, chatId, toolCallId: "call_1" }, { toolCallId: "call_2" }]);
    expect(runs[0].idempotencyKey).not.toBe(runs[1].idempotencyKey);
  });

  test("names in other scripts stay distinct on the wire", async () => {
    const model = script("Hi.");
    const history = [{ from: "철수", to: "bot", content: "A" }];
    await agent("영희").initiateChat(agent("bot", { model }), { message: "B", history, maxTurns: 1, silent });
    expect(new Set(model.requests[0].messages.map(({ name }) => name.match(/^[\w-]+$/)[0])).size).toBe(2);
  });

  test("reasoning goes back only to the model that wrote it", async () => {
    const seen = { a: [], b: [] };
    const thinker = (id) => ({
      id,
      async generate({ messages }) {
        seen[id].push(messages.flatMap(({ providerData }) => providerData ?? []));
        return { content: "Hm.", providerData: `${id} thought` };
      },
    });
    const first = await agent("user").initiateChat(agent("bot", { model: thinker("a") }), {
      message: "Go.",
      maxTurns: 2,
      silent,
    });
    await agent("bot", { model: thinker("b") }).run("Again.", { history: first.messages });
    expect(seen).toEqual({ a: [[], ["a thought"]], b: [[]] });
    expect(first.usage).toEqual({ inputTokens: 0, outputTokens: 0, requests: 2, incomplete: true });
  });
});

describe("ends", () => {
  test("an agent about to say nothing for the second time running has stalled", async () => {
    const result = await pair(script("Anything else?", "Hello?")).start();
    expect([result.stopReason, speakersOf(result)]).toEqual(["stalled", "user bot user bot"]);
  });

  test("tool results between two empty replies, or a person's Enter, are no stall", async () => {
    expect((await pair(script("One.", call("add", { a: 1, b: 1 }), "Two.", "DONE"), [add]).start()).stopReason).toBe(
      "terminated",
    );
    const user = { humanInputMode: "ALWAYS", humanInput: () => "" };
    expect((await pair(script("One.", "Two.", "DONE"), [], { user }).start()).stopReason).toBe("terminated");
  });

  test("two idle agents stop after 100 replies each, and no turns send nothing", async () => {
    const chat = (options) => says("a", "A").initiateChat(says("b", "B"), { message: "Go.", silent, ...options });
    expect(await chat()).toMatchObject({ stopReason: "maxAutoReplies", messages: { length: 201 } });
    expect(await chat({ maxTurns: 0 })).toMatchObject({ stopReason: "maxTurns", messages: [] });
  });

  test("conditions compose over the message and the chat so far", async () => {
    const isTerminationMsg = anyOf(
      mentions("QUIT"),
      allOf(mentions("DONE"), (_, { usage }) => usage.requests >= 2),
    );
    const start = (...replies) =>
      pair(script(...replies), [], { user: { isTerminationMsg, defaultAutoReply: "More." } }).start();
    expect((await start("DONE", "ABANDONED", "DONE.")).messages).toHaveLength(6);
    expect((await start("QUIT입니다")).messages).toHaveLength(2);
  });

  test("an async condition is refused, not taken as true", async () => {
    await expect(pair(script("Hi."), [], { user: { isTerminationMsg: async () => false } }).start()).rejects.toThrow(
      "must not be async",
    );
  });

  test.each([[{ requests: 2 }], [{ tokens: 16 }], [{ cost: 0.03 }]])(
    "the budget %j is checked before each request",
    async (budget) => {
      const model = scriptedModel(() => call("add", { a: 1, b: 1 }), { price: [1, 2] });
      expect(await pair(model, [add]).start({ budget })).toMatchObject({
        stopReason: "budget",
        usage: { requests: 2, cost: 0.04 },
        messages: { length: 5 },
      });
    },
  );

  test("a budget that cannot be kept fails the chat", async () => {
    await expect(pair(script()).start({ budget: { cost: 1 } })).rejects.toThrow("needs prices");
    const mute = { id: "mute", generate: async () => ({ content: "DONE" }) };
    await expect(pair(mute).start({ budget: { tokens: 99 } })).rejects.toThrow("mute reported no usage");
  });
});

describe("a running chat", () => {
  test("gives typed events in order, and none for history", async () => {
    const history = [
      { from: "user", to: "bot", content: "Old." },
      {
        from: "bot",
        to: "user",
        content: null,
        toolCalls: [{ type: "tool_call", id: "x", name: "add", args: { a: 1, b: 1 } }],
      },
    ];
    const chat = pair(script("All DONE"), [add]).start({ history });
    const events = [];
    for await (const event of chat) events.push(event.text ?? event.message?.content ?? event.stopReason ?? event.type);
    expect(events).toEqual(["start", "Go.", "stepStart", "All ", "DONE", "stepEnd", "All DONE", "terminated"]);
    expect(await chat.result).toMatchObject({ chatId: chat.id, messages: { length: 4 } });
    expect([resultsOf(await chat), history.length]).toEqual([[], 2]);
  });

  test("rejects with the cause and a transcript that is fit to go on from", async () => {
    const cause = new Error("The provider is down.");
    const { start } = pair(script(call("add", { a: 1, b: 2 }), cause, "DONE"), [add]);
    const error = await failureOf(eventsOf(start(), "message"));
    expect(error).toBeInstanceOf(ChatError);
    expect(error).toMatchObject({ message: cause.message, cause, usage: { requests: 1 } });
    expect((await start({ history: error.messages })).messages).toHaveLength(5);
  });

  test("aborts at once, though a tool ignores its signal, and keeps the results that came in", async () => {
    let signal = new AbortController().signal;
    const stuck = plainTool("stuck", (_, run) => {
      signal = run.signal;
      setTimeout(() => chat.abort(), 5);
      return never();
    });
    const chat = pair(script(calls(["add", { a: 1, b: 2 }], ["stuck"])), [add, stuck]).start();
    const error = await failureOf(chat);
    expect([error.name, signal.aborted, resultsOf(error).map(({ content }) => content)]).toEqual([
      "AbortError",
      true,
      ["3"],
    ]);
  });

  test("does nothing on a signal that is already aborted", async () => {
    const history = [{ from: "user", to: "bot", content: "Old." }];
    const error = await failureOf(pair(script()).start({ signal: AbortSignal.abort("closing"), history }));
    expect([error.name, error.message, error.messages]).toEqual([
      "AbortError",
      "The chat was aborted: closing",
      history,
    ]);
  });

  test("is aborted by leaving its events early", async () => {
    const chat = pair({ id: "slow", generate: never }).start();
    for await (const _ of chat) break;
    await expect(chat).rejects.toMatchObject({ name: "AbortError" });
  });

  test("can be aborted by a timer even if it never waits", async () => {
    const endless = { maxConsecutiveAutoReply: Infinity };
    const chat = says("a", "A", endless).initiateChat(says("b", "B", endless), {
      message: "Go.",
      silent,
      signal: AbortSignal.timeout(10),
    });
    await expect(chat).rejects.toMatchObject({ name: "AbortError" });
  });

  test("fails when a listener throws", async () => {
    const chat = pair(script("DONE"))
      .start()
      .on("textDelta", () => {
        throw new Error("Bad listener.");
      });
    await expect(chat).rejects.toMatchObject({ name: "ChatError", message: "Bad listener." });
  });

  test("logs what happened, and nothing that was said", async () => {
    const lines = [];
    const logger = pino({ level: "debug" }, { write: (line) => lines.push(line) });
    await pair(script(call("add", { a: 1, b: 2 }), "private DONE"), [add]).start({ logger, message: "private" });
    expect(lines.map((line) => JSON.parse(line).msg)).toEqual([
      "chat started",
      "model step ended",
      "tool step ended",
      "model step ended",
      "chat ended",
    ]);
    expect(lines.join()).not.toContain("private");
  });
});

describe("scale", () => {
  test("one pair serves 500 chats at once with nothing crossed", async () => {
    const warn = spyOnWarnings();
    const model = scriptedModel(({ messages }) =>
      messages.length === 1 ? call("whose", { n: messages[0].content }) : `${messages[2].content} DONE`,
    );
    const whose = plainTool(
      "whose",
      ({ n }, { context }) => new Promise((done) => setTimeout(done, (n * 7) % 13, `${n}/${context}`)),
      { parameters: Type.Object({ n: Type.Integer() }) },
    );
    const { start } = pair(model, [whose], { user: { maxConsecutiveAutoReply: 1 } });
    const { signal } = new AbortController();
    const results = await Promise.all(
      Array.from({ length: 500 }, (_, n) => start({ message: `${n}`, context: n, signal })),
    );
    expect(results.map(({ summary, usage }) => [summary, usage.requests])).toEqual(
      results.map((_, n) => [`${n}/${n} DONE`, 2]),
    );
    expect(warn).not.toHaveBeenCalled();
  });
});
