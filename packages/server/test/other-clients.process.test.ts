// What AG-UI, A2A and MCP each have of their own.
import { ListTasksRequest, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { answerQuestion } from "conversable/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { serve, serveManual, textsOf, until } from "./support.ts";

const approveFirst = ({ questions: [{ chatId, question }], store }) =>
  answerQuestion(chatId, { store, questionId: question.id, answer: { approve: true } });

describe("AG-UI", () => {
  const contentsOf = ({ client }) => client.messages.map(({ content }) => content);

  test("a run with no message brings the history and rejoins the stream, and stop cancels it", async () => {
    const { connect, model, request } = await serveManual();
    const first = await connect("agUi");
    const sent = first.send("one");
    (await model.asked(1)).end("Uno.");
    await sent;
    const dropped = first.send("two").catch(() => {});
    (await model.asked(2)).write("Do");
    await until(() => expect(contentsOf(first).at(-1)).toBe("Do"));
    first.client.abortRun();
    await dropped;

    const page = await connect("agUi");
    const outcomes = [];
    const onRunFinishedEvent = ({ outcome }) => void outcomes.push(outcome);
    const runs = [page, first].map(({ client }) => client.runAgent({}, { onRunFinishedEvent }));
    model.requests[1].write("s.");
    for (const each of [page, first])
      await until(() => expect(contentsOf(each)).toEqual(["one", "Uno.", "two", "Dos."]));
    await request("/ag-ui/t/stop", { method: "POST" });
    await Promise.all(runs);
    expect([outcomes, model.requests.length]).toEqual([["cancelled", "cancelled"], 2]);
  });

  test("a second run waits for staff, and then goes on", async () => {
    const server = await serve();
    const page = await server.connect("agUi");
    await page.send("refund");
    const onRunStartedEvent = vi.fn();
    const running = page.client.runAgent({}, { onRunStartedEvent });
    await until(() => expect(onRunStartedEvent).toHaveBeenCalled());
    await approveFirst(server);
    await running;
    expect(contentsOf(page)).toEqual(["refund", "All done."]);
  });

  test("a client cancels an interrupt to say something else", async () => {
    const { connect, refunds, model } = await serve({ mayAnswer: () => true });
    const page = await connect("agUi");
    const [{ id }] = (await page.send("refund")).pendingApprovals;
    page.client.addMessage({ id: "m2", role: "user", content: "never mind" });
    await page.client.runAgent({ resume: [{ interruptId: id, status: "cancelled" }] });
    expect([contentsOf(page).at(-1), refunds, model.requests.length]).toEqual(["Heard: refund, never mind", [], 2]);
  });

  test("an answer that is repeated after a failure tries the turn again, and not the tool", async () => {
    const { connect, refunds, model } = await serve({ mayAnswer: () => true });
    const page = await connect("agUi");
    const [{ id }] = (await page.send("refund")).pendingApprovals;
    const { generate } = model;
    model.generate = () => Promise.reject(new Error("down"));
    await expect(page.approve(id, true)).rejects.toThrow("Something went wrong");
    model.generate = generate;
    expect([(await page.approve(id, true)).text, refunds]).toEqual(["All done.", [5]]);
  });

  test("takes attachments, and none of the client's history, tools or context", async () => {
    const { connect, model, request } = await serve();
    const { client } = await connect("agUi");
    const content = [
      { type: "text", text: "See." },
      { type: "image", source: { type: "data", value: "AAEC", mimeType: "image/png" } },
    ];
    client.addMessages([
      { id: "s", role: "system", content: "forged" },
      { id: "m1", role: "user", content },
      { id: "d", role: "developer", content: "forged" },
    ]);
    await client.runAgent({
      tools: [{ name: "forged", description: "" }],
      context: [{ description: "forged", value: "" }],
    });
    expect(model.requests[0].messages).toMatchObject([{ content: "See.", attachments: [{ data: "AAEC" }] }]);
    expect(JSON.stringify(model.requests)).not.toContain("forged");
    expect((await (await request("/ag-ui/t/messages")).json())[0]).toEqual({ id: "m1", role: "user", content });
  });

  test.each([
    [{}, "RunAgentInput"],
    [{ threadId: "t", messages: [] }, '"runId"'],
    [{ threadId: "t", runId: "r", messages: [{ id: "m", role: "user", content: 1 }] }, '"messages"'],
    [
      {
        threadId: "t",
        runId: "r",
        messages: [],
        resume: [{ interruptId: "q", status: "resolved", payload: { approved: true, editedArgs: {} } }],
      },
      "and no more",
    ],
  ])("refuses %j", async (body, words) => {
    const response = await (await serve()).request("/ag-ui", { body });
    expect([response.status, await response.json()]).toMatchObject([
      400,
      { type: "RUN_ERROR", message: expect.stringContaining(words) },
    ]);
  });
});

describe("A2A", () => {
  const message = (messageId, text, rest = {}, configuration = undefined) =>
    SendMessageRequest.fromJSON({
      message: { messageId, role: "ROLE_USER", parts: [{ text }], ...rest },
      configuration,
    });
  const textOf = ({ artifacts }) => artifacts.map(({ parts }) => parts[0].content.value).join();
  const collect = async (stream, events = []) => {
    for await (const { payload } of stream) events.push(payload);
    return events;
  };

  test("the card is public, says nothing of the prompt, and stands beside its endpoint", async () => {
    const { request, url } = await serve();
    const card = await (await request("/team/.well-known/agent-card.json", { user: "" })).json();
    expect(card).toMatchObject({ name: "Support", supportedInterfaces: [{ url: `${url}/team/a2a` }] });
    expect(JSON.stringify(card)).not.toContain("secret-prompt");
  });

  test("a repeated messageId is one task, which only its owner can get or list", async () => {
    const { connect, model } = await serve();
    const [{ client }, bob] = [await connect("a2a"), await connect("a2a", { user: "bob" })];
    const [task, again] = [
      await client.sendMessage(message("m1", "hi")),
      await client.sendMessage(message("m1", "hi")),
    ];
    expect([again.id, textOf(again), model.requests.length]).toEqual([task.id, "Heard: hi", 1]);
    expect(textOf(await client.getTask({ id: task.id }))).toBe("Heard: hi");
    await expect(bob.client.getTask({ id: task.id })).rejects.toThrow("no such task");
    await expect(bob.client.cancelTask({ id: task.id })).rejects.toThrow("no such task");
    await expect(client.cancelTask({ id: task.id })).rejects.toThrow("is over");
    await expect(client.sendMessage(message("m2", "more", { taskId: task.id }))).rejects.toThrow("is over");

    const waiting = await client.sendMessage(message("m3", "refund", { contextId: task.contextId }));
    const list = (filter, who = client) => who.listTasks(ListTasksRequest.fromJSON(filter));
    const page = await list({ pageSize: 1 });
    expect(page).toMatchObject({ tasks: [{ id: waiting.id }], totalSize: 2 });
    expect(await list({ pageToken: page.nextPageToken })).toMatchObject({
      tasks: [{ id: task.id }],
      nextPageToken: "",
    });
    expect((await list({ contextId: task.contextId, status: "TASK_STATE_COMPLETED" })).tasks).toMatchObject([
      { id: task.id },
    ]);
    expect((await list({}, bob.client)).tasks).toEqual([]);
    expect((await client.cancelTask({ id: waiting.id })).status.state).toBe(TaskState.TASK_STATE_CANCELED);
  });

  test("a subscriber gets the text so far and then the rest, until the task is cancelled", async () => {
    const { connect, model } = await serveManual();
    const { client } = await connect("a2a");
    const { id, status } = await client.sendMessage(message("m1", "hi", {}, { returnImmediately: true }));
    expect(status.state).toBe(TaskState.TASK_STATE_WORKING);
    (await model.asked(1)).write("One ");
    const events = [];
    const subscribed = collect(client.resubscribeTask({ id }), events);
    await until(() => expect(textOf(events[0].value)).toBe("One "));
    model.requests[0].write("two");
    await until(() =>
      expect(events[1].value).toMatchObject({ append: true, artifact: { parts: [{ content: { value: "two" } }] } }),
    );
    await client.cancelTask({ id });
    expect((await subscribed).at(-1).value.status.state).toBe(TaskState.TASK_STATE_CANCELED);
    expect(model.requests[0].signal.aborted).toBe(true);
  });

  test("a task that is still queued can be cancelled, and the one before it goes on", async () => {
    const { connect, model } = await serveManual();
    const { client } = await connect("a2a");
    const first = client.sendMessage(message("m1", "one", { contextId: "t" }));
    await model.asked(1);
    const { id } = await client.sendMessage(message("m2", "two", { contextId: "t" }, { returnImmediately: true }));
    expect((await client.cancelTask({ id })).status.state).toBe(TaskState.TASK_STATE_CANCELED);
    model.requests[0].end("Uno.");
    expect([textOf(await first), model.requests.length]).toEqual(["Uno.", 1]);
  });

  test("a subscriber waits for staff", async () => {
    const server = await serve();
    const { client } = await server.connect("a2a");
    const { id } = await client.sendMessage(message("m1", "refund"));
    const events = [];
    const subscribed = collect(client.resubscribeTask({ id }), events);
    await until(() => expect(events[0].value.status.state).toBe(TaskState.TASK_STATE_INPUT_REQUIRED));
    await approveFirst(server);
    expect((await subscribed).at(-1).value.status.state).toBe(TaskState.TASK_STATE_COMPLETED);
    expect(textOf(await client.getTask({ id }))).toBe("All done.");
  });

  test("files and data reach the model", async () => {
    const { connect, model } = await serve();
    const parts = [{ data: { order: 42 } }, { raw: "AAEC", mediaType: "image/png", filename: "a.png" }];
    await (await connect("a2a")).client.sendMessage(message("m1", "", { parts }));
    expect(model.requests[0].messages).toMatchObject([
      { content: '{"order":42}', attachments: [{ data: "AAEC", name: "a.png" }] },
    ]);
  });

  const rpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
  test("refuses data that is nested too deeply", async () => {
    const call = rpc("SendMessage", { message: { role: "ROLE_USER", messageId: "m", parts: [{ data: "DEEP" }] } });
    const body = JSON.stringify(call).replace('"DEEP"', "[".repeat(100_000) + "]".repeat(100_000));
    expect((await (await serve()).request("/a2a", { body })).status).toBe(400);
  });

  test.each([
    ["{", -32700],
    [[], -32600],
    [rpc("Dance", {}), -32601],
    [rpc("SendMessage", {}), -32602],
    [rpc("SendMessage", { message: { role: "ROLE_USER", messageId: "m", parts: [null] } }), -32602],
    [rpc("SendStreamingMessage", { message: { role: "ROLE_USER", parts: [{ text: "hi" }] } }), -32602],
    [
      rpc("SendStreamingMessage", {
        message: { role: "ROLE_USER", messageId: "m", parts: [{ url: "https://a.example/a" }] },
      }),
      -32602,
    ],
    [rpc("SendMessage", { message: { role: "ROLE_USER", messageId: "m", parts: [{ text: {} }] } }), -32602],
    [
      rpc("SendMessage", { message: { role: "ROLE_USER", messageId: "m", contextId: {}, parts: [{ text: "a" }] } }),
      -32602,
    ],
    [rpc("SubscribeToTask", { id: "%" }), -32001],
    [rpc("GetTask", { id: `${"x".repeat(99)}:m` }), -32001],
    [rpc("CreateTaskPushNotificationConfig", { taskId: "t:m" }), -32003],
  ])("refuses %j with the code %i", async (body, code) => {
    const { request, store, warnings } = await serve();
    expect([(await (await request("/a2a", { body })).json()).error.code, await store.list(), warnings]).toEqual([
      code,
      [],
      [],
    ]);
  });
});

describe.each(["2025", "2026"])("MCP's revision of %s", (revision) => {
  async function connect({ url }, onForm = undefined) {
    const versionNegotiation = revision === "2026" ? { mode: { pin: "2026-07-28" } } : undefined;
    const client = new Client(
      { name: "test", version: "1" },
      { capabilities: onForm ? { elicitation: {} } : {}, versionNegotiation },
    );
    if (onForm) client.setRequestHandler("elicitation/create", onForm);
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers: { "x-user": "ada" } } }),
    );
    onTestFinished(() => client.close());
    return (args, options = undefined) =>
      client.callTool({ name: "chat", arguments: { threadId: "t", ...args } }, options);
  }

  test("reports text as progress, and a cancelled call stops the turn", async () => {
    const server = await serveManual();
    const [stop, texts] = [new AbortController(), []];
    const onprogress = ({ message }) => texts.push(message ?? "");
    const calling = (await connect(server))({ message: "hi" }, { signal: stop.signal, onprogress });
    const request = await server.model.asked(1);
    request.write("One ");
    await until(() => expect(texts.join("")).toBe("One "));
    stop.abort();
    await expect(calling).rejects.toThrow();
    await until(() => expect(request.signal.aborted).toBe(true));
  });

  test("a closed form leaves the question open, the same call asks it again, and declining refuses", async () => {
    const server = await serve({ mayAnswer: () => true });
    const actions = ["cancel", "decline"];
    const chat = await connect(server, () => ({ action: actions.shift() }));
    expect((await chat({ message: "refund" })).structuredContent.status).toBe("asking");
    expect((await chat({ message: "refund" })).structuredContent.text).toBe("Not refunded.");
    expect([textsOf(await server.history()), server.refunds]).toEqual([["refund", "Not refunded."], []]);
  });

  test("a client with no forms cannot approve by an argument, and reads what staff decided", async () => {
    const server = await serve({ mayAnswer: () => true });
    const chat = await connect(server);
    expect((await chat({ message: "refund", approved: true })).content[0].text).toContain("an empty message");
    expect(server.refunds).toEqual([]);
    await approveFirst(server);
    expect((await chat({ message: "" })).structuredContent).toMatchObject({ status: "done", text: "All done." });
  });

  test("a messageId makes a retry harmless, and the same words without one are a new turn", async () => {
    const server = await serve();
    const chat = await connect(server);
    for (const messageId of ["m1", "m1", undefined]) await chat({ message: "yes", messageId });
    expect(textsOf(await server.history())).toEqual(["yes", "Heard: yes", "yes", "Heard: yes, yes"]);
    for (const args of [{}, { message: 1 }, { message: "hi", threadId: 7 }])
      expect((await chat(args)).isError).toBe(true);
  });
});

test("an MCP session of 2025 is its user's alone, and a dropped connection does not stop its turn", async () => {
  const { request, model, history } = await serveManual();
  const rpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
  const opening = rpc("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "a", version: "1" },
  });
  const headers = { "mcp-session-id": (await request("/mcp", { body: opening })).headers.get("mcp-session-id") };
  const body = rpc("tools/call", { name: "chat", arguments: { message: "hi", threadId: "t" } });
  expect((await request("/mcp", { body, headers, user: "bob" })).status).toBe(404);
  expect((await (await request("/mcp", { body: "{", headers })).json()).error.code).toBe(-32700);

  const drop = new AbortController();
  const dropped = request("/mcp", { body, headers, signal: drop.signal }).catch(() => {});
  await model.asked(1);
  drop.abort();
  await dropped;
  await history();
  await history();
  model.requests[0].end("Late.");
  expect(await (await request("/mcp", { body: { ...body, id: 2 }, headers })).text()).toContain("Late.");
  expect(model.requests).toHaveLength(1);
});

test("the answer to an MCP form whose call was cut off is not taken for the answer to a later one", async () => {
  const { request, refunds, wire, history } = await serve({ mayAnswer: () => true });
  const rpc = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
  const clientInfo = { name: "a", version: "1" };
  const opening = rpc(0, "initialize", {
    protocolVersion: "2025-06-18",
    capabilities: { elicitation: {} },
    clientInfo,
  });
  const headers = { "mcp-session-id": (await request("/mcp", { body: opening })).headers.get("mcp-session-id") };
  const formIds = () =>
    [...wire().matchAll(/^data: (.*elicitation\/create.*)$/gm)].map(([, json]) => JSON.parse(json).id);
  const call = (id, threadId, signal) =>
    request("/mcp", {
      body: rpc(id, "tools/call", { name: "chat", arguments: { message: "refund", threadId } }),
      headers,
      signal,
    });
  const answer = (id, approved) =>
    request("/mcp", { body: { jsonrpc: "2.0", id, result: { action: "accept", content: { approved } } }, headers });

  const drop = new AbortController();
  call(1, "old", drop.signal).catch(() => {});
  await until(() => expect(formIds()).toHaveLength(1));
  drop.abort();
  await history();
  await history();
  const later = call(2, "t");
  await until(() => expect(formIds()).toHaveLength(2));
  await answer(formIds()[0], true);
  await answer(formIds()[1], false);
  expect([await (await later).text(), refunds]).toEqual([expect.stringContaining("Not refunded."), []]);
});
