import { GroupChat, GroupChatManager, initiateChats, memoryStore, resumeChat, Type, withArtifact } from "conversable";
import { scriptedModel } from "conversable/testing";
import { describe, expect, it } from "vitest";
import { beginRerun } from "#core";
import { agent, call, calls, pair, plainTool, resultsOf, script, silent } from "./support.ts";

function shop() {
  const runs = [];
  const parameters = Type.Object({ order: Type.Integer(), note: Type.Optional(Type.String({ default: "" })) });
  const execute = ({ order }, run) => {
    runs.push(order);
    run.setState(({ paid = [] }) => ({ paid: [...paid, order] }));
    return withArtifact(`Paid ${order}, as payment ${runs.length}.`, order);
  };
  const refund = (options) => plainTool("refund", execute, { parameters, ...options });
  return { runs, refund, stored: { store: memoryStore(), chatId: "c" } };
}
const refunds = (...orders) => calls(...orders.map((order) => ["refund", { order }]));
const contents = (result) => resultsOf(result).map(({ content }) => content);

describe('replay: "tools"', () => {
  it("gives recorded results in any order, reports a call with none, and runs and writes nothing", async () => {
    const { runs, refund, stored } = shop();
    await pair(script(refunds(1), refunds(2), refunds(1), "DONE"), [refund()]).start(stored);
    const journal = await stored.store.read("c");

    const model = script(refunds(2, 3), call("refund", { note: "", order: "1" }), refunds(1), refunds(1), "Now DONE");
    const result = await pair(model, [refund()]).start({ ...stored, replay: "tools" });
    expect(contents(result)).toEqual([
      "Paid 2, as payment 2.",
      expect.stringMatching(/^Error: refund was not run/),
      "Paid 1, as payment 1.",
      "Paid 1, as payment 3.",
      "Paid 1, as payment 3.",
    ]);
    expect(result).toMatchObject({ summary: "Now DONE", state: { paid: [1, 2, 1] }, artifacts: [2, 1, 1, 1] });
    expect(result.unrecordedCalls).toMatchObject([{ agent: "user", toolCall: { name: "refund", args: { order: 3 } } }]);
    expect([runs, await stored.store.read("c")]).toEqual([[1, 2, 1], journal]);
  });

  it("asks nobody: refusals, edits and typed replies are the original's", async () => {
    const { runs, refund, stored } = shop();
    const answers = [{ approve: false, reason: "Too late." }, { approve: true, args: { order: 9 } }, "And?", "exit"];
    const chat = (humanInput) => {
      const user = { humanInput, humanInputMode: "TERMINATE" };
      return pair(script(refunds(1, 2), "DONE", "DONE"), [refund({ needsApproval: true })], { user });
    };
    const before = await chat(() => answers.shift()).start(stored);
    const after = await chat(() => expect.unreachable()).start({ ...stored, replay: "tools" });
    expect(after.messages).toEqual(before.messages);
    expect([runs, after.stopReason, after.unrecordedCalls]).toEqual([[9], "humanExit", []]);
  });

  it("runs no code, applies a hook once, and keeps sub-agents live", async () => {
    const { runs, refund, stored } = shop();
    const codeExecutor = { execute: async ([{ code }]) => ({ exitCode: 0, output: `${runs.push(code)}` }) };
    const fenced = (code) => `\`\`\`js\n${code}\n\`\`\``;
    const desk = (replies, clerkSays) => {
      const clerk = agent("clerk", { model: script(refunds(1), clerkSays), tools: [refund()] });
      clerk.registerHook("afterTool", (result) => ({ ...result, content: `${result.content}!` }));
      const model = script(call("clerk", { message: clerkSays }), ...replies, "DONE");
      return pair(model, [clerk.asTool()], { user: { codeExecutor } });
    };
    await desk([fenced("a")], "Old.").start(stored);
    const chat = desk([fenced("b"), fenced("a")], "New.").start({ ...stored, replay: "tools" });
    const said = [];
    chat.on("message", ({ message }) => said.push(message.toolResults?.[0].content ?? message.content));
    expect((await chat).unrecordedCalls).toMatchObject([{ toolCall: { name: "run_code" } }]);
    expect(said).toEqual(
      expect.arrayContaining(["Paid 1, as payment 1.!", "New.", expect.stringMatching(/Output:\n2$/)]),
    );
    expect(runs).toHaveLength(2);
  });

  it("follows a new handoff, and does not ask a model that has effects", async () => {
    const { stored } = shop();
    const desk = (triageModel, remoteModel) => {
      const agents = [
        agent("triage", { model: triageModel }),
        agent("remote", { model: { ...remoteModel, hasEffects: true } }),
      ];
      const groupChat = new GroupChat({ agents, speakerSelection: "handoff", handoffs: { triage: ["remote"] } });
      return new GroupChatManager({ groupChat });
    };
    await desk(script("No."), script()).run("Pay me.", stored);
    const result = await desk(script(call("transfer_to_remote")), script()).run("Pay me.", {
      ...stored,
      replay: "tools",
    });
    expect(result.summary).toMatch(/remote was not asked/);
    expect(result.unrecordedCalls).toMatchObject([{ agent: "remote" }]);
  });

  it("runs one turn of a thread again, after the turns before it", async () => {
    const { runs, refund, stored } = shop();
    const thread = (model) => agent("bot", { model, tools: [refund()] }).thread(stored);
    const original = thread(script(refunds(1), "One.", refunds(1), "Two.", "Three."));
    for (const message of ["First.", "Second.", "Third."]) await original.send(message);
    const model = script(refunds(1), "Again.");
    const result = await thread(model).send("Second.", { replay: "tools" });
    expect(model.requests[1].messages.map(({ content }) => content)).toEqual([
      "First.",
      null,
      "Paid 1, as payment 1.",
      "One.",
      "Second.",
      null,
      "Paid 1, as payment 2.",
    ]);
    expect([result.summary, result.state, runs]).toEqual(["Again.", { paid: [1, 1] }, [1, 1]]);
    expect((await original.read()).messages).toHaveLength(6);
  });
});

describe("a stored rerun", () => {
  it("runs no tool, even when it is resumed after a failure", async () => {
    const { runs, refund, stored } = shop();
    const { store } = stored;
    await pair(script(refunds(1), refunds(2), "DONE"), [refund()]).start({ ...stored, state: { paid: [0] } });
    const id = await beginRerun("c", store);
    const { bot, user } = pair(script(refunds(1), new Error("Down."), refunds(2), "DONE"), [refund()]);
    const resume = () => resumeChat(id, { store, agents: [bot, user], silent });
    await expect(resume()).rejects.toThrow("Down.");
    expect(await resume()).toMatchObject({ state: { paid: [0, 1, 2] }, stopReason: "terminated" });
    expect(runs).toEqual([1, 2]);
  });

  it("of a thread takes each turn's own results, and else the nearest", async () => {
    const { runs, refund, stored } = shop();
    const bot = (...replies) => agent("bot", { model: script(...replies), tools: [refund()] });
    const original = bot(refunds(1), "One.", refunds(1, 2), "Two.").thread(stored);
    for (const message of ["First.", "Second."]) await original.send(message);
    const chatId = await beginRerun("c", stored.store);
    const rerun = bot(refunds(2), "One.", refunds(1), "Two.").thread({ ...stored, chatId });
    const first = await rerun.send("First.", { id: "1" });
    const second = await rerun.send("Second.", { id: "2" });
    expect([first.artifacts, second.artifacts, first.unrecordedCalls, runs]).toEqual([[2], [1], [], [1, 1, 2]]);
    expect(JSON.stringify(await stored.store.read(chatId))).toMatch(/payment 3.*payment 2/);
  });
});

describe("a rerun with inner chats", () => {
  const stored = () => ({ store: memoryStore(), chatId: "c", silent });

  it("gives an agent that is a tool the arguments that a person chose", async () => {
    const options = stored();
    const run = async (more) => {
      const model = script("Done.");
      const tools = [agent("clerk", { model }).asTool({ needsApproval: true })];
      const humanInput = () => ({ approve: true, args: { message: "Pay 5." } });
      await agent("boss", { model: script(call("clerk", { message: "Pay 500." }), "Fine."), tools, humanInput }).run(
        "Go.",
        more,
      );
      return model.requests[0].messages[0].content;
    };
    expect([await run(options), await run({ ...options, replay: "tools" })]).toEqual(["Pay 5.", "Pay 5."]);
  });

  it("gives each branch its own result of an equal call, whichever comes first", async () => {
    let tickets = 0;
    const tools = [plainTool("ticket", () => ++tickets)];
    const run = async (slow, options) => {
      const model = scriptedModel(async ({ messages }) => {
        if (messages[0].content === slow) await new Promise((resolve) => setTimeout(resolve, 10));
        return messages.length === 1 ? call("ticket") : messages.at(-1).content;
      });
      const chat = { sender: agent("lead"), recipient: agent("clerk", { model, tools }), maxTurns: 1, after: [] };
      const results = await initiateChats(
        ["a", "b"].map((message) => ({ ...chat, message })),
        options,
      );
      return results.map(({ summary }) => summary);
    };
    const options = stored();
    expect([await run("b", options), await run("a", { ...options, replay: "tools" })]).toEqual([
      ["1", "2"],
      ["1", "2"],
    ]);
  });
});

it("a cost budget asks no price of a model whose replies a rerun takes from the original", async () => {
  const stored = { store: memoryStore(), chatId: "c" };
  const remote = agent("remote", { model: { ...script("Booked."), hasEffects: true } });
  await remote.run("Book.", stored);
  expect((await remote.run("Book.", { ...stored, replay: "tools", budget: { cost: 1 } })).summary).toBe("Booked.");
});
