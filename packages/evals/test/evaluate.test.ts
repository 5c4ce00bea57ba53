import { forkChat, JournalError, listSteps, ModelError, memoryStore, resumeChat } from "conversable";
import { evaluate } from "conversable/evals";
import { scriptedModel } from "conversable/testing";
import { describe, expect, it } from "vitest";
import { agent, never, pair, script } from "../../core/test/support.ts";
import { refunds, shop, statusesOf } from "./support.ts";

const tick = () => new Promise((resolve) => setTimeout(resolve, 2));

async function write(store, chatId, ...entries) {
  const writer = await store.open(chatId);
  for (const entry of entries) await writer.append(entry, { sync: false });
  await writer.close();
}

it("reruns a bounded number at once, reports progress, and only reads the store", async () => {
  const { store, record, clerk, paid } = shop();
  await record(8);
  let [now, most] = [0, 0];
  const wait = async () => {
    most = Math.max(most, ++now);
    await tick();
    now--;
  };
  const seen = [];
  const report = await evaluate(clerk("Done.", wait), {
    store: { ...store, open: () => expect.unreachable(), delete: () => expect.unreachable() },
    concurrency: 3,
    onProgress: ({ done, total }) => seen.push(`${done}/${total}`),
  });
  expect([report.passed, most, paid.length, seen.join(" ")]).toEqual([true, 3, 8, "1/8 2/8 3/8 4/8 5/8 6/8 7/8 8/8"]);
});

it("takes the named chats, or the most recently active", async () => {
  const { store, clerk } = shop();
  for (const chatId of ["a", "c", "b", "a"]) await tick().then(() => clerk().thread({ store, chatId }).send("1"));
  const idsOf = async (options) => Object.keys(statusesOf(await evaluate(clerk(), { store, ...options })));
  expect(await idsOf({ last: 2 })).toEqual(["a", "b"]);
  expect(await idsOf({ chatIds: ["c", "a", "c"] })).toEqual(["c", "a"]);
});

it("gives each chat its context", async () => {
  const { store } = shop();
  const bot = (model) => agent("bot", { model, systemMessage: ({ name }) => `Serve ${name}.` });
  await bot(script("Hi.")).run("Hi.", { store, chatId: "ada", context: { name: "Ada" } });
  const model = script("Hi.", "Hi.");
  await evaluate(bot(model), { store, context: { name: "anybody" } });
  await evaluate(bot(model), { store, context: async (name) => ({ name }) });
  expect(model.requests.map(({ system }) => system)).toEqual(["Serve anybody.", "Serve ada."]);
});

describe("a chat that cannot be evaluated", () => {
  it("is named, and the rest go on", async () => {
    const { store, record, clerk, bot } = shop();
    await record(1);
    const at = (chatId) => ({ store, chatId });
    await expect(bot(new Error("Down.")).run("Hi.", at("failed"))).rejects.toThrow();
    await shop({ needsApproval: true }).bot(refunds(1)).thread(at("paused")).send("Hi.");
    await pair(script("DONE")).start(at("pair"));
    await pair(script("DONE")).start({ ...at("summary"), summary: () => "Fine." });
    await bot().run("Hi.", { ...at("blocked"), hooks: { beforeSend: () => "block" } });
    await write(store, "damaged", ...(await store.read("c1")), { type: "nonsense" });
    await write(store, "results-1", { type: "results" });

    const { passed, chats } = await evaluate(clerk(), { store });
    expect(Object.fromEntries(chats.map(({ chatId, status, problem = status }) => [chatId, problem]))).toEqual({
      c1: "same",
      failed: 'It is unfinished: it stopped as "failed".',
      paused: "It is unfinished: it waits for a person.",
      pair: expect.stringContaining('It needs an agent named "user".'),
      summary: expect.stringContaining("summary function"),
      blocked: expect.stringContaining("a hook has blocked it"),
      damaged: expect.stringContaining("is damaged"),
    });
    expect(passed).toBe(true);
  });

  it("fails the eval if it was asked for, or if no other was evaluated", async () => {
    const { store, record, clerk } = shop();
    expect((await evaluate(clerk(), { store })).failures).toEqual(["Nothing was evaluated. There are no chats."]);
    await record(1);
    expect((await evaluate(agent("other"), { store })).failures).toEqual([
      expect.stringMatching(/^Nothing was evaluated\..*c1: It needs an agent named "bot"/),
    ]);
    expect((await evaluate(clerk(), { store, chatIds: ["c1", "c2"] })).failures).toEqual([
      expect.stringMatching(/^c2: The store has no chat "c2"/),
    ]);
    expect((await evaluate(clerk(), { store, chatIds: [] })).passed).toBe(false);
  });

  it("fails it if the store is out of reach", async () => {
    const { store, record, clerk } = shop();
    await record(2);
    const read = (id) => (id === "c2" ? Promise.reject(new JournalError("unreachable", "Gone.")) : store.read(id));
    expect((await evaluate(clerk(), { store: { ...store, read } })).failures).toEqual(["c2: Gone."]);
  });
});

describe("stopping", () => {
  it.each([
    [{ requests: 5 }, 4, 5],
    [{ requests: 1 }, 1, 1],
    [{ tokens: 75 }, 1, 5],
    [{ cost: 0.09 }, 1, 5],
  ])("a budget of %o is for the whole eval, which then does not pass", async (budget, concurrency, requests) => {
    const { store, record, clerk } = shop();
    await record(6);
    let asked = 0;
    const counted = clerk("Done.", async () => void asked++);
    const { failures, usage } = await evaluate(counted, { store, budget, concurrency });
    expect([asked, usage.spent.requests]).toEqual([requests, requests]);
    expect(failures).toEqual([expect.stringMatching(/^The budget ran out\. [456] of 6 chats/)]);
  });

  it("a budget that is just enough passes, unless the judge needs some", async () => {
    const { store, record, clerk } = shop();
    await record(2);
    const options = { store, budget: { requests: 4 }, concurrency: 1 };
    expect((await evaluate(clerk(), options)).passed).toBe(true);
    const judge = scriptedModel(() => '{"reason":"Fine.","isWorse":false}');
    expect((await evaluate(clerk("Paid."), { ...options, judge })).failures).toEqual([
      expect.stringMatching(/^The budget ran out\. 1 of 2/),
    ]);
  });

  it("a cost budget refuses a model with no price before it is asked", async () => {
    const { store, record, bot } = shop();
    await record(1);
    expect((await evaluate(bot(), { store, budget: { cost: 1 } })).failures).toEqual([
      expect.stringContaining("A cost budget needs prices"),
    ]);
  });

  it("a refused key stops the eval, and any other error only its chat", async () => {
    const { store, record, bot } = shop();
    await record(3);
    const failure = (code) => new ModelError("No.", { code, model: "m" });
    const report = await evaluate(bot(failure("server"), failure("auth")), { store, concurrency: 1 });
    expect(report.chats.map(({ status }) => status)).toEqual(["failed", "failed", "skipped"]);
  });

  it("a signal gives the report so far", async () => {
    const { store, record, clerk } = shop();
    await record(3);
    const stop = new AbortController();
    let asked = 0;
    const hangs = clerk("Done.", async () => {
      if (++asked < 3) return;
      stop.abort();
      await never();
    });
    const report = await evaluate(hangs, { store, concurrency: 1, signal: stop.signal });
    expect(report.chats.map(({ status }) => status)).toEqual(["same", "skipped", "skipped"]);
    expect(report.failures).toEqual([expect.stringMatching(/^The eval was stopped\. 2 of 3/)]);
  });
});

describe("saved reruns", () => {
  it("stand beside a copy of their original, which follows a thread that has grown", async () => {
    const { store, stored, clerk } = shop();
    const saveTo = memoryStore();
    for (const message of ["1", "2"]) {
      await clerk().thread(stored).send(message);
      const [{ rerunId }] = (await evaluate(clerk("Paid."), { store, saveTo })).chats;
      expect((await saveTo.read(rerunId))[0]).toMatchObject({ rerun: true, forkOf: { chatId: "c" } });
      expect((await clerk().thread({ store: saveTo, chatId: rerunId }).read()).messages.at(-1).content).toBe("Paid.");
      expect(await saveTo.read("c")).toEqual(await store.read("c"));
    }
    expect([await store.list(), (await saveTo.list()).length]).toEqual([["c"], 3]);
  });

  it("are never taken for originals, and nor are their forks", async () => {
    const { store, record, clerk } = shop();
    await record(1);
    const original = await store.read("c1");
    const [{ rerunId }] = (await evaluate(clerk(), { store, saveTo: { ...store } })).chats;
    const at = (await listSteps(rerunId, { store })).at(-1).id;
    await resumeChat(await forkChat(rerunId, { store, at }), { store, agents: [clerk()], silent: true });
    expect(statusesOf(await evaluate(clerk(), { store }))).toEqual({ c1: "same" });
    expect((await evaluate(clerk(), { store, chatIds: [rerunId] })).failures[0]).toContain("It is a rerun");
    expect(await store.read("c1")).toEqual(original);
  });

  it("do not touch another chat of the same id", async () => {
    const [own, other] = [shop(), shop()];
    await Promise.all([own.record(1), other.record(1)]);
    const theirs = await other.store.read("c1");
    const { failures } = await evaluate(own.clerk(), { store: own.store, saveTo: other.store });
    expect(failures).toEqual([expect.stringMatching(/^c1: Its rerun was not saved\..*another chat "c1"/)]);
    expect([await other.store.list(), await other.store.read("c1")]).toEqual([["c1"], theirs]);
  });
});

it.each([
  [[], {}, "There is no agent"],
  [{ name: "bot" }, {}, "must be an agent"],
  [[agent("a"), agent("a")], {}, 'Two agents are named "a"'],
  [agent("a"), { store: "chats" }, "must be a store"],
  [agent("a"), { checks: [() => true] }, "an object of functions"],
  [agent("a"), { judge: "gpt" }, '"judge" must be a model'],
  [agent("a"), { judge: { criteria: "Kind." } }, '"model" must be a model'],
  [agent("a"), { budget: { dollars: 1 } }, 'no option "dollars"'],
  [agent("a"), { concurrency: 0 }, "from 1 to 500"],
  [agent("a"), { chatIds: ["a"], last: 1 }, "not both"],
])("refuses bad arguments (%#)", async (agents, options, problem) => {
  await expect(evaluate(agents, { store: memoryStore(), ...options })).rejects.toThrow(problem);
});
