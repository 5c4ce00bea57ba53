// Where features meet: calls that run side by side, several questions at once, stops and regenerating.
import { ConversableAgent, GroupChat, GroupChatManager, tool } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { approveElsewhere, serve, textsOf, uiMessage, until } from "./support.ts";

/** Makes these calls for the message "Go.", and otherwise says "Done." */
const caller = (name, tools) =>
  new ConversableAgent({
    name,
    tools,
    model: scriptedModel(({ messages }) =>
      messages.at(-1).content === "Go." ? { toolCalls: tools.map(({ name }) => ({ name })) } : "Done.",
    ),
  });

test.each(["stop", "failure"])("a call that finished before a %s is not shown as unfinished", async (how) => {
  let finish = () => {};
  const pay = tool({ name: "pay", description: "Pay.", needsApproval: true, execute: () => "Paid." });
  const wait = tool({
    name: "wait",
    description: "Wait.",
    needsApproval: true,
    execute: () => new Promise((resolve) => (finish = resolve)),
  });
  const agent = caller("A", [pay, wait]).registerHook("afterTool", (result) => {
    if (result.name === "wait") throw new Error("The hook is broken.");
  });
  const { connect, request, history, store } = await serve({ agent, mayAnswer: () => true });
  const page = await connect("ui");
  const [first, second] = (await page.send("Go.")).pendingApprovals;
  await page.approve(first.id, true);
  const approving = page.approve(second.id, true).catch(() => {});
  await until(async () => {
    const [chatId] = await store.list();
    expect((await store.read(chatId)).some(({ type, kind }) => type === "step" && kind === "tool")).toBe(true);
  });
  if (how === "stop") await request("/api/chat/t/stop", { method: "POST" });
  else finish("Over.");
  await approving;
  for (const { parts } of [page.client.lastMessage, (await history()).at(-1)])
    expect(parts.map(({ state }) => state)).toEqual(["output-available", "output-error"]);
});

test("an earlier reply is not regenerated if that would repeat a call that was cut off", async () => {
  let runs = 0;
  const pay = tool({ name: "pay", description: "Pay.", execute: () => (runs++ ? "Paid." : new Promise(() => {})) });
  const { connect, request, history } = await serve({ agent: caller("A", [pay]) });
  const page = await connect("ui");
  const sending = page.send("Go.");
  await until(() => expect(runs).toBe(1));
  await request("/api/chat/t/stop", { method: "POST" });
  await sending;
  await page.send("Hello?");
  await page.client.regenerate({ messageId: page.client.messages[1].id });
  expect([runs, page.client.error?.message]).toEqual([1, expect.stringContaining("may have taken effect")]);
  expect(textsOf(await history())).toEqual(["Go.", "", "Hello?", "Done."]);
});

test("whoever approved a call that was cut off is not told that it failed", async () => {
  let runs = 0;
  const pay = tool({ name: "pay", description: "Pay.", needsApproval: true, execute: () => new Promise(() => runs++) });
  const { connect, request, history } = await serve({ agent: caller("A", [pay]), mayAnswer: () => true });
  const page = await connect("ui");
  const approving = page.approve((await page.send("Go.")).pendingApprovals[0].id, true);
  await until(() => expect(runs).toBe(1));
  await request("/api/chat/t/stop", { method: "POST" });
  await approving;
  await page.client.regenerate();
  for (const { parts } of [page.client.lastMessage, (await history()).at(-1)])
    expect(parts).toMatchObject([{ errorText: "The call was cut off, and may have taken effect." }, { text: "Done." }]);
});

test("a new message refuses only the calls that staff have not approved", async () => {
  const ran = [];
  const chats = ["pay", "ship"].map((name) => {
    const tools = [tool({ name, description: name, needsApproval: true, execute: () => ran.push(name) })];
    return { recipient: caller(name, tools), maxTurns: 1, after: [] };
  });
  const agent = new ConversableAgent({ name: "Team" }).registerNestedChats(chats, { trigger: () => true });
  const { connect, store, questions, history } = await serve({ agent });
  const page = await connect("ui");
  await page.send("Go.");
  await approveElsewhere(store, questions[0]);
  await page.send("Hello?");
  expect([ran, questions.length]).toEqual([["pay"], 2]);
  expect((await history()).map(({ metadata }) => metadata?.status)).toEqual([undefined, "stopped", undefined, "done"]);
});

test("useChat can approve a call that follows its answer to a question for text", async () => {
  const pay = tool({ name: "pay", description: "Pay.", needsApproval: true, execute: () => "Paid." });
  const model = scriptedModel([{ toolCalls: [{ name: "pay" }] }, "Done."]);
  const agents = [
    new ConversableAgent({ name: "Guest", humanInputMode: "ALWAYS" }),
    new ConversableAgent({ name: "Host", model, tools: [pay] }),
  ];
  const groupChat = new GroupChat({ agents, speakerSelection: "roundRobin", maxRound: 3 });
  const { connect } = await serve({ agent: new GroupChatManager({ groupChat }), mayAnswer: () => true });
  const page = await connect("ui");
  await page.send("Begin.");
  const [approval] = (await page.send("Pay it.")).pendingApprovals;
  expect((await page.approve(approval.id, true)).text).toBe("Done.");
});

test("useChat repeats its last message, although an earlier reply is half answered", async () => {
  const { connect, history, refunds } = await serve({ mayAnswer: () => true });
  const page = await connect("ui");
  await page.approve((await page.send("both")).pendingApprovals[0].id, true);
  page.client.messages = [...page.client.messages, uiMessage("unsent", "hi")];
  await page.client.sendMessage();
  expect([textsOf(await history()).at(-2), refunds]).toEqual(["hi", []]);
});
