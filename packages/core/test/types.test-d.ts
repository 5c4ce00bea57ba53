// Compiled, never run: types.process.test.ts fails if any line here does not check.
import {
  AssistantAgent,
  artifactRef,
  BaseTool,
  type ChatResult,
  ConversableAgent,
  GroupChat,
  GroupChatManager,
  initiateChats,
  memoryStore,
  resumeChat,
  type Tool,
  type ToolCall,
  type ToolMessage,
  type ToolRun,
  Type,
  tool,
  withArtifact,
} from "conversable";
import { uiHandler } from "conversable/server";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const about = { name: "f", description: "" };
declare const call: ToolCall;

const typeBox = tool({
  ...about,
  parameters: Type.Object({
    a: Type.Integer(),
    op: Type.Enum(["+", "-"]),
    note: Type.Optional(Type.String()),
    rows: artifactRef<Date[]>(),
  }),
  needsApproval: ({ a }) => a > 1,
  execute(args) {
    expectTypeOf(args).toEqualTypeOf<{ a: number; op: "+" | "-"; note?: string; rows: Date[] }>();
    return withArtifact("text", 6);
  },
});
expectTypeOf(typeBox.invoke({ a: 1, op: "+", rows: [] })).resolves.toEqualTypeOf<string>();
expectTypeOf(typeBox.invoke(call)).resolves.toEqualTypeOf<ToolMessage>();
expectTypeOf(typeBox.invoke(call.args)).resolves.toEqualTypeOf<string>();
// @ts-expect-error: a required argument is missing
typeBox.invoke({ a: 1 });

const jsonSchema = tool({
  ...about,
  parameters: { type: "object", properties: { a: { type: "integer" }, b: { type: "string" } }, required: ["a"] },
  async execute({ a, b }) {
    expectTypeOf(b).toEqualTypeOf<string | undefined>();
    return a;
  },
});
expectTypeOf(jsonSchema.invoke({ a: 1 })).resolves.toEqualTypeOf<number>();

const zod = tool({
  ...about,
  parameters: z.object({ n: z.number().default(1), at: z.string().transform((text) => new Date(text)) }),
  execute: (args) => args,
});
expectTypeOf(zod.invoke({ at: "2030" })).resolves.toEqualTypeOf<{ n: number; at: Date }>();

declare const loaded: Record<string, unknown>;
const unknownSchema = tool({ ...about, parameters: loaded, execute: ({ anything }) => anything });

// @ts-expect-error: the result does not fit `returns`
tool({ ...about, returns: Type.Integer(), execute: () => "five" });
// @ts-expect-error: no such parameter
tool({ ...about, parameters: Type.Object({ a: Type.Integer() }), execute: ({ b }) => b });

const withContext = tool({ ...about, execute: (_, { context }: ToolRun<{ user: string }>) => context.user });

class Doubler extends BaseTool {
  name = "double";
  description = "Double a number.";
  override parameters = Type.Object({ n: Type.Number() });
  override timeoutMs = 100;
  execute({ n }: { n: number }) {
    return 2 * n;
  }
}

const tools: Tool[] = [typeBox, jsonSchema, zod, unknownSchema, withContext, new Doubler()];
const agent = new ConversableAgent({ name: "a", tools });
// @ts-expect-error: its system message needs a context
new ConversableAgent({ name: "a", systemMessage: (context: { user: string }) => context.user }).run("?");

const output = Type.Object({ city: Type.String() });
expectTypeOf((await agent.run("?", { output })).output).toEqualTypeOf<{ city: string }>();
expectTypeOf((await agent.run("?", { output, store: memoryStore() })).output).toEqualTypeOf<
  { city: string } | undefined
>();
expectTypeOf(await initiateChats([])).toEqualTypeOf<ChatResult[]>();

const chat = agent.run("?").on("textDelta", (event) => expectTypeOf(event.text).toBeString());
for await (const event of chat) if (event.type === "message") expectTypeOf(event.message.from).toBeString();
// @ts-expect-error: no such event
chat.on("text", () => {});

// An agent whose tools need a context does not compile without it.
const withDb = tool({ ...about, execute: (_, { context }: ToolRun<{ db: Map<string, string> }>) => context.db.size });
const clerk = new ConversableAgent({ name: "clerk", tools: [typeBox, withContext, withDb] });
const context = { user: "ada", db: new Map<string, string>() };
const plain = new ConversableAgent({ name: "plain", tools: [typeBox, zod] });
const message = "?";
plain.run(message);
plain.run(message, { context: 5 });
new ConversableAgent({ name: "bare" }).run(message);
new ConversableAgent({ name: "none", tools: [] }).run(message);
clerk.run(message, { context });
clerk.run(message, { context, output });
clerk.run(message, { context: { ...context, extra: 1 } });
const thread = clerk.thread({ state: { n: 1 } });
expectTypeOf((await thread.send(message, { context })).state).toEqualTypeOf<{ n: number }>();
// @ts-expect-error: each turn needs it
thread.send(message);
plain.thread().resume();
// @ts-expect-error: no options
clerk.run(message);
// @ts-expect-error: no context
clerk.run(message, { output });
// @ts-expect-error: half of the context
clerk.run(message, { context: { user: "ada" } });
plain.initiateChat(clerk, { message, context });
// @ts-expect-error: the recipient needs it
plain.initiateChat(clerk, { message });
// @ts-expect-error: the sender needs it
clerk.initiateChat(plain, { message });
// @ts-expect-error: an inner agent needs it
new AssistantAgent({ name: "boss", tools: [clerk.asTool()] }).run(message);
// @ts-expect-error: a tool of the same shape that needs nothing does not hide it
new ConversableAgent({ name: "a", tools: [tool({ ...about, execute: () => "" }), withContext] }).run(message);
const manager = new GroupChatManager({ groupChat: new GroupChat({ agents: [plain, clerk] }) });
manager.run(message, { context });
// @ts-expect-error: a member needs it
manager.run(message);
new GroupChatManager({ groupChat: new GroupChat({ agents: [plain, new AssistantAgent({ name: "a" })] }) }).run(message);
initiateChats(
  [
    { sender: plain, recipient: clerk, message },
    { sender: plain, recipient: plain, message },
  ],
  { context },
);
// @ts-expect-error: a chat of the sequence needs it
initiateChats([{ sender: plain, recipient: clerk, message }]);
resumeChat("id", { store: memoryStore(), agents: [plain, clerk], context });
// @ts-expect-error: the journal does not hold it
resumeChat("id", { store: memoryStore(), agents: [plain, clerk] });

const declared = new ConversableAgent<{ user: string }>({
  name: "d",
  tools: [withContext],
  systemMessage: ({ user }) => user,
});
declared.registerHook("beforeTool", (_, chat) => void expectTypeOf(chat.context.user).toBeString());
declared.run(message, {
  context,
  hooks: { afterTool: (_, chat) => void expectTypeOf(chat.context.user).toBeString() },
});
// @ts-expect-error: it was declared
declared.run(message);

const anyAgents: ConversableAgent[] = [
  plain,
  clerk,
  manager,
  declared,
  new AssistantAgent({ name: "a", tools: [withDb] }),
];
clerk.registerNestedChats([{ recipient: manager }], { trigger: anyAgents });
class Subclass extends ConversableAgent {
  greet() {
    return this.run("Hello.");
  }
}
new Subclass({ name: "s", tools: [typeBox] }).greet();

const generator = tool({
  ...about,
  async *execute() {
    yield "half";
    yield "whole";
  },
});
expectTypeOf(generator.invoke()).resolves.toBeString();

// Teams
const needy = new ConversableAgent<{ user: string }>({ name: "needy" });
const scorer = needy.asTool({
  parameters: Type.Object({ n: Type.Number() }),
  output: Type.Object({ ok: Type.Boolean() }),
});
expectTypeOf(scorer.invoke({ n: 1 })).resolves.toEqualTypeOf<{ ok: boolean }>();
expectTypeOf(needy.asTool().invoke({ message: "Hi." })).resolves.toBeString();
// @ts-expect-error: it takes no message
scorer.invoke({ message: "Hi." });
needy.run("Hi.", { parent: {} as ToolRun<{ user: string }> });
// @ts-expect-error: this parent lacks the context
needy.run("Hi.", { parent: {} as ToolRun<{ shop: string }> });
needy.registerNestedChats(({ message }) => [{ recipient: needy, message: message.content ?? "", after: [] }], {
  trigger: needy,
});

// A handler's users must bring the context that its agent needs.
uiHandler(clerk, { store: memoryStore(), authenticate: () => ({ userId: "a", context }) });
uiHandler(plain, { store: memoryStore(), authenticate: () => ({ userId: "a" }) });
uiHandler(plain, { store: memoryStore(), authenticate: () => ({ userId: "a", context: 5 }) });
// @ts-expect-error: there is no context
uiHandler(clerk, { store: memoryStore(), authenticate: () => ({ userId: "a" }) });
