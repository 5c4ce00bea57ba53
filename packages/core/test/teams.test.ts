import { forkChat, initiateChats, listSteps, memoryStore, resumeChat, Type, withArtifact } from "conversable";
import { scriptedModel } from "conversable/testing";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { platform } from "#platform";
import { agent, call, eventsOf, failureOf, never, pair, plainTool, resultsOf, script, silent } from "./support.ts";

const tick = (ms = 1) => new Promise((resolve) => setTimeout(resolve, ms));
const task = ({ messages }) => messages[0].content;
const lead = agent("lead");
const job = (recipient, message, after) => ({ sender: lead, recipient, message, after, maxTurns: 1 });
const approveAll = (pending) => Object.fromEntries(pending.map(({ id }) => [id, { approve: true }]));

/** Answers "<task> done" after as many milliseconds as the task ends in, and counts the requests that overlap. */
function worker(name = "worker") {
  const load = { now: 0, most: 0 };
  const model = scriptedModel(async (request) => {
    load.most = Math.max(load.most, ++load.now);
    await tick(Number(/\d+$/.exec(task(request))?.[0] ?? 1));
    load.now--;
    return `${task(request).split("\n")[0]} done`;
  });
  return Object.assign(agent(name, { model }), { load, requests: model.requests });
}

/** Calls its tool once, with its task, and then says so. */
function userOf(tool, name = "clerk") {
  const model = scriptedModel((request) =>
    request.messages.length === 1 ? call(tool.name, { what: task(request) }) : `${task(request)} paid`,
  );
  return Object.assign(agent(name, { model, tools: [tool] }), { requests: model.requests });
}
const parameters = Type.Object({ what: Type.String() });

describe("a list with after", () => {
  it("overlaps its chats, and keeps the order of the list in results and carryover", async () => {
    const [researcher, writer] = [worker("researcher"), worker("writer")];
    const jobs = [job(researcher, "a30", []), job(researcher, "b1", []), job(researcher, "c10", [])];
    const results = await initiateChats([...jobs, job(writer, "w", [2, 0]), job(writer, "x")], { silent });
    expect(results.map(({ summary }) => summary)).toEqual(["a30 done", "b1 done", "c10 done", "w done", "x done"]);
    expect(writer.requests.map(task)).toEqual([
      "w\n\nContext:\na30 done\nc10 done",
      "x\n\nContext:\na30 done\nb1 done\nc10 done\nw done",
    ]);
    expect(researcher.load.most).toBe(3);
  });

  it.each([[1], [2], [-1], [0.5], ["0"]])("refuses the index %j before anything starts", (index) => {
    const jobs = [job(worker(), "a"), job(worker(), "b", [index])];
    expect(() => initiateChats(jobs)).toThrow(/Chat 1 of the sequence: "after"/);
    expect(() => agent("team").registerNestedChats(jobs, { trigger: lead })).toThrow(/Chat 1 of team's inner chats/);
  });

  it("works on 32 chats at once, at any depth, unless it is told otherwise", async () => {
    for (const [maxChatsAtOnce, most] of [
      [undefined, 32],
      [3, 3],
      [1, 1],
    ]) {
      const busy = worker();
      const inner = Array.from({ length: 8 }, () => job(busy, "a", []));
      const team = agent("team").registerNestedChats(inner, { trigger: lead });
      await initiateChats(
        Array.from({ length: 8 }, () => job(team, "a", [])),
        { silent, maxChatsAtOnce },
      );
      expect([busy.load.most, busy.requests.length]).toEqual([most, 64]);
    }
  });

  it("keeps a request budget exactly, on a resume too", async () => {
    const clerk = userOf(plainTool("pay", () => tick(), { parameters }));
    const jobs = Array.from({ length: 6 }, (_, at) => job(clerk, `job ${at}`, []));
    const options = { silent, store: memoryStore(), chatId: "c" };
    for (const requests of [4, 4, 7, 11, 12]) {
      const results = await initiateChats(jobs, { ...options, budget: { requests } });
      expect(clerk.requests).toHaveLength(requests);
      expect(results.some(({ stopReason }) => stopReason === "budget")).toBe(requests < 12);
    }
  });

  it("has every branch's approval pending at once, and each result in its place", async () => {
    const paid = [];
    const clerk = userOf(plainTool("pay", ({ what }) => paid.push(what), { parameters, needsApproval: true }));
    const other = worker();
    const jobs = [job(clerk, "a", []), job(other, "b", [0]), job(clerk, "c", []), job(other, "d", []), job(other, "e")];
    const options = { silent, store: memoryStore(), agents: [lead, clerk, other] };
    const results = await initiateChats(jobs, { silent, store: options.store, chatId: "c" });
    expect(results.map(({ stopReason, pending, messages }) => [stopReason, pending.length, messages.length])).toEqual([
      ["paused", 1, 1],
      ["paused", 0, 0],
      ["paused", 1, 1],
      ["maxTurns", 0, 2],
    ]);

    const { pending, stopReason } = await resumeChat("c", options);
    expect([stopReason, pending.map(({ toolCall }) => toolCall.args.what)]).toEqual(["paused", ["a", "c"]]);
    expect((await resumeChat("c", { ...options, answers: approveAll([pending[1]]) })).pending).toEqual([pending[0]]);
    expect((await resumeChat("c", { ...options, answers: approveAll(pending) })).summary).toBe("e done");
    expect([paid, other.requests.length]).toEqual([["c", "a"], 3]);
  });

  it("keeps the other branches' work when one fails, and tells of the one that did", async () => {
    const [slow, flaky] = [worker(), agent("flaky", { model: script(new Error("Down."), "Up.") })];
    const jobs = [job(flaky, "a", []), job(slow, "b20", []), job(slow, "c")];
    const options = { silent, store: memoryStore(), chatId: "c" };
    expect(await failureOf(initiateChats(jobs, options))).toMatchObject({
      message: "Down.",
      messages: [{ content: "a" }],
      results: [{ summary: "b20 done" }],
    });
    expect((await initiateChats(jobs, options)).map(({ summary }) => summary)).toEqual(["Up.", "b20 done", "c done"]);
    expect(slow.requests).toHaveLength(2);
  });

  it("is aborted in every branch, and starts no more", async () => {
    const signals = [];
    const stuck = agent("stuck", {
      model: { id: "stuck", generate: (_, { signal }) => signals.push(signal) && never() },
    });
    const chat = initiateChats(
      ["a", "b", "c"].map((each) => job(stuck, each, [])),
      { silent, maxChatsAtOnce: 2 },
    );
    await tick(5);
    chat.abort();
    expect((await failureOf(chat)).name).toBe("AbortError");
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });

  it("holds up only the chats that wait for a blocked one", async () => {
    const [other, hooks] = [worker(), { beforeSend: ({ content }) => (content === "bad done" ? "block" : undefined) }];
    const results = await initiateChats([job(other, "bad", []), job(other, "b", [0]), job(other, "c", [])], {
      silent,
      hooks,
    });
    expect(results.map(({ stopReason }) => stopReason)).toEqual(["blocked", "blocked", "maxTurns"]);
    expect(other.requests.map(task)).toEqual(["bad", "c"]);
  });
});

describe("computed inner chats", () => {
  it("fan out from a planner's typed arguments, and say who spent what", async () => {
    const [researcher, writer] = [worker("researcher"), worker("writer")];
    const team = agent("team").registerNestedChats(
      ({ message }) => [
        ...JSON.parse(message.content).topics.map((topic) => ({
          recipient: researcher,
          message: topic,
          maxTurns: 1,
          after: [],
        })),
        { recipient: writer, message: "report", maxTurns: 1 },
      ],
      { trigger: () => true },
    );
    const tools = [team.asTool({ parameters: Type.Object({ topics: Type.Array(Type.String()) }) })];
    const planner = agent("planner", { model: script(call("team", { topics: ["a", "b", "c"] }), "Here."), tools });
    const options = { store: memoryStore(), chatId: "c" };
    const result = await planner.run("Go.", options);
    const requests = Object.entries(result.usageByAgent).map(([name, usage]) => [name, usage.requests]);
    expect(Object.fromEntries(requests)).toEqual({ planner: 2, researcher: 3, writer: 1 });
    expect(await planner.run("Go.", options)).toEqual(result);
  });

  it("are recorded after hooks, so a resume runs the same ones", async () => {
    const clerk = userOf(plainTool("pay", () => "Paid.", { parameters, needsApproval: true }));
    let list = [job(clerk, "a SECRET", []), job(clerk, "b", [])];
    const team = agent("team").registerNestedChats(async () => list, { trigger: () => true });
    const hooks = {
      beforeSend: (message) => ({ ...message, content: message.content?.replace("SECRET", "…") ?? null }),
    };
    const options = { store: memoryStore(), chatId: "c", hooks };
    const { pending } = await team.run("Go.", options);
    expect(pending).toHaveLength(2);
    expect(JSON.stringify(await options.store.read("c"))).not.toContain("SECRET");

    list = [job(worker(), "z")];
    await expect(team.run("Go.", options)).rejects.toThrow(/need an agent named "clerk"/);
    list = [job(clerk, "z")];
    expect((await team.run("Go.", { ...options, answers: approveAll(pending) })).summary).toBe("b paid");
    expect((await team.run("Go.", { ...options, replay: "all" })).summary).toBe("b paid");
  });

  it("leave the reply to the agent if there are none, and are checked", async () => {
    const team = (list) =>
      agent("team", { defaultAutoReply: "Alone." }).registerNestedChats(() => list, { trigger: () => true });
    expect((await team([]).run("Go.")).summary).toBe("Alone.");
    await expect(team(undefined).run("Go.")).rejects.toThrow(/must give an array/);
    await expect(team([job(worker(), "a", [0])]).run("Go.")).rejects.toThrow(/no earlier chat/);
  });
});

describe("a typed agent as a tool", () => {
  const typed = (...replies) =>
    agent("judge", { model: script(...replies) }).asTool({
      parameters,
      output: Type.Object({ score: Type.Integer() }),
      outputRetries: 1,
    });

  it("gives bare JSON to a model, and the value to a program", async () => {
    const judge = typed("Good.", '```json\n{ "score": 7 }\n```', '{"score":8}');
    const result = await pair(script(call("judge", { what: "tea" }), "DONE"), [judge]).start();
    expect(resultsOf(result)[0].content).toBe('{"score":7}');
    expect(await judge.invoke({ what: "tea" })).toEqual({ score: 8 });
  });

  it("gives an error result if its answer never fits", async () => {
    const result = await pair(script(call("judge", { what: "tea" }), "DONE"), [typed("Good.", "{}")]).start();
    expect(resultsOf(result)[0]).toMatchObject({ isError: true, content: expect.stringContaining("score") });
  });
});

describe("a run with a parent", () => {
  const fanOut = (helper, options) =>
    plainTool(
      "research",
      async (_, parent) => {
        const results = await Promise.all(["a", "b", "c"].map((topic) => helper.run(topic, { parent })));
        return results.map(({ summary, stopReason }) => summary || stopReason).join();
      },
      options,
    );
  const boss = (tool, ...more) =>
    agent("boss", { model: scriptedModel([call(tool.name), ...more, "Done."]), tools: [tool] });

  it("counts in the usage, events and journal of the chat around it", async () => {
    const helper = worker();
    const options = { store: memoryStore(), chatId: "c" };
    const chief = boss(fanOut(helper), new Error("Down."));
    const chat = chief.run("Go.", options);
    const starts = [];
    chat.on("start", ({ id, depth }) => starts.push([id, depth]));
    expect((await failureOf(chat)).usage.requests).toBe(4);
    expect(new Set(starts.map(([id]) => id)).size).toBe(4);
    expect(starts.map(([, depth]) => depth)).toEqual([0, 2, 2, 2]);

    const result = await chief.run("Go.", options);
    expect([result.usageByAgent.worker.requests, result.usage.requests, helper.requests.length]).toEqual([3, 5, 3]);
    for (const replay of [undefined, "all", "models"])
      expect(await chief.run("Go.", { ...options, replay })).toEqual(result);
  });

  it("is held to the budget around it, and to its own", async () => {
    const helper = worker();
    const chat = boss(fanOut(helper)).run("Go.", { budget: { requests: 3 } });
    const messages = await eventsOf(chat, "message");
    expect(messages.at(-1).message.toolResults[0].content).toBe("a done,b done,budget");
    expect([(await chat).stopReason, helper.requests.length]).toEqual(["budget", 2]);

    const capped = plainTool("research", (_, parent) =>
      helper.run("a", { parent, budget: { requests: 0 } }).then(({ stopReason }) => stopReason),
    );
    expect((await boss(capped).run("Go.")).summary).toBe("Done.");
    expect(helper.requests).toHaveLength(2);
  });

  it("shares the context, state, hooks and signal", async () => {
    const inner = plainTool(
      "pay",
      (_, run) => {
        run.setState(() => ({ by: run.context }));
        return withArtifact("SECRET", 1);
      },
      { parameters },
    );
    const hooks = { afterTool: (result) => ({ ...result, content: result.content.replace("SECRET", "…") }) };
    const clerk = userOf(inner);
    const result = await boss(fanOut(clerk)).run("Go.", { context: "ada", hooks });
    expect([result.state, result.artifacts]).toEqual([{ by: "ada" }, [1, 1, 1]]);
    expect(JSON.stringify(clerk.requests)).not.toContain("SECRET");

    const signals = [];
    const stuck = agent("stuck", {
      model: { id: "stuck", generate: (_, { signal }) => signals.push(signal) && never() },
    });
    expect((await boss(fanOut(stuck, { timeoutMs: 20 })).run("Go.")).unknownOutcomes).toHaveLength(1);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
  });

  it("pauses the chat from an idempotent tool, even one that catches errors, and repeats no work", async () => {
    const paid = [];
    const clerk = userOf(
      plainTool("pay", ({ what }) => paid.push(what), { parameters, needsApproval: ({ what }) => what !== "b" }),
    );
    const inner = fanOut(clerk);
    const chief = boss(
      plainTool("research", (args, run) => inner.invoke(args, run).catch(() => "Swallowed."), { idempotent: true }),
    );
    const options = { store: memoryStore(), chatId: "c" };
    const { pending, stopReason } = await chief.run("Go.", options);
    expect([stopReason, pending.length, paid]).toEqual(["paused", 2, ["b"]]);
    const result = await chief.run("Go.", { ...options, answers: approveAll(pending) });
    expect([result.summary, result.usage.requests, clerk.requests.length, paid]).toEqual([
      "Done.",
      8,
      6,
      ["b", "a", "c"],
    ]);
  });

  it("says why it cannot pause in any other tool, and leaves no question open", async () => {
    const clerk = userOf(plainTool("pay", () => expect.unreachable(), { parameters, needsApproval: true }));
    const thread = boss(fanOut(clerk)).thread();
    const messages = await eventsOf(thread.send("Go."), "message");
    expect(messages.at(-2).message.toolResults[0].content).toMatch(/cannot pause.*asTool\(\).*"idempotent"/);
    expect((await thread.read()).pending).toEqual([]);
  });

  it("keeps a failure that the tool catches to itself", async () => {
    const broken = agent("broken", { model: script(new Error("Down.")) });
    const tool = plainTool("research", (_, parent) =>
      initiateChats([job(broken, "a")], { parent }).catch(() => "Caught."),
    );
    expect((await boss(tool).run("Go.")).summary).toBe("Done.");
  });

  it("is waited for, and is refused once its call has ended or with a store of its own", async () => {
    const helper = worker();
    let kept = {};
    const tool = plainTool("research", (_, parent) => {
      kept = parent;
      helper.run("a10", { parent });
    });
    expect((await boss(tool).run("Go.")).usage.requests).toBe(3);
    expect(() => helper.run("a", { parent: kept })).toThrow(/has ended/);
    expect(() => helper.run("a", { parent: kept, store: memoryStore() })).toThrow(/shares that chat's "store"/);
  });
});

describe("a typed answer from inner chats", () => {
  const output = Type.Object({ total: Type.Integer() });
  const teamOf = (recipient, options) =>
    agent("team", options).registerNestedChats([{ recipient, maxTurns: 1 }], { trigger: () => true });

  it("is asked of the last chat", async () => {
    const model = script('{"total":3}');
    expect((await teamOf(agent("adder", { model })).run("Add.", { output })).output).toEqual({ total: 3 });
    expect(task(model.requests[0])).toContain('"total"');
  });

  it("is corrected by the agent's own model, and the chats do not run again", async () => {
    const team = teamOf(agent("adder", { model: script("Three.") }), { model: script("3", '{"total":3}') });
    expect((await team.run("Add.", { output })).output).toEqual({ total: 3 });
  });

  it("fails at once if there is no such model", async () => {
    const team = teamOf(agent("adder", { model: script("Three.") }));
    await expect(team.run("Add.", { output })).rejects.toThrow("Give team a model");
  });
});

describe("a run inside a tool", () => {
  const stored = () => ({ store: memoryStore(), chatId: "c", silent });
  const delegating = (work, options) =>
    userOf(
      plainTool("delegate", (_, parent) => work(parent), { parameters, ...options }),
      "boss",
    );

  it("is finished when another branch fails", async () => {
    const inner = worker("inner");
    const boss = delegating(async (parent) => (await tick(20).then(() => inner.run("a", { parent }))).summary);
    let isDown = true;
    const flaky = agent("flaky", {
      model: scriptedModel(() => tick(5).then(() => (isDown ? Promise.reject(new Error("Down.")) : "Up."))),
    });
    const [chats, options] = [[job(boss, "x", []), job(flaky, "y", [])], stored()];
    await expect(initiateChats(chats, options)).rejects.toThrow("Down.");
    isDown = false;
    await initiateChats(chats, options);
    expect(boss.requests.at(-1).messages.at(-1).content).toBe("a done");
  });

  it("goes on when the budget is raised, if its tool may start again", async () => {
    const inner = worker("inner");
    const both = async (parent) => [
      (await inner.run("a", { parent })).summary,
      (await inner.run("b", { parent })).summary,
    ];
    const [boss, options] = [delegating(both, { idempotent: true }), stored()];
    expect((await boss.run("x", { ...options, budget: { requests: 2 } })).stopReason).toBe("budget");
    await boss.run("x", { ...options, budget: { requests: 9 } });
    expect([boss.requests.at(-1).messages.at(-1).content, inner.requests.length]).toEqual(['["a done","b done"]', 2]);
  });

  it("fails by name, and does not ask for ever, if its message differs after an approval", async () => {
    const clerk = userOf(plainTool("pay", () => "Paid.", { parameters, needsApproval: true }));
    let attempts = 0;
    const boss = delegating((parent) => clerk.run(`try ${attempts++}`, { parent }), { idempotent: true });
    const options = stored();
    const { pending } = await boss.run("x", options);
    await expect(boss.run("x", { ...options, answers: approveAll(pending) })).rejects.toThrow("Keep what varies");
  });

  it.each([false, true])("can be forked and edited, in a tool whose needsApproval is %s", async (needsApproval) => {
    const inner = worker("inner");
    const boss = delegating(async (parent) => (await inner.run("a", { parent })).summary, { needsApproval });
    const finish = async (options) => {
      const { pending } = await boss.run("x", options);
      expect(pending).toHaveLength(Number(needsApproval));
      await boss.run("x", { ...options, answers: approveAll(pending) });
    };
    const options = stored();
    const { store } = options;
    await finish(options);
    const at = (await listSteps("c", { store })).find(({ kind, agent }) => kind === "model" && agent === "inner").id;
    await finish({ ...options, chatId: await forkChat("c", { store, at, replace: "Edited." }) });
    expect([boss.requests.at(-1).messages.at(-1).content, inner.requests.length]).toEqual(["Edited.", 1]);
  });

  it("reports a call that its own signal cut off", async () => {
    const stop = new AbortController();
    const pay = plainTool("pay", () => never(stop.abort()), { parameters });
    const boss = delegating((parent) => userOf(pay).run("rent", { parent, signal: stop.signal }));
    const { unknownOutcomes, summary } = await boss.run("x");
    expect([summary, unknownOutcomes]).toMatchObject(["x paid", [{ agent: "clerk", toolCall: { name: "pay" } }]]);
  });
});

it("no further branch starts once a person has left", async () => {
  const pay = plainTool("pay", () => "Paid.", { parameters, needsApproval: true });
  const clerk = agent("clerk", { model: script(call("pay", { what: "x" })), tools: [pay] });
  const ask = vi.spyOn(platform.terminal, "ask").mockResolvedValue("left");
  onTestFinished(() => ask.mockRestore());
  const idle = worker();
  const results = await initiateChats([job(clerk, "a", []), job(idle, "b", [])], { silent, maxChatsAtOnce: 1 });
  expect([results.map(({ stopReason }) => stopReason), idle.requests]).toEqual([["humanExit"], []]);
});

it.each([
  [
    "a message function",
    (owner, inner) => owner.registerNestedChats([{ ...inner, message: () => "Card 4111." }], { trigger: () => true }),
  ],
  [
    "a computed list",
    (owner, inner) => owner.registerNestedChats(() => [{ ...inner, message: "Card 4111." }], { trigger: () => true }),
  ],
  ["a tool", null],
])("an opening made by %s passes the hooks of the agent around it", async (_, register) => {
  const recipient = worker();
  const ask = plainTool("ask", async (_, parent) => (await recipient.run("Card 4111.", { parent })).summary, {
    parameters,
  });
  const owner = register ? register(agent("owner"), { sender: agent("other"), recipient, maxTurns: 1 }) : userOf(ask);
  owner.registerHook("beforeSend", (message) => ({
    ...message,
    content: message.content?.replace("4111", "****") ?? null,
  }));
  const store = memoryStore();
  await owner.run("Go.", { store, chatId: "c" });
  expect(recipient.requests.map(task)).toEqual(["Card ****."]);
  expect(JSON.stringify(await store.read("c"))).not.toContain("Card 4111");
});

it("an agent's hook rewrites its own computed opening once", async () => {
  const recipient = worker();
  const owner = agent("owner")
    .registerNestedChats([{ recipient, message: () => "Round 1", maxTurns: 1 }], { trigger: () => true })
    .registerHook("beforeSend", (message) => ({ ...message, content: message.content.replace(/\d/, (n) => +n + 1) }));
  await owner.run("Go.");
  expect(recipient.requests.map(task)).toEqual(["Round 2"]);
});
