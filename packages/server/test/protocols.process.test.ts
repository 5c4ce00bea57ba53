// What holds over every protocol, through its official client.
import { setTimeout as sleep } from "node:timers/promises";
import { AssistantAgent, ConversableAgent, GroupChat, GroupChatManager, mentions, Type, tool } from "conversable";
import { answerQuestion } from "conversable/server";
import { scriptedModel } from "conversable/testing";
import { describe, expect, test } from "vitest";
import { approveElsewhere, CLOCK_CALL, manualModel, PROTOCOLS, serve, serveButler, textsOf, until } from "./support.ts";

const anyone = () => true;

describe.each(PROTOCOLS)("%s", (protocol) => {
  test("remembers a thread, and gives another user another one under the same id", async () => {
    const { connect } = await serve();
    const [ada, bob] = [await connect(protocol), await connect(protocol, { user: "bob" })];
    expect(await ada.send("one")).toMatchObject({ text: "Heard: one", speakers: ["Support"] });
    expect((await bob.send("exit")).text).toBe("Heard: exit");
    expect((await ada.send("two")).text).toBe("Heard: one, two");
  });

  test("refuses a request with no user", async () => {
    const { connect, model } = await serve();
    await expect(connect(protocol, { user: "" }).then((client) => client.send("hi"))).rejects.toThrow(
      /Sign in|401|nauthorized/,
    );
    expect(model.requests).toEqual([]);
  });

  test("keeps calls, monologues, inner chats and the prompt on the server, live and in history", async () => {
    const { connect, request, wire, questions, store } = await serve();
    const client = await connect(protocol);
    expect(await client.send("look")).toMatchObject({ text: "All done.", toolCalls: [] });
    expect(await client.send("delegate")).toMatchObject({ toolCalls: [], pendingApprovals: [] });
    for (const path of ["/api/chat/t/messages", "/ag-ui/t/messages"])
      expect(await (await request(path)).text()).toContain("All done.");
    expect(wire()).not.toMatch(/lookup|order-42|row-7731|private-thought|inner-|refund|Billing|secret-prompt/);
    expect(wire()).not.toContain(questions[0].question.id);
    expect(await store.list()).toEqual([questions[0].chatId]);
  });

  test("shows calls and results with showTools, under ids of their own", async () => {
    const client = await (await serve({ showTools: true })).connect(protocol);
    const [first, second] = [await client.send("look"), await client.send("look")];
    const call = { name: "lookup", args: { order: "order-42" }, result: "row-7731" };
    for (const reply of [first, second]) expect(reply).toMatchObject({ text: "All done.", toolCalls: [call] });
    expect(first.toolCalls[0].id).not.toBe(second.toolCalls[0].id);
  });

  test("tells of a failure without its details, and the thread goes on", async () => {
    const { connect, wire, warnings, history } = await serve();
    const client = await connect(protocol);
    await expect(client.send("fail")).rejects.toThrow("Something went wrong");
    expect((await client.send("again")).text).toBe("Heard: again");
    expect((await history())[1].metadata.status).toBe("failed");
    expect(wire()).not.toMatch(/10\.0\.0\.5|API key/);
    expect(warnings.join()).toContain("Check the API key");
  });

  test.each([false, true])("takes two approvals in a sub-agent, with showTools %s", async (showTools) => {
    const { connect, refunds, wire } = await serve({ mayAnswer: anyone, showTools });
    const client = await connect(protocol);
    const [first] = (await client.send("delegate")).pendingApprovals;
    expect(first).toMatchObject({ name: "refund", args: { amount: 10, currency: "EUR" } });
    const [second] = (await client.approve(first.id, true)).pendingApprovals;
    expect([second.args.amount, refunds]).toEqual([20, [10]]);
    const last = await client.approve(second.id, true);
    expect(last).toMatchObject({ text: "All done.", speakers: ["Support"], pendingApprovals: [] });
    expect(refunds).toEqual([10, 20]);
    expect(last.toolCalls.find(({ name }) => name === "Billing")?.result).toBe(showTools ? "inner-report" : undefined);
    expect(wire().includes("receipt-20")).toBe(showTools);
  });

  test("takes an approval and a refusal together, and records who gave them", async () => {
    const { connect, refunds, store, model, questions } = await serve({ mayAnswer: anyone });
    const client = await connect(protocol);
    const [first, second] = (await client.send("both")).pendingApprovals;
    await client.approve(first.id, true);
    expect((await client.approve(second.id, false, "too much")).text).toBe("Not refunded.");
    expect(refunds).toEqual([1]);
    expect(model.requests.at(-1).messages.at(-1).content).toContain("too much");
    const answers = (await store.read(questions[0].chatId)).filter(({ kind }) => kind === "answer");
    expect(answers.map(({ outcome }) => outcome.by)).toEqual(["ada", "ada"]);
  });

  test.each(["nested chats", "runs in a tool"])(
    "takes the approvals of parallel %s, each for its own call",
    async (how) => {
      const paid = [];
      const pay = tool({
        name: "pay",
        description: "Pay.",
        parameters: Type.Object({ to: Type.String() }),
        needsApproval: true,
        execute: ({ to }) => `receipt-${to}-${paid.push(to)}`,
      });
      const calling = (name, args, answer) =>
        scriptedModel(({ messages }) => {
          const { role, content } = messages.at(-1);
          return role === "tool" ? answer : { toolCalls: [{ id: "same", name, args: args(content) }] };
        });
      const clerk = new ConversableAgent({
        name: "Clerk",
        tools: [pay],
        model: calling("pay", (to) => ({ to }), "Settled."),
      });
      const execute = async (_, parent) =>
        (await Promise.all(["ann", "bo"].map((to) => clerk.run(to, { parent })))).length;
      const tools = [tool({ name: "payAll", description: "Pay all.", idempotent: true, execute })];
      const agent = new ConversableAgent({ name: "Boss", tools, model: calling("payAll", () => ({}), "Settled.") });
      const chats = ["ann", "bo"].map((message) => ({ recipient: clerk, message, maxTurns: 1, after: [] }));
      if (how === "nested chats") agent.registerNestedChats(chats, { trigger: () => true });

      const client = await (await serve({ agent, mayAnswer: anyone, showTools: true })).connect(protocol);
      const { pendingApprovals } = await client.send("Pay.");
      const idOf = (to) => pendingApprovals.find(({ args }) => args.to === to).id;
      await client.approve(idOf("ann"), false);
      const { text, speakers, toolCalls } = await client.approve(idOf("bo"), true);
      expect([text, speakers, paid]).toEqual(["Settled.", ["Boss"], ["bo"]]);
      expect(toolCalls.find(({ args }) => args.to === "bo").result).toBe("receipt-bo-1");
    },
  );

  test("leaves a question to staff, and goes on when they answer, with no client there", async () => {
    const { connect, refunds, store, questions, history } = await serve();
    const client = await connect(protocol);
    expect((await client.send("refund")).pendingApprovals).toEqual([]);
    const [{ chatId, question, ...who }] = questions;
    expect([who, refunds]).toMatchObject([{ threadId: "t", user: { userId: "ada" } }, []]);
    await answerQuestion(chatId, { store, questionId: question.id, answer: { approve: true } });
    await until(async () => expect(textsOf(await history())).toEqual(["refund", "All done."]));
    expect((await client.send("thanks")).text).toContain("Heard: refund, thanks");
    expect([refunds, questions.length]).toEqual([[5], 1]);
  });

  test("carries out what staff have approved before it takes a new message", async () => {
    const { connect, refunds, store, questions, history } = await serve();
    const client = await connect(protocol);
    await client.send("refund");
    await approveElsewhere(store, questions[0]);
    expect([(await client.send("Any news?")).text, refunds]).toEqual(["Heard: refund, Any news?", [5]]);
    expect(textsOf(await history())[1]).toBe("All done.");
  });

  test("names each speaker of a group, and drops the stop word", async () => {
    const says = (name, text) => new AssistantAgent({ name, model: scriptedModel([text]) });
    const agents = [says("Writer", "A draft."), says("Critic", "Too short. TERMINATE")];
    const groupChat = new GroupChat({ agents, speakerSelection: "roundRobin" });
    const { connect, wire } = await serve({
      agent: new GroupChatManager({ groupChat, isTerminationMsg: mentions("TERMINATE") }),
    });
    const { text, speakers } = await (await connect(protocol)).send("Write.");
    expect([text.trim(), speakers]).toEqual(["A draft.\nToo short.", ["Writer", "Critic"]]);
    expect(wire()).not.toContain("TERMINATE");
  });

  test("sends only what hooks let through, and a blocked message locks nobody out", async () => {
    const beforeSend = (message) =>
      message.content === "rude" ? "block" : { ...message, content: message.content.replace("4111", "****") };
    const agent = new ConversableAgent({ name: "Bank", model: scriptedModel(() => "Card 4111 it is.") });
    const { connect, wire, history } = await serve({ agent, hooks: { beforeSend } });
    const client = await connect(protocol);
    await expect(client.send("rude")).rejects.toThrow("cannot be answered");
    expect((await client.send("Is it 4111?")).text).toBe("Card **** it is.");
    expect((await history())[1].metadata.status).toBe("blocked");
    expect(wire()).not.toMatch(/Card 4111|it 4111|"rude"/);
  });

  test("keeps the few words before a call off the wire, although they are streamed", async () => {
    const { connect, model, wire } = await serveButler();
    const sending = (await connect(protocol)).send("When?");
    (await model.asked(1)).write("Let me see.");
    await sleep(50);
    model.requests[0].end("", CLOCK_CALL);
    (await model.asked(2)).end("At noon.");
    expect([(await sending).text, wire().includes("Let me")]).toEqual(["At noon.", false]);
  });

  test("with showTools, withdraws streamed text that turns out not to be the answer", async () => {
    const { connect, model, wire, history } = await serveButler({ showTools: true });
    const sending = (await connect(protocol)).send("When?");
    (await model.asked(1)).write("Let me see.");
    if (!protocol.startsWith("mcp")) await until(() => expect(wire()).toContain("Let me see."));
    (await model.asked(1)).end("", CLOCK_CALL);
    (await model.asked(2)).end("At noon.");
    expect((await sending).text).toBe("At noon.");
    expect(textsOf(await history())).toEqual(["When?", "At noon."]);
  });

  test("refuses a turn beyond the user's limit, and stops one at its budget", async () => {
    const model = manualModel();
    const agent = new ConversableAgent({ name: "Slow", model });
    const { connect } = await serve({ agent, maxTurnsPerUser: 1, budget: { requests: 1 } });
    const first = (await connect(protocol)).send("one");
    await model.asked(1);
    await expect((await connect(protocol, { threadId: "u" })).send("two")).rejects.toThrow("The limit is 1");
    const other = (await connect(protocol, { user: "bob" })).send("three");
    (await model.asked(2)).end("Yes.");
    expect((await other).text).toBe("Yes.");
    (await model.asked(1)).end("", { toolCalls: [{ id: "a", name: "more", args: {} }] });
    await expect(first).rejects.toThrow("more work than one reply");
  });

  test("refuses a body that is too large", async () => {
    const { connect, model } = await serve({ maxBodyBytes: 2000 });
    await expect((await connect(protocol)).send("x".repeat(2000))).rejects.toThrow("The limit is 2000 bytes");
    expect(model.requests).toEqual([]);
  });
});

describe("an agent with tools that writes on", () => {
  async function writeOn(protocol, options) {
    const served = await serveButler(options);
    const sending = (await served.connect(protocol)).send("When?");
    const request = await served.model.asked(1);
    request.write("It is ");
    await sleep(350);
    request.write("nearly ");
    return { ...served, sending, request };
  }

  test.each(["ui", "agUi"])("is streamed over %s, and taken back if a call follows after all", async (protocol) => {
    const { model, request, sending, wire } = await writeOn(protocol);
    await until(() => expect(wire()).toContain("It is nearly"));
    request.end("", CLOCK_CALL);
    (await model.asked(2)).end("At noon.");
    expect((await sending).text).toBe("At noon.");
  });

  test.each([
    ["a2a", {}],
    ["ui", { holdDrafts: true }],
  ])("is not streamed over %s with %j", async (protocol, options) => {
    const { model, request, sending, wire } = await writeOn(protocol, options);
    await sleep(50);
    request.end("", CLOCK_CALL);
    (await model.asked(2)).end("At noon.");
    expect([(await sending).text, wire().includes("It is")]).toEqual(["At noon.", false]);
  });

  test("is shown in the end although its model stalls", async () => {
    const { connect, model, wire } = await serveButler();
    const sending = (await connect("ui")).send("When?");
    (await model.asked(1)).write("At ");
    await until(() => expect(wire()).toContain("At "));
    model.requests[0].end("noon.");
    expect([(await sending).text, wire().includes("reset-step")]).toEqual(["At noon.", false]);
  });
});

test("a turn that began over one protocol is answered over another", async () => {
  const { connect, refunds, history } = await serve({ mayAnswer: anyone });
  await (await connect("mcp")).send("refund");
  const page = await connect("ui");
  page.client.messages = await history();
  const [{ approval }] = page.client.lastMessage.parts;
  expect((await page.approve(approval.id, true)).text).toBe("All done.");
  expect(refunds).toEqual([5]);
});
