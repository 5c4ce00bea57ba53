// Random casts run every pattern against the strict server, behind which each model has a provider's further demands.

import { createHash } from "node:crypto";
import {
  ConversableAgent,
  fallbackModel,
  GroupChat,
  GroupChatManager,
  initiateChats,
  openaiChat,
  registerFunction,
  textTools,
  tool,
  withAttachments,
} from "conversable";
import { strictServer } from "conversable/testing";
import fc from "fast-check";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { runs } from "../../core/test/properties/runs.ts";

const NAMES = ["Ann", "Bo B", "審判", "Dee"];
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const kind = fc.constantFrom("plain", "signing", "text");
const member = fc.record({
  models: fc.oneof({ arbitrary: fc.array(kind, { minLength: 1, maxLength: 2 }), weight: 5 }, fc.constant([])),
  hasOwnTools: fc.boolean(),
  executorOffset: maybe(fc.nat(3)),
  reaches: maybe(fc.constantFrom("nested", "asTool")),
  defaultAutoReply: fc.constantFrom("", "Go on."),
  contextWindow: maybe(fc.record({ maxMessages: fc.integer({ min: 2, max: 8 }), summarize: fc.boolean() })),
});
const worlds = fc.record({
  seed: fc.nat(),
  members: fc.array(member, { minLength: 2, maxLength: 4 }),
  pattern: fc.constantFrom("run", "pair", "sequence", "auto", "roundRobin", "handoffs"),
});

const digestOf = (...facts) => createHash("sha256").update(JSON.stringify(facts)).digest();
const isAboutChat = ({ messages }) => JSON.stringify(messages).includes("<conversation>");

/** A model's name holds its world's seed, so a reply depends on the request alone. Its calls' ids hold that name. */
function reply(body) {
  const { model, messages, tools = [] } = body;
  const dice = digestOf(model, messages);
  if (model.endsWith("flaky") && dice[0] % 3 === 0) return new Error("Down.");
  if (isAboutChat(body)) return NAMES[dice[1] % NAMES.length];
  if (dice[1] % 5 < 3) return ["Yes.", "No.", "Maybe so."][dice[2] % 3];
  const names = [...tools.map((each) => each.function.name), "look"];
  const calls = [3, 4].slice(dice[2] % 2).map((at) => ({
    id: `${model}#${dice.toString("hex", at, at + 6)}`,
    name: names[dice[at] % names.length],
    args: { message: "Help." },
  }));
  if (!model.includes("text")) return { content: dice[5] % 2 ? "Wait." : null, toolCalls: calls };
  return calls.map(({ name, args }) => `<tool_call>${JSON.stringify({ name, arguments: args })}</tool_call>`).join("");
}

const signatureOf = ({ model, tools, messages }, end) => digestOf(model, tools, messages.slice(0, end)).toString("hex");

/** Signs each reply over all that came before it, as Claude does. */
async function signingFetch(url, init) {
  const response = await fetch(url, init);
  if (!response.ok) return response;
  const answer = await response.json();
  answer.choices[0].message.reasoning_details = [{ signature: signatureOf(JSON.parse(init.body)) }];
  return Response.json(answer);
}

function modelOf(kinds, owner, baseURL) {
  const models = kinds.map((kind, at) => {
    const model = `${owner} ${at} ${kind} ${at < kinds.length - 1 ? "flaky" : "sound"}`;
    const signing = kind === "signing" && { fetch: signingFetch };
    const remote = openaiChat({ model, baseURL, maxRetries: 0, stream: false, ...signing });
    return kind === "text" ? textTools(remote) : remote;
  });
  return models.length > 1 ? fallbackModel(models) : models[0];
}

const toolOf = (name, execute) => tool({ name, description: `The ${name} tool.`, execute });
const look = toolOf("look", () => withAttachments("Seen.", [{ mediaType: "image/png", data: "AAAA" }]));
const shared = [toolOf("mute", () => ""), toolOf("fail", () => Promise.reject(new Error("Broken.")))];

function castOf({ members, seed }, baseURL) {
  const cast = members.map(({ models, hasOwnTools, defaultAutoReply, contextWindow }, at) => {
    const model = modelOf(models, `${seed} ${at}`, baseURL);
    const own = model && { model, contextWindow, tools: hasOwnTools ? [look] : undefined };
    return new ConversableAgent({ name: NAMES[at], defaultAutoReply, maxConsecutiveAutoReply: 4, ...own });
  });
  for (const [at, { executorOffset, reaches }] of members.entries()) {
    const [caller, next] = [cast[at], cast[at + 1]];
    const tools = [...shared, ...(reaches === "asTool" && next ? [next.asTool({ name: `ask_${at}` })] : [])];
    if (caller.model && executorOffset !== undefined)
      for (const each of tools) registerFunction(each, { caller, executor: cast[(at + executorOffset) % cast.length] });
    if (reaches === "nested" && next)
      caller.registerNestedChats([{ recipient: next, maxTurns: 2 }], { trigger: (sender) => sender !== next });
  }
  return cast;
}

function start(world, baseURL) {
  const { pattern, seed } = world;
  const cast = castOf(world, baseURL);
  const [first, second] = cast;
  const run = { silent: true, logger: pino({ level: "silent" }) };
  const chat = { message: "Begin.", maxTurns: 4 };
  if (pattern === "run") return second.run("Begin.", run);
  if (pattern === "pair") return first.initiateChat(second, { ...chat, ...run });
  if (pattern === "sequence") {
    const there = { ...chat, sender: first, recipient: second, summary: second.model && { prompt: "Sum up." } };
    return initiateChats([there, { ...chat, sender: second, recipient: first }], run);
  }
  const others = (agent) => cast.filter((other) => other !== agent).map(({ name }) => name);
  const handoffs = Object.fromEntries(cast.filter(({ model }) => model).map((agent) => [agent.name, others(agent)]));
  const selection =
    pattern === "handoffs" ? { handoffs, speakerSelection: "roundRobin" } : { speakerSelection: pattern };
  const groupChat = new GroupChat({ agents: cast, maxRound: 9, ...selection });
  const manager = new GroupChatManager({ groupChat, model: modelOf(["plain"], `${seed} chair`, baseURL) });
  return first.initiateChat(manager, { message: "Begin.", ...run });
}

/** A request as a provider's cache reads it. The last message is left open, since a user's may be added to. */
function bytesOf({ tools, messages }) {
  const partsOf = ({ content }) => (Array.isArray(content) ? content[0].text : content);
  const texts = messages.map((each) => (each.role === "user" ? `user ${partsOf(each)}` : JSON.stringify(each)));
  return { whole: JSON.stringify([tools, messages.slice(0, -1)]).slice(0, -2), text: texts.join("\0") };
}

test("every pattern, with any models, windows and fallbacks, makes requests that the strictest server takes", async () => {
  const server = await strictServer(reply);
  onTestFinished(() => server.close());
  const seen = { extensions: 0, moves: 0, signatures: 0, calls: 0, othersCalls: 0, otherModelsCalls: 0 };

  function expectOwnWork(body) {
    for (const [at, { content, tool_calls: calls = [], reasoning_details: reasoning }] of body.messages.entries()) {
      for (const { id } of calls) expect(id.split("#")[0]).toBe(body.model);
      if (reasoning) expect(reasoning).toEqual([{ signature: signatureOf(body, at) }]);
      else if (body.model.includes("signing")) expect(calls).toEqual([]);
      seen.calls += calls.length;
      if (reasoning) seen.signatures++;
      if (/(Ann|Bo B|審判|Dee) called /.test(content)) seen.othersCalls++;
      if (/You called /.test(content)) seen.otherModelsCalls++;
    }
  }

  function expectExtensions({ members, pattern }, requests) {
    for (const model of new Set(requests.map((body) => body.model))) {
      const bodies = requests.filter((body) => body.model === model);
      const at = Number(model.split(" ")[1]);
      // An agent in several chats has a history in each.
      if (pattern === "sequence" || members[at - 1]?.reaches || members[at]?.reaches === "nested") continue;
      for (const [index, body] of bodies.slice(1).entries()) {
        const [before, after] = [bytesOf(bodies[index]), bytesOf(body)];
        const isExtension = after.whole.startsWith(before.whole) && after.text.startsWith(before.text);
        if (isExtension) seen.extensions++;
        else if (members[at].contextWindow && /left out|Summary of/.test(after.text)) seen.moves++;
        else expect(body).toEqual(bodies[index]);
      }
    }
  }

  const property = fc.asyncProperty(worlds, async (world) => {
    await start(world, server.baseURL).catch((error) => {
      if (error.cause?.code !== "noAnswer") throw error;
    });
    // A fallback would hide a refusal.
    server.assertDone();
    const requests = server.requests.splice(0).filter((body) => !isAboutChat(body));
    requests.forEach(expectOwnWork);
    expectExtensions(world, requests);
  });
  await fc.assert(property, { seed: 1, numRuns: runs(80), endOnFailure: true });
  for (const count of Object.values(seen)) expect(count).toBeGreaterThanOrEqual(runs(11));
});
