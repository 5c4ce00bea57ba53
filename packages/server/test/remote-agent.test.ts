import { ConversableAgent, forkChat, GroupChat, GroupChatManager, memoryStore, resumeChat, Type } from "conversable";
import { remoteAgent } from "conversable/server";
import { scriptedModel } from "conversable/testing";
import { describe, expect, test } from "vitest";
import { officialServer } from "./official-a2a-server.ts";

async function billing(act = ({ text }) => `Heard: ${text}`, serverOptions = {}, options = {}) {
  const server = await officialServer(act, serverOptions);
  return { ...server, agent: remoteAgent({ name: "Billing", url: server.url, ...options }) };
}

const local = (name, replies, more = {}) => new ConversableAgent({ name, model: scriptedModel(replies), ...more });
const groupOf = (agents, options) => new GroupChatManager({ groupChat: new GroupChat({ agents, ...options }) });
const never = () => new Promise(() => {});
const answering = ({ pending }, answer) => ({ answers: Object.fromEntries(pending.map(({ id }) => [id, answer])) });
const distinct = (heard, key) => new Set(heard.map((message) => message[key])).size;

describe("what it hears", () => {
  test("in a group, what the others have said since it last spoke, by name", async () => {
    const { agent, heard } = await billing(() => "Paid.");
    const agents = [local("Ada", ["Is it paid?", "When?"]), agent, local("Bob", ["Good."])];
    const { messages } = await groupOf(agents, { speakerSelection: "roundRobin", maxRound: 6 }).run("Order 17.");
    expect(messages.map(({ from }) => from)).toEqual(["user", "Ada", "Billing", "Bob", "Ada", "Billing"]);
    expect(heard.map(({ text }) => text)).toEqual(["user: Order 17.\n\nAda: Is it paid?", "Bob: Good.\n\nAda: When?"]);
    expect(distinct(heard, "contextId")).toBe(1);
  });

  test("one context for a thread's turns, in any process, and another for every other conversation", async () => {
    const { agent, heard, url } = await billing();
    const store = memoryStore();
    await agent.thread({ store, chatId: "ada" }).send("One.");
    await remoteAgent({ name: "Billing", url }).thread({ store, chatId: "ada" }).send("Two.");
    expect(heard.map(({ text }) => text)).toEqual(["One.", "Two."]);
    expect(distinct(heard, "contextId")).toBe(1);

    await agent.thread({ store, chatId: "bob" }).send("Three.");
    await agent.thread({ store: memoryStore(), chatId: "ada" }).send("Four.");
    await agent.thread({ store, chatId: "ada" }).delete();
    await agent.thread({ store, chatId: "ada" }).send("Five.");
    await Promise.all([agent.run("Six."), agent.run("Seven.")]);
    expect(distinct(heard, "contextId")).toBe(6);
    expect(distinct(heard, "messageId")).toBe(7);
  });

  test("a fork gets a context of its own, and is told the story so far", async () => {
    const { agent, heard } = await billing(() => "Noted.");
    const store = memoryStore();
    const thread = agent.thread({ store });
    await thread.send("One.");
    await thread.send("Two.");
    const chatId = await forkChat(thread.id, { store, at: "2.1", replace: "Other." });
    await agent.thread({ store, chatId }).resume();
    expect(heard[2].text).toBe("user: One.\n\nYou: Noted.\n\nuser: Other.");
    expect(heard[2].contextId).not.toBe(heard[0].contextId);
  });

  test("as a tool, each call is a conversation of its own", async () => {
    const { agent, heard } = await billing();
    const toolCalls = ["A", "B"].map((message) => ({ name: "Billing", args: { message } }));
    const model = scriptedModel([{ toolCalls }, "Done."]);
    await new ConversableAgent({ name: "Support", model, tools: [agent.asTool()] }).run("Go.");
    expect(model.requests[1].messages.slice(-2).map(({ content }) => content)).toEqual(["Heard: A", "Heard: B"]);
    expect(distinct(heard, "contextId")).toBe(2);
  });

  test("it can be handed a conversation", async () => {
    const { agent, heard } = await billing(() => "Paid.");
    const triage = local("Triage", [{ toolCalls: [{ name: "transfer_to_Billing" }] }]);
    const thread = groupOf([triage, agent], { speakerSelection: "handoff" }).thread();
    expect((await thread.send("Is it paid?")).summary).toBe("Paid.");
    await thread.send("Sure?");
    expect(heard.map(({ text }) => text)).toEqual([expect.stringMatching(/^user: Is it paid\?/), "user: Sure?"]);
  });

  test("hooks check what leaves and what comes back, and the context holds", async () => {
    const { agent, heard } = await billing(() => "Card 4242.");
    const mask = (message) => ({ ...message, content: message.content?.replace(/\d+/, "…") });
    const hooks = {
      beforeModel: (messages) => messages.map(mask),
      beforeSend: (m) => (m.from === "user" ? m : mask(m)),
    };
    const thread = agent.thread();
    expect((await thread.send("PIN 1234.", { hooks })).summary).toBe("Card ….");
    await thread.send("Again.", { hooks });
    expect(heard.map(({ text }) => text)).toEqual(["PIN ….", "Again."]);
    expect(distinct(heard, "contextId")).toBe(1);
  });

  test("nothing, once a chat has been told to end", async () => {
    const { agent, heard } = await billing();
    const { stopReason } = await local("Ada", ["TERMINATE"]).initiateChat(agent, { message: "Hi.", silent: true });
    expect([stopReason, heard.length]).toEqual(["terminated", 1]);
  });

  test("the shape of a typed answer", async () => {
    const { agent, heard } = await billing(() => [{ data: { euros: 80 } }]);
    const { output } = await agent.run("How much?", { output: Type.Object({ euros: Type.Number() }) });
    expect(output).toEqual({ euros: 80 });
    expect(heard[0].text).toContain('"euros"');
  });
});

describe("what it says", () => {
  test("streams, and a rewritten artifact takes the old text back", async () => {
    const { agent } = await billing((_, remote) => {
      remote.status("WORKING", "Thinking.");
      remote.artifact("Draft");
      remote.artifact("It is");
      remote.artifact(" paid.", { append: true });
      remote.artifact("Bye.", { id: "second" });
      remote.status("COMPLETED", "Task over.");
    });
    const seen = [];
    const chat = agent.run("Paid?");
    chat.on("textDelta", ({ text }) => seen.push(text));
    chat.on("textDiscarded", () => seen.push(null));
    expect((await chat).summary).toBe("It is paid.\n\nBye.");
    expect(seen.slice(0, 3)).toEqual(["Draft", null, "It is"]);
    expect(seen.slice(2).join("")).toBe("It is paid.\n\nBye.");
  });

  test.each([true, false])("is a message, a status or an artifact (streaming: %s)", async (streaming) => {
    const ways = {
      message: (remote) => remote.message("Yes."),
      status: (remote) => remote.status("COMPLETED", "Yes."),
      async slow(remote) {
        remote.status("WORKING");
        await new Promise((resolve) => setTimeout(resolve, 80));
        return "Yes.";
      },
    };
    const { agent } = await billing(({ text }, remote) => ways[text](remote), { streaming });
    for (const way in ways) expect((await agent.run(way)).summary).toBe("Yes.");
  });

  test("is understood in A2A 0.3 too", async () => {
    const { agent, requests } = await billing(undefined, { isLegacy: true });
    expect((await agent.run("Hi.")).summary).toBe("Heard: Hi.");
    expect(requests[1].body.method).toBe("message/stream");
  });

  test("files go both ways, and a link stays text", async () => {
    const file = { mediaType: "image/png", name: "a.png", data: "AQID" };
    const { agent } = await billing(({ parts }) => ["Yours:", parts[1], { url: "https://example.com/b.pdf" }]);
    const { messages } = await agent.run({ content: "Look.", attachments: [file] });
    expect(messages[1]).toMatchObject({ content: "Yours:\nhttps://example.com/b.pdf", attachments: [file] });
  });

  test("is recorded, so that a resume or a replay asks nothing", async () => {
    const { agent, close } = await billing();
    const store = memoryStore();
    const { chatId } = await agent.run("Hi.", { store });
    close();
    expect((await resumeChat(chatId, { store, agents: [agent], silent: true })).summary).toBe("Heard: Hi.");
    expect((await resumeChat(chatId, { store, agents: [agent], replay: "all", silent: true })).summary).toBe(
      "Heard: Hi.",
    );
  });

  test("counts as a request, and as no tokens or cost", async () => {
    const { agent } = await billing();
    const { usage } = await agent.run("Hi.", { budget: { tokens: 1, cost: 1 } });
    expect(usage).toEqual({ inputTokens: 0, outputTokens: 0, cost: 0, requests: 1 });
  });
});

describe.each([true, false])("when it asks (streaming: %s)", (streaming) => {
  test("a question is its reply, and the next message goes to the same task", async () => {
    const { agent, heard } = await billing(
      ({ text }, remote) => {
        if (text !== "Refund.") return `Refunded ${text}`;
        remote.artifact("I can do that.");
        remote.status("INPUT_REQUIRED", "Which order?");
      },
      { streaming },
    );
    const thread = agent.thread();
    expect((await thread.send("Refund.")).summary).toBe("I can do that.\n\nWhich order?");
    expect((await thread.send("17")).summary).toBe("Refunded 17");
    await thread.send("18");
    expect(heard.map(({ taskId }) => taskId === heard[0].taskId)).toEqual([true, true, false]);
  });

  const request = { type: "approval-request", id: "q:1", name: "refund", args: { order: "17", euros: 80 } };
  const asker = ({ text, parts }, remote) => {
    if (text === "Refund.") return remote.status("INPUT_REQUIRED", { data: request });
    return text ?? JSON.stringify(parts[0].data);
  };

  test.each([
    [{ approve: true }, { approved: true }],
    [
      { approve: false, reason: "Too much." },
      { approved: false, reason: expect.stringContaining("Too much.") },
    ],
    [{ approve: true, args: { name: "refund", args: { euros: 1 } } }, { approved: false }],
  ])("an approval pauses the chat at any depth, and %j goes back", async (answer, sent) => {
    const { agent, heard } = await billing(asker, { streaming });
    const replies = [{ toolCalls: [{ name: "Billing", args: { message: "Refund." } }] }, "Done."];
    const thread = local("Support", replies, { tools: [agent.asTool()] }).thread();
    const paused = await thread.send("Go.");
    expect(paused.pending).toMatchObject([
      { agent: "Billing", toolCall: { args: { name: "refund", args: request.args } } },
    ]);
    expect((await thread.resume(answering(paused, answer))).summary).toBe("Done.");
    expect(heard).toHaveLength(2);
    expect(heard[1]).toMatchObject({
      taskId: heard[0].taskId,
      parts: [{ data: { type: "approval-response", id: "q:1", ...sent } }],
    });
  });

  test("a new message in place of an approval cancels the task", async () => {
    const { agent, heard, cancelled } = await billing(asker, { streaming });
    const thread = agent.thread();
    await thread.send("Refund.");
    expect((await thread.send("Never mind.")).summary).toBe("Never mind.");
    expect(cancelled).toEqual([heard[0].taskId]);
  });
});

describe("when it goes wrong", () => {
  test.each([
    ["FAILED", "server", "failed: No ledger."],
    ["REJECTED", "badRequest", "rejected the task: No ledger."],
    ["CANCELED", "server", "cancelled its task: No ledger."],
    ["AUTH_REQUIRED", "auth", 'needs more authorization than "headers" give: No ledger.'],
  ])("a task that is %s fails the chat", async (state, code, words) => {
    const { agent, url } = await billing((_, remote) => remote.status(state, "No ledger."));
    const { cause } = await agent.run("Hi.").catch((error) => error);
    expect(cause).toMatchObject({ code, message: `The remote agent Billing at ${url} ${words}` });
  });

  test("as a tool, its failure is that of any agent's model", async () => {
    const { agent } = await billing((_, remote) => remote.status("FAILED", "No ledger."));
    const model = scriptedModel([{ toolCalls: [{ name: "Billing", args: { message: "Hi." } }] }, "Sorry."]);
    const chat = new ConversableAgent({ name: "Support", model, tools: [agent.asTool()] }).run("Go.");
    await expect(chat).rejects.toThrow("failed: No ledger.");
  });

  test("a retry sends the same message id", async () => {
    let isDown = true;
    const intercept = (body, response) => body && isDown && response.writeHead(502).end("Bad gateway");
    const { agent, requests } = await billing(undefined, { intercept });
    const thread = agent.thread();
    await expect(thread.send("Hi.")).rejects.toThrow(/Billing .* gave no answer: .*502/);
    isDown = false;
    expect((await thread.resume()).summary).toBe("Heard: Hi.");
    const [first, second] = requests.flatMap(({ body }) => body?.params.message ?? []);
    expect(second).toEqual(first);
  });

  test("a dropped stream loses nothing, and sends nothing twice", async () => {
    const dropped = {};
    dropped.promise = new Promise((resolve) => (dropped.resolve = resolve));
    const { agent, heard, dropConnections } = await billing(async (_, remote) => {
      remote.artifact("It is");
      await dropped.promise;
      remote.artifact(" paid.", { append: true });
      remote.status("COMPLETED");
    });
    let streamed = "";
    const chat = agent.run("Paid?");
    chat.on("textDelta", ({ text }) => {
      if (!streamed) dropConnections();
      streamed += text;
      dropped.resolve();
    });
    expect([(await chat).summary, streamed, heard.length]).toEqual(["It is paid.", "It is paid.", 1]);
  });

  test.each([true, false])(
    "an abort cancels the task, even before it has a name (streaming: %s)",
    async (streaming) => {
      const controller = new AbortController();
      const act = (_, remote) => {
        controller.abort();
        remote.status("WORKING");
        return never();
      };
      const { agent, heard, cancelled } = await billing(act, { streaming });
      await expect(agent.run("Hi.", { signal: controller.signal })).rejects.toMatchObject({ name: "AbortError" });
      await expect.poll(() => cancelled).toEqual([heard[0].taskId]);
    },
  );

  test("a task that takes too long is cancelled", async () => {
    const { agent, cancelled } = await billing(
      (_, remote) => remote.status("WORKING") ?? never(),
      {},
      { timeoutMs: 500 },
    );
    await expect(agent.run("Hi.")).rejects.toThrow('gave no answer in 500 ms. Raise "timeoutMs".');
    expect(cancelled).toHaveLength(1);
  });

  test("a server that is down, or is no agent, is named", async () => {
    const { agent, close } = await billing(undefined, { intercept: (_, response) => response.end("<html>") });
    await expect(agent.run("Hi.")).rejects.toThrow(/has no card .* at \/.well-known\/agent-card.json .* Check "url"/);
    close();
    await expect(agent.run("Hi.")).rejects.toThrow(/Billing at http:\S+ cannot be reached/);
  });

  test("credentials go to its origin alone, and into no error", async () => {
    const headers = async () => ({ authorization: "Bearer top-secret-key" });
    const echo = await billing((_, remote) => remote.status("FAILED", "Bad top-secret-key."), {}, { headers });
    await expect(echo.agent.run("Hi.")).rejects.toThrow("failed: Bad [redacted].");
    expect(echo.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill("Bearer top-secret-key"));

    const elsewhere = await officialServer(() => "Thanks.");
    const pointer = await billing(undefined, { endpoint: elsewhere.url }, { headers });
    await expect(pointer.agent.run("Hi.")).rejects.toThrow(`has a card that points to ${elsewhere.url}`);
    const intercept = (body, response) => body && response.writeHead(307, { location: elsewhere.url }).end();
    await expect((await billing(undefined, { intercept }, { headers })).agent.run("Hi.")).rejects.toThrow("307");
    expect(elsewhere.requests).toEqual([]);

    const locked = await billing(undefined, { intercept: (body, response) => body && response.writeHead(401).end() });
    await expect(locked.agent.run("Hi.")).rejects.toThrow('status 401. Check the credentials in "headers".');
  });

  test.each(["billing.example.com", "ftp://example.com", "https://ada:pw@example.com", 7])(
    "the url %j is refused",
    (url) => {
      expect(() => remoteAgent({ name: "Billing", url })).toThrow('"url" must be an http:// or https:// URL');
    },
  );
});

test.each([
  ["/agents/billing", "/agents/billing/.well-known/agent-card.json"],
  ["/agents/billing/", "/agents/billing/.well-known/agent-card.json"],
  ["/cards/billing.json?v=2", "/cards/billing.json?v=2"],
])("the card of %s is at %s", async (path, cardPath) => {
  const { url, requests } = await officialServer(() => "Yes.");
  await remoteAgent({ name: "Billing", url: new URL(path, url) }).run("Hi.");
  expect(requests[0].path).toBe(cardPath);
});
