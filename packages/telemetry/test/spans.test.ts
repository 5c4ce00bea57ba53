import { AsyncLocalStorage } from "node:async_hooks";
import { context, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { ConversableAgent, initiateChats, ModelError, memoryStore, openaiChat, Type, tool } from "conversable";
import { quickJsExecutor } from "conversable/executors";
import { traceChat } from "conversable/otel";
import { scriptedModel, strictServer } from "conversable/testing";
import { beforeEach, expect, onTestFinished, test } from "vitest";

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
const storage = new AsyncLocalStorage();
context.setGlobalContextManager({
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (given, work, _, ...args) => storage.run(given, work, ...args),
});
beforeEach(() => exporter.reset());

const spans = () => exporter.getFinishedSpans();
const named = (name) => spans().filter((span) => span.name === name);
const ms = ([seconds, nanoseconds]) => seconds * 1e3 + nanoseconds / 1e6;

/** The spans as indented lines. It also checks that each lies within its parent's time. */
function tree(parent = undefined, indent = "") {
  return spans()
    .filter((span) => span.parentSpanContext?.spanId === parent?.spanContext().spanId)
    .sort((a, b) => ms(a.startTime) - ms(b.startTime))
    .flatMap((span) => {
      if (parent?.attributes["gen_ai.operation.name"]) {
        expect(ms(span.startTime)).toBeGreaterThanOrEqual(ms(parent.startTime));
        expect(ms(span.endTime)).toBeLessThanOrEqual(ms(parent.endTime) + 0.001);
      }
      const mark = span.status.code === SpanStatusCode.ERROR ? ` (${span.attributes["error.type"]})` : "";
      return [indent + span.name + mark, ...tree(span, `${indent}  `)];
    });
}

const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });
const lookup = (more = {}) =>
  tool({
    name: "lookup",
    description: "Look a word up.",
    parameters: Type.Object({ word: Type.Optional(Type.String()) }),
    execute: ({ word }) => `secret result for ${word}`,
    ...more,
  });
const agent = (name, replies, tools = undefined) =>
  new ConversableAgent({ name, model: scriptedModel(replies), tools });
const boss = (helper, replies = [call("Helper", { message: "Go." }), "Done."]) =>
  agent("Boss", replies, [helper.asTool()]);

test("requests and tool runs carry the conventions' attributes, and no content", async () => {
  const server = await strictServer([call("lookup", { word: "secret word" }), "secret answer"]);
  onTestFinished(() => server.close());
  const model = openaiChat({ model: "small", baseURL: server.baseURL, price: [1, 2] });
  const clerk = new ConversableAgent({ name: "Clerk", model, systemMessage: "secret rule", tools: [lookup()] });
  const { chatId, usage } = await traceChat(clerk.run("secret question"));

  expect(tree()).toEqual(["invoke_agent Clerk", "  chat small", "  execute_tool lookup", "  chat small"]);
  expect(named("chat small")[0]).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.request.model": "small",
      "gen_ai.conversation.id": chatId,
      "gen_ai.usage.input_tokens": usage.inputTokens / 2,
      "gen_ai.usage.output_tokens": usage.outputTokens / 2,
      "conversable.cost": usage.cost / 2,
      "server.address": "127.0.0.1",
      "server.port": Number(new URL(server.baseURL).port),
    },
  });
  expect(named("execute_tool lookup")[0].attributes).toMatchObject({
    "gen_ai.tool.name": "lookup",
    "gen_ai.tool.call.id": server.requests[1].messages.at(-1).tool_call_id,
  });
  expect(named("invoke_agent Clerk")[0].attributes).toMatchObject({
    "conversable.stop_reason": "terminated",
    "gen_ai.provider.name": "openai",
  });
  expect(JSON.stringify(spans().map(({ attributes, events, status }) => [attributes, events, status]))).not.toContain(
    "secret",
  );
});

test("content, when asked for, is what the hooks let through", async () => {
  const clerk = agent("Clerk", [call("lookup", { word: "owl" }), "A bird."], [lookup()]);
  clerk.registerHook("afterTool", (result) => ({ ...result, content: result.content.replace("secret", "[gone]") }));
  await traceChat(clerk.run("What is an owl?"), { content: true });

  const partsOf = (span, way) => JSON.parse(span.attributes[`gen_ai.${way}.messages`])[0].parts;
  expect(partsOf(named("invoke_agent Clerk")[0], "input")).toEqual([{ type: "text", content: "What is an owl?" }]);
  expect(partsOf(named("invoke_agent Clerk")[0], "output")).toEqual([{ type: "text", content: "A bird." }]);
  expect(named("chat scripted").map((span) => partsOf(span, "output"))).toMatchObject([
    [{ type: "tool_call", name: "lookup", arguments: { word: "owl" } }],
    [{ type: "text", content: "A bird." }],
  ]);
  expect(named("execute_tool lookup")[0].attributes).toMatchObject({
    "gen_ai.tool.call.arguments": '{"word":"owl"}',
    "gen_ai.tool.call.result": "[gone] result for owl",
  });
});

test("chats that overlap each keep their own steps and content, although their calls have the same id", async () => {
  const reply = ({ messages: [{ content: word }, ...rest] }) =>
    rest.length === 0 ? { toolCalls: [{ id: "same", name: "lookup", args: { word } }] } : `Found ${word}.`;
  const both = { toolCalls: ["owl", "elk"].map((message) => ({ name: "Helper", args: { message } })) };
  await traceChat(boss(agent("Helper", reply, [lookup()]), [both, "Done."]).run("Go."), { content: true });

  const steps = ["chat scripted", "execute_tool lookup", "chat scripted"].map((name) => `      ${name}`);
  const inner = ["  execute_tool Helper", "    invoke_agent Helper", ...steps];
  expect(tree()).toEqual(["invoke_agent Boss", "  chat scripted", ...inner, ...inner, "  chat scripted"]);
  const valuesOf = (name, ...keys) =>
    named(name).map(({ attributes }) => keys.map((key) => attributes[`gen_ai.${key}`]).join(" "));
  expect(valuesOf("execute_tool lookup", "tool.call.arguments", "tool.call.result")).toEqual([
    '{"word":"owl"} secret result for owl',
    '{"word":"elk"} secret result for elk',
  ]);
  expect(valuesOf("execute_tool Helper", "tool.call.result")).toEqual(["Found owl.", "Found elk."]);
  expect(valuesOf("invoke_agent Helper", "input.messages", "output.messages")).toEqual([
    expect.stringMatching(/"owl".*Found owl/),
    expect.stringMatching(/"elk".*Found elk/),
  ]);
});

test("a sequence is one workflow under the active span, and its tenth chat is not inside its first", async () => {
  const chat = {
    sender: new ConversableAgent({ name: "User" }),
    recipient: agent("Poet", () => "Hi."),
    message: "Hi.",
    maxTurns: 1,
  };
  await trace.getTracer("app").startActiveSpan("request", async (span) => {
    await traceChat(initiateChats(Array(10).fill(chat), { silent: true }));
    span.end();
  });
  expect(tree()).toEqual([
    "request",
    "  invoke_workflow",
    ...Array(10).fill(["    invoke_agent Poet", "      chat scripted"]).flat(),
  ]);
});

test("a failure marks the request and every chat around it, but a failed tool only itself", async () => {
  const broken = lookup({ execute: () => Promise.reject(new Error("secret")) });
  const helper = agent("Helper", [call("lookup"), new RangeError("secret")], [broken]);
  await expect(traceChat(boss(helper).run("Go."))).rejects.toThrow("secret");
  expect(tree()).toEqual([
    "invoke_agent Boss (RangeError)",
    "  chat scripted",
    "  execute_tool Helper (RangeError)",
    "    invoke_agent Helper (RangeError)",
    "      chat scripted",
    "      execute_tool lookup (tool_error)",
    "      chat scripted (RangeError)",
  ]);
  expect(JSON.stringify(spans().map(({ status }) => status))).not.toContain("secret");
});

test("a pause ends the inner chats, and a resume traces only new work", async () => {
  const lead = boss(agent("Helper", [call("lookup"), "Found."], [lookup({ needsApproval: true })]));
  const run = { store: memoryStore(), chatId: "one" };
  const { pending } = await traceChat(lead.run("Go.", run));
  expect(named("invoke_agent Helper")[0].attributes["conversable.stop_reason"]).toBe("paused");
  expect(tree().slice(2, 4)).toEqual(["  execute_tool Helper", "    invoke_agent Helper"]);

  exporter.reset();
  await traceChat(lead.run("Go.", { ...run, answers: { [pending[0].id]: { approve: true } } }));
  expect(tree()).toEqual([
    "invoke_agent Boss",
    "  execute_tool Helper",
    "    invoke_agent Helper",
    "      execute_tool lookup",
    "      chat scripted",
    "  chat scripted",
  ]);
});

test("a chat that is read from the journal has no span, whether inner or outermost", async () => {
  const replies = [call("Helper", { message: "Go." }), call("lookup"), "Done."];
  const lead = agent("Boss", replies, [agent("Helper", ["Found."]).asTool(), lookup({ needsApproval: true })]);
  const run = { store: memoryStore(), chatId: "one" };
  const { pending } = await lead.run("Go.", run);
  await traceChat(lead.run("Go.", { ...run, answers: { [pending[0].id]: { approve: true } } }), { content: true });
  expect(tree()).toEqual(["invoke_agent Boss", "  execute_tool lookup", "  chat scripted"]);
  expect(named("invoke_agent Boss")[0].attributes["gen_ai.input.messages"]).toContain("Go.");

  exporter.reset();
  await traceChat(lead.run("Go.", run));
  expect(spans()).toEqual([]);
});

test("a call whose outcome is unknown is an event on its chat's span", async () => {
  const run = { store: memoryStore(), chatId: "one" };
  const clerk = agent("Clerk", [call("lookup"), "Done."], [lookup({ execute: () => new Promise(() => cut.abort()) })]);
  const cut = clerk.run("Go.", run);
  await expect(cut).rejects.toThrow("aborted");
  await traceChat(clerk.run("Go.", run));
  expect(named("invoke_agent Clerk")[0].events).toMatchObject([
    { name: "outcome_unknown", attributes: { "gen_ai.tool.name": "lookup" } },
  ]);
});

test("the spans that a tool or an HTTP client makes are children of the run or the request", async () => {
  const spanAround = (name, work) =>
    trace.getTracer("app").startActiveSpan(name, (span) => work().finally(() => span.end()));
  const both = { toolCalls: ["owl", "elk"].map((word) => ({ name: "lookup", args: { word } })) };
  const server = await strictServer([both, "Done."]);
  onTestFinished(() => server.close());
  const traced = (...args) => spanAround("POST", () => fetch(...args));
  const model = openaiChat({ model: "small", baseURL: server.baseURL, fetch: traced });
  const execute = ({ word }) => Promise.resolve().then(() => spanAround(`SELECT ${word}`, async () => "Found."));
  await traceChat(new ConversableAgent({ name: "Clerk", model, tools: [lookup({ execute })] }).run("Go."));
  const childrenOf = (parent) =>
    spans().flatMap((span) => (span.parentSpanContext?.spanId === parent.spanContext().spanId ? span.name : []));
  expect(named("chat small").map(childrenOf)).toEqual([["POST"], ["POST"]]);
  expect(named("execute_tool lookup").map(childrenOf)).toEqual([["SELECT owl"], ["SELECT elk"]]);
});

test("a script's calls are children of its run", async () => {
  const model = scriptedModel(['```js\nconsole.log(await lookup({ word: "owl" }));\n```', "Done."]);
  const codeExecutor = quickJsExecutor({ tools: [lookup()] });
  await traceChat(new ConversableAgent({ name: "Coder", model, codeExecutor }).run("Go."), { content: true });
  expect(tree().slice(2)).toEqual(["  execute_tool run_code", "    execute_tool lookup", "  chat scripted"]);
  expect(named("execute_tool run_code")[0].attributes["gen_ai.tool.call.result"]).toContain("result for owl");
});

async function requestSpan(id, generate = async () => ({ content: "Hi." })) {
  await traceChat(new ConversableAgent({ name: "A", model: { id, generate } }).run("Hi.")).catch(() => {});
  return spans().find(({ name }) => name.startsWith("chat"));
}

test("a request names its retries, the model that took over, and its cached and reasoning tokens", async () => {
  const [first, second] = ["one at https://api.x.ai/v1/responses", "two at https://api.groq.com/v1/responses"];
  const span = await requestSpan(`${first} or ${second}`, async (_, { onRetry }) => {
    onRetry("busy");
    const usage = { inputTokens: 9, outputTokens: 8, cachedInputTokens: 7, reasoningTokens: 6 };
    return { content: "Hi.", answeredBy: second, usage };
  });
  expect(span.events).toMatchObject([{ name: "retry" }]);
  expect(span.attributes).toMatchObject({
    "gen_ai.request.model": "one",
    "gen_ai.response.model": "two",
    "gen_ai.provider.name": "groq",
    "server.address": "api.groq.com",
    "gen_ai.usage.cache_read.input_tokens": 7,
    "gen_ai.usage.reasoning.output_tokens": 6,
  });
});

test("a failed request has its error's code", async () => {
  const span = await requestSpan("m", () => Promise.reject(new ModelError("Slow.", { code: "rateLimit", model: "m" })));
  expect(span.attributes["error.type"]).toBe("rateLimit");
});

test.each([
  ["m at amazon-bedrock", "aws.bedrock", "CLIENT"],
  ["m at https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1/responses", "aws.bedrock", "CLIENT"],
  ["m at google.vertex.chat", "gcp.vertex_ai", "CLIENT"],
  ["m at google.generative-ai", "gcp.gemini", "CLIENT"],
  ["m at https://a.openai.azure.us/openai/v1/responses", "azure.ai.openai", "CLIENT"],
  ["m at acme.chat", "acme", "CLIENT"],
  ["local:m or n at mistral.chat", "llama.cpp", "INTERNAL"],
])("the model %s is %s's, and its span is %s", async (id, provider, kind) => {
  expect(await requestSpan(id)).toMatchObject({
    name: "chat m",
    kind: SpanKind[kind],
    attributes: { "gen_ai.provider.name": provider },
  });
});

test("an abort ends the span of a tool that never returns", async () => {
  const hanging = lookup({ execute: () => new Promise(() => chat.abort()) });
  const chat = traceChat(agent("Clerk", [call("lookup")], [hanging]).run("Go."));
  await expect(chat).rejects.toThrow("aborted");
  expect(tree()).toEqual(["invoke_agent Clerk (AbortError)", "  chat scripted", "  execute_tool lookup (AbortError)"]);
});

test("a chat that fails before it starts still leaves a span", async () => {
  const store = memoryStore();
  await store.open("held");
  await expect(traceChat(agent("Clerk", []).run("Go.", { store, chatId: "held" }))).rejects.toThrow("busy");
  expect(tree()).toEqual(["invoke_agent (JournalError)"]);
});

test("a result in place of a chat, or a misspelt option, is refused", async () => {
  const chat = agent("Clerk", ["Hi."]).run("Hi.");
  expect(() => traceChat(chat, { contents: true })).toThrow('no option "contents"');
  const result = await chat;
  expect(() => traceChat(result)).toThrow("before it is awaited");
});

test("each turn of a thread is one agent span, whether it answers or fails", async () => {
  const thread = agent("Desk", ["Hello.", call("lookup"), "Found.", new TypeError("Down.")], [lookup()]).thread();
  await thread.send("Hi.");
  await traceChat(thread.send("Look."), { content: true });
  await expect(traceChat(thread.send("Again.")).result).rejects.toThrow("Down.");
  expect(tree().map((line) => line.replace(/chat .*/, "chat"))).toEqual([
    "invoke_agent Desk",
    "  chat",
    "  execute_tool lookup",
    "  chat",
    "invoke_agent Desk (TypeError)",
    "  chat",
  ]);
  const [answered, failed] = named("invoke_agent Desk").map(({ attributes }) => attributes);
  expect(answered).toMatchObject({ "conversable.position": "2", "gen_ai.conversation.id": thread.id });
  expect(answered["gen_ai.input.messages"]).toContain("Look.");
  expect(failed["conversable.position"]).toBe("3");
});

test("a turn's span tells of a call that was cut off in the turn before", async () => {
  const hangs = lookup({ execute: () => new Promise(() => first.abort()) });
  const thread = agent("Desk", [call("lookup"), "Hello."], [hangs]).thread();
  const first = thread.send("Look.");
  await first.catch(() => {});
  await traceChat(thread.send("Hi."));
  expect(named("invoke_agent Desk")[0].events.map(({ name }) => name)).toEqual(["outcome_unknown"]);
});

test("runs with a parent are traced under their tool's span", async () => {
  const helper = new ConversableAgent({ name: "Helper", model: scriptedModel(() => "Found.") });
  const execute = async (_, parent) =>
    (await Promise.all(["a", "b"].map((each) => helper.run(each, { parent })))).length;
  const model = scriptedModel([call("lookup"), "Done."]);
  await traceChat(new ConversableAgent({ name: "Boss", model, tools: [lookup({ execute })] }).run("Go."));
  const branch = ["    invoke_agent Helper", "      chat scripted"];
  expect(tree()).toEqual([
    "invoke_agent Boss",
    "  chat scripted",
    "  execute_tool lookup",
    ...branch,
    ...branch,
    "  chat scripted",
  ]);
});
