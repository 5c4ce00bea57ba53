import { randomBytes } from "node:crypto";
import { artifactRef, GroupChat, GroupChatManager, registerFunction, Type, tool, withArtifact } from "conversable";
import { remoteTool } from "conversable/temporal";
import { scriptedModel } from "conversable/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { add, agent, call, calls, pair, plainTool, resultsOf, script } from "../../core/test/support.ts";
import { firstQuestion, useServers } from "./support.ts";

const servers = useServers();
const standIn = ({ name, description, parameters }, taskQueue, more) =>
  remoteTool({ name, description, parameters, taskQueue, ...more });
const only = (start) => ({ chats: { go: (_, run) => start(run) } });
const contentsOf = (result) => resultsOf(result).map(({ content }) => content);

test("calls of one message run on their own queues, with their own context, and keep their order", async () => {
  const { serve, serveTools, billing, run, store } = await servers.fresh();
  const whoami = (name) => plainTool(name, (_, { context }) => context);
  const [bank, vault, local] = ["bank", "vault", "local"].map(whoami);
  const model = script(calls(["vault"], ["local"], ["till"], ["till"]), "DONE");
  const agents = pair(model, [standIn(vault, `${billing}2`), local]);
  registerFunction(standIn(bank, billing), { caller: agents.bot, executor: agents.user, name: "till" });
  await serve({ ...only(agents.start), context: () => "chat side" });
  await serveTools([bank], { context: ({ input }) => `bank for ${input}` });
  await serveTools([vault], { taskQueue: `${billing}2`, context: () => "vault side" });
  const result = await run("go", "A17");
  expect(contentsOf(result)).toEqual(["vault side", "chat side", "bank for A17", "bank for A17"]);

  for (const replay of ["all", "models"]) {
    const replayed = await agents.start({ store, chatId: result.chatId, replay, context: "chat side" });
    expect(replayed.messages).toEqual(result.messages);
  }
});

test("a remote call works in a group, inside an agent used as a tool, and before an afterTool hook", async () => {
  const { serve, serveTools, billing, run } = await servers.fresh();
  const model = script(call("add", { a: 1, b: 2 }), "Three.");
  const expert = agent("expert", { model, tools: [standIn(add, billing)] });
  const lead = agent("lead", {
    model: script(calls(["expert", { message: "1+2" }], ["add", { a: 2, b: 2 }]), "TERMINATE"),
  });
  const runner = agent("runner").registerHook("afterTool", (result) => ({ ...result, content: `<${result.content}>` }));
  for (const each of [expert.asTool(), standIn(add, billing)])
    registerFunction(each, { caller: lead, executor: runner });
  const groupChat = new GroupChat({ agents: [runner, lead], speakerSelection: "roundRobin" });
  const manager = new GroupChatManager({ groupChat });
  await serve(only((options) => runner.initiateChat(manager, { ...options, message: "Add." })));
  await serveTools([add]);
  expect(contentsOf(await run("go"))).toEqual(["<Three.>", "<4>"]);
});

test("the executor holds a call to its own schema, and to its own need for approval", async () => {
  const { serve, serveTools, billing, run } = await servers.fresh();
  const execute = vi.fn(() => "Paid.");
  const parameters = Type.Object({ euros: Type.Number({ maximum: 100 }) });
  const pay = plainTool("pay", execute, { parameters, needsApproval: ({ euros }) => euros > 20 });
  const lax = standIn(pay, billing, { parameters: Type.Object({ euros: Type.Number() }) });
  const model = script(calls(...[500, 50, 5, "x"].map((euros) => ["pay", { euros }])), "DONE");
  await serve(only(pair(model, [lax]).start));
  await serveTools([pay]);
  expect(contentsOf(await run("go"))).toEqual([
    expect.stringMatching(/invalid arguments.*100/),
    expect.stringMatching(/needs a person's approval.*"needsApproval"/),
    "Paid.",
    expect.stringMatching(/invalid arguments/),
  ]);
  expect(execute.mock.calls.map(([args]) => args)).toEqual([{ euros: 5 }]);
});

test("what runs remotely is what the person approved, computed defaults included", async () => {
  const { serve, serveTools, billing, cluster } = await servers.fresh();
  const parameters = z.object({ reference: z.string().default(() => randomBytes(8).toString("hex")) });
  const pay = plainTool("pay", ({ reference }) => reference, { parameters, needsApproval: true });
  await serve(only(pair(script(call("pay"), "DONE"), [tool({ ...standIn(pay, billing), needsApproval: true })]).start));
  await serveTools([pay]);
  const chatId = await cluster.start("go");
  const { id, toolCall } = await firstQuestion(cluster, chatId);
  await cluster.answer(chatId, id, { approve: true });
  expect(contentsOf(await cluster.result(chatId))).toEqual([toolCall.args.reference]);
});

test("a 5 MB artifact goes from a remote tool to another by its handle, and is stored once", async () => {
  const { serve, serveTools, billing, run, store } = await servers.fresh();
  const bytes = randomBytes(5 * 2 ** 20);
  const make = plainTool("make", () => withArtifact("Made.", bytes));
  const same = plainTool("same", ({ file }) => file.equals(bytes), {
    parameters: Type.Object({ file: artifactRef() }),
  });
  const model = script(call("make"), call("same", { file: "artifact_1" }), "DONE");
  await serve(only(pair(model, [standIn(make, billing), standIn(same, billing)]).start));
  await serveTools([make, same]);
  const result = await run("go");
  expect([contentsOf(result), result.artifacts[0].equals(bytes)]).toEqual([["Made.", "true"], true]);
  expect(JSON.stringify(await store.read(result.chatId)).length).toBeLessThan(bytes.length * 1.5);
});

test("a chat of many remote calls outlives its workflow's history, and so does a cancellation", async () => {
  const { serve, serveTools, billing, cluster, workflow } = await servers.fresh();
  const model = scriptedModel(({ messages }) => (messages.length > 100 ? "DONE" : call("count")));
  let runs = 0;
  let cancelledAt: number | undefined;
  const count = plainTool("count", async (_, { chatId }) => {
    // The last call before the workflow continues as new: it ends before the cancellation can reach it.
    if (!cancelledAt && (await workflow(chatId).describe()).historyLength + 8 >= 500) {
      await workflow(chatId).cancel();
      cancelledAt = runs + 1;
    }
    return ++runs;
  });
  const afterTool = vi.fn((result) => result);
  const agents = pair(model, [standIn(count, billing)]);
  agents.user.registerHook("afterTool", afterTool);
  await serve(only(agents.start));
  await serveTools([count]);
  const chatId = await cluster.start("go");
  await expect(cluster.result(chatId)).rejects.toThrow("cancelled");
  expect(runs).toBe(cancelledAt);

  const result = await cluster.result(await cluster.start("go"));
  expect(contentsOf(result).map(Number)).toEqual(Array.from({ length: 50 }, (_, at) => cancelledAt + at + 1));
  expect(afterTool).toHaveBeenCalledTimes(runs - 1);
  const [first] = (await workflow(result.chatId).fetchHistory()).events;
  expect(first.workflowExecutionStartedEventAttributes.continuedExecutionRunId).not.toBe("");
});
