import { setTimeout as sleep } from "node:timers/promises";
import { forkChat, listSteps, memoryStore, Type, tool } from "conversable";
import { quickJsExecutor } from "conversable/executors";
import { scriptedModel } from "conversable/testing";
import { describe, expect, test, vi } from "vitest";
import { add, agent, call, eventsOf, failureOf, never, pair, plainTool, resultsOf, script } from "./support.ts";

const stored = () => ({ store: memoryStore(), chatId: "chat" });
const approveAll = ({ pending }) => Object.fromEntries(pending.map(({ id }) => [id, { approve: true }]));
const js = (code) => `\`\`\`js\n${code}\n\`\`\``;
const parameters = Type.Object({ message: Type.String({ maxLength: 9 }) });

describe.each([
  ["a local tool", (ran) => plainTool("work", ({ message }) => ran(message), { parameters }), false],
  [
    "a copy of an agent's tool",
    (ran) =>
      tool({
        ...agent("work", { model: scriptedModel(({ messages }) => ran(messages[0].content)) }).asTool(),
        parameters,
      }),
    false,
  ],
  ["a script's call", (ran) => plainTool("work", ({ message }) => ran(message), { parameters }), true],
])("%s", (kind, make, isScript) => {
  function cast({ needsApproval = false, message = "a" } = {}) {
    const ran = vi.fn((text) => `got ${text}`);
    const tools = [tool({ ...make(ran), needsApproval })];
    const first = isScript
      ? js(`console.log(await work({ message: "${message}" }).catch((error) => error.message))`)
      : call("work", { message });
    const model = scriptedModel(({ messages }) => (messages.length === 1 ? first : messages.at(-1).content));
    return {
      ran,
      bot: agent("bot", { model, ...(isScript ? { codeExecutor: quickJsExecutor({ tools }) } : { tools }) }),
    };
  }

  test("is hooked, approved, recorded, announced and counted", async () => {
    const [{ bot, ran }, options] = [cast({ needsApproval: true }), stored()];
    bot.registerHook("beforeTool", (given) => ({ ...given, args: { message: `${given.args.message}b` } }));
    options.hooks = {
      beforeTool: (given) => ({ ...given, args: { message: `${given.args.message}c` } }),
      afterTool: (result) => (result.name === "work" ? { ...result, content: `<${result.content}>` } : result),
    };
    const paused = await bot.run("Go.", options);
    expect([paused.pending[0].toolCall.args, ran.mock.calls]).toEqual([{ message: "abc" }, []]);

    const chat = bot.run("Go.", { ...options, answers: approveAll(paused) });
    expect((await eventsOf(chat, "stepEnd")).filter(({ kind }) => kind === "tool")).toMatchObject([
      { name: "work", agent: "bot" },
    ]);
    const result = await chat;
    expect([result.summary, result.usage.requests]).toEqual([
      expect.stringContaining("<got abc>"),
      kind.includes("agent") ? 3 : 2,
    ]);
    expect((await listSteps("chat", options)).filter(({ kind }) => kind === "tool")).toMatchObject([
      { outcome: { content: "<got abc>" } },
    ]);
    for (const replay of ["all", "models"]) expect(await bot.run("Go.", { ...options, replay })).toEqual(result);
    expect(ran).toHaveBeenCalledOnce();
  });

  test.each([
    ["as given", "far too long", undefined, "invalid arguments"],
    ["as a hook changed it", "a", (given) => ({ ...given, args: { message: "far too long" } }), "invalid arguments"],
    ["under a name that was not offered", "a", (given) => ({ ...given, name: "other" }), 'tool named "other"'],
    ["when a hook blocks it", "a", () => "block", "not allowed"],
  ])("is refused %s, before anybody is asked", async (_, message, beforeTool, advice) => {
    const { bot, ran } = cast({ needsApproval: true, message });
    expect([(await bot.run("Go.", { ...stored(), hooks: { beforeTool } })).summary, ran.mock.calls]).toEqual([
      expect.stringContaining(advice),
      [],
    ]);
  });

  test("may be blocked by a hook that comes after the question", async () => {
    const [{ bot, ran }, options] = [cast({ needsApproval: true }), stored()];
    const answers = approveAll(await bot.run("Go.", options));
    const { summary } = await bot.run("Go.", { ...options, answers, hooks: { beforeTool: () => "block" } });
    expect([summary, ran.mock.calls]).toEqual([expect.stringContaining("not allowed"), []]);
  });
});

test("beforeTool is not asked again about a call that has its result", async () => {
  const beforeTool = vi.fn();
  const { start } = pair(script(call("add", { a: 1, b: 2 }), new Error("Down."), "DONE"), [add]);
  const options = { ...stored(), hooks: { beforeTool } };
  await failureOf(start(options));
  expect([resultsOf(await start(options))[0].content, beforeTool.mock.calls.length]).toEqual(["3", 1]);
  expect(() => start({ hooks: { before_tool: beforeTool } })).toThrow('Did you mean "beforeTool"');
});

describe("a script", () => {
  const clerk = (code, tools, options = {}, executorOptions = {}) =>
    agent("clerk", {
      model: scriptedModel(({ messages }) => (messages.length === 1 ? js(code) : messages.at(-1).content)),
      codeExecutor: quickJsExecutor({ tools, ...executorOptions }),
      ...options,
    });
  const numbered = (name, execute, options = {}) =>
    plainTool(name, execute, { parameters: Type.Object({ n: Type.Number() }), ...options });

  test("cannot swallow a pause, and goes on from it without running a call twice", async () => {
    const log = [];
    const read = numbered("read", ({ n }) => sleep(n).then(() => log.push(`read ${n}`) && { n }));
    const pay = numbered("pay", ({ n }) => log.push(`pay ${n}`) && "Paid.", { needsApproval: true });
    const code = `const slow = read({ n: 40 }); const { n } = await read({ n: 1 });
      for (const each of [n, n]) console.log(await pay({ n: each }).catch(() => read({ n: 0 })));
      console.log((await slow).n)`;
    const [bot, options] = [clerk(code, [read, pay]), stored()];
    let result = await bot.run("Go.", options);
    for (const _ of [1, 2]) result = await bot.run("Go.", { ...options, answers: approveAll(result) });
    expect([log, result.summary, result.unknownOutcomes]).toEqual([
      ["read 1", "read 40", "pay 1", "pay 1"],
      expect.stringMatching(/Paid.\nPaid.\n40/),
      [],
    ]);
  });

  test("that takes another path after a pause does not repeat a call under other arguments", async () => {
    const charge = vi.fn(() => "Charged.");
    const tools = [numbered("charge", charge), plainTool("ship", () => "Shipped.", { needsApproval: true })];
    const [bot, options] = [clerk("await charge({ n: Math.random() }); await ship()", tools), stored()];
    const { summary } = await bot.run("Go.", { ...options, answers: approveAll(await bot.run("Go.", options)) });
    expect([summary, charge.mock.calls.length]).toEqual([expect.stringContaining("other arguments"), 1]);
  });

  test("does not lose its time while a person decides", async () => {
    const humanInput = () => sleep(1500, { approve: true });
    const bot = clerk(
      "console.log(await pay())",
      [plainTool("pay", () => "Paid.", { needsApproval: true })],
      { humanInput },
      { timeoutMs: 1400 },
    );
    expect((await bot.run("Go.")).summary).toContain("Paid.");
  });

  test("spends the chat's budget through an agent, and a resume counts what it spent", async () => {
    const expert = agent("expert", { model: scriptedModel(() => "Yes.") });
    const [bot, options] = [
      clerk('for (const message of "abc") await expert({ message })', [expert.asTool()]),
      stored(),
    ];
    for (const requests of [2, 4, 4])
      expect(await bot.run("Go.", { ...options, budget: { requests } })).toMatchObject({
        stopReason: "budget",
        usage: { requests },
      });
    expect((await bot.run("Go.", { ...options, budget: {} })).usage.requests).toBe(5);
  });

  test("that is cut off lists the call in progress as unknown", async () => {
    const [bot, options] = [clerk("await pay()", [plainTool("pay", () => chat.abort() ?? never())]), stored()];
    const chat = bot.run("Go.", options);
    await failureOf(chat);
    expect((await bot.run("Go.", options)).unknownOutcomes.map(({ toolCall }) => toolCall.name)).toEqual([
      "pay",
      "run_code",
    ]);
  });
});

test("a fork among a script's calls keeps those before it, and makes the rest again", async () => {
  let count = 0;
  const execute = async (_, run) => {
    const results = [await run.callTool("next", {}), await run.callTool("next", {})];
    return { exitCode: 0, output: results.map(({ content }) => content).join() };
  };
  const model = scriptedModel(({ messages }) => (messages.length > 1 ? messages.at(-1).content : "```js\nx\n```"));
  const coder = agent("coder", { model, codeExecutor: { tools: [plainTool("next", () => ++count)], execute } });
  const store = memoryStore();
  await coder.run("Count.", { store, chatId: "c" });
  const at = (await listSteps("c", { store })).find(({ kind }) => kind === "tool").id;
  expect((await coder.run("Count.", { store, chatId: await forkChat("c", { store, at }) })).summary).toMatch(/1,3$/);
});
