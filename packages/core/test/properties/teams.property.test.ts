import { initiateChats, memoryStore, Type, withArtifact } from "conversable";
import fc from "fast-check";
import { expect, test } from "vitest";
import { agent, plainTool } from "../support.ts";
import { dyingAfter } from "./dying-store.ts";
import { runs } from "./runs.ts";

const branch = fc.record({
  after: fc.option(fc.array(fc.nat(), { maxLength: 2 }), { nil: undefined }),
  tool: fc.constantFrom("none", "count", "pay", "delegate"),
});
const teams = fc.record({
  branches: fc.array(branch, { minLength: 2, maxLength: 6 }),
  isNested: fc.boolean(),
  maxChatsAtOnce: fc.constantFrom(undefined, 2),
});

/** Builds the team afresh, as a new process would. Its words depend on the task alone, and its pace on `delays`. */
async function start({ branches, isNested, maxChatsAtOnce }, delays, seen, options) {
  const wait = async () => {
    for (let left = delays.next().value; left > 0; left--) await new Promise(setImmediate);
  };
  const model = {
    id: "model",
    async generate({ messages }) {
      await wait();
      seen.requests++;
      const [name, job] = messages[0].content.split(/\s/);
      const usage = { inputTokens: 10, outputTokens: 5 };
      if (messages.length === 1 && name !== "none")
        return { content: null, toolCalls: [{ id: "c", name, args: { job } }], usage };
      return { content: `(${messages.map(({ content }) => content).join("|")})`, usage };
    },
  };
  const parameters = Type.Object({ job: Type.String() });
  const count = async ({ job }, run) => {
    await wait();
    run.setState(({ total = 0 }) => ({ total: total + 1 }));
    return withArtifact("Counted.", job);
  };
  const delegate = async ({ job }, parent) => {
    const results = await Promise.all(["count", "pay"].map((name) => worker.run(`${name} ${job}.${name}`, { parent })));
    return results.map(({ summary }) => summary).join();
  };
  const tools = [
    plainTool("count", count, { parameters, idempotent: true }),
    plainTool("pay", count, { parameters, idempotent: true, needsApproval: true }),
    plainTool("delegate", delegate, { parameters, idempotent: true }),
  ];
  const [sender, worker] = [agent("lead"), agent("worker", { model, tools })];
  const chats = branches.map(({ after, tool }, at) => ({
    ...{ sender, recipient: worker, message: `${tool} ${at}`, maxTurns: 1 },
    after: at === 0 ? [] : after?.map((index) => index % at),
  }));
  const run = { silent: true, chatId: "chat", maxChatsAtOnce, ...options };
  if (!isNested) return initiateChats(chats, run);
  return [
    await agent("team")
      .registerNestedChats(() => chats, { trigger: () => true })
      .run("Go.", run),
  ];
}

test("a team gives the same results whatever its timing, pauses and crashes, and on a replay", async () => {
  const reached = { crashes: 0, pendingTogether: 0 };

  async function toTheEnd(team, delays, crashes) {
    const [store, seen, answers] = [memoryStore(), { requests: 0 }, {}];
    while (true) {
      const dying = dyingAfter(crashes.pop() ?? Infinity, store);
      const results = await start(team, delays, seen, { store: dying, answers }).catch((error) => {
        expect(error.message).toBe("Dead.");
        reached.crashes++;
      });
      const pending = results?.flatMap((result) => result.pending);
      if (pending?.length === 0) return { results, store, seen };
      if (pending?.length > 1) reached.pendingTogether++;
      if (pending) answers[pending.at(delays.next().value % pending.length).id] = { approve: true };
    }
  }

  const delays = fc.infiniteStream(fc.nat(6));
  const crashes = fc.array(fc.nat(40), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(teams, delays, crashes, async (team, delays, crashes) => {
    const calm = await toTheEnd(team, delays, []);
    const calls = team.branches.reduce((sum, { tool }) => sum + ({ none: 0, delegate: 2 }[tool] ?? 1), 0);
    expect(calm.results.at(-1).state.total ?? 0).toBe(calls);
    expect(calm.results.reduce((sum, { usage }) => sum + usage.requests, 0)).toBe(calm.seen.requests);

    const { results, store } = await toTheEnd(team, delays, [...crashes]);
    expect(results).toEqual(calm.results);
    for (const replay of [undefined, "all", "models", "tools"]) {
      const seen = { requests: 0 };
      const again = await start(team, delays, seen, { store, replay });
      if (replay === "tools")
        expect(again.map(({ summary }) => summary)).toEqual(results.map(({ summary }) => summary));
      else expect([again, seen.requests]).toEqual([results, 0]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: runs(40) });
  expect(reached.crashes).toBeGreaterThan(runs(30));
  expect(reached.pendingTogether).toBeGreaterThan(runs(30));
});
