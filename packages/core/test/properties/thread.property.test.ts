// One thread through a seeded life. Each call comes from a new agent and store object, as from a new process.

import { GroupChat, GroupChatManager, memoryStore, Type } from "conversable";
import { scriptedModel } from "conversable/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { agent, never, plainTool } from "../support.ts";
import { runs } from "./runs.ts";

const chatId = "thread";
const WORK = { chat: [], note: ["note"], pay: ["pay"], both: ["note", "pay"], twice: ["note", "note"] };

const fault = fc.oneof(
  { weight: 3, arbitrary: fc.constant({}) },
  { weight: 3, arbitrary: fc.record({ crashAfter: fc.nat(14) }) },
  fc.record({ abortAfter: fc.nat(14) }),
  fc.record({ failAtRequest: fc.nat(1) }),
  fc.constant({ abortsInTool: true }),
);
const action = fc.oneof(
  { weight: 3, arbitrary: fc.record({ send: fc.constantFrom(...Object.keys(WORK)), fault }) },
  fc.record({ repeat: fc.nat(), fault }),
  { weight: 2, arbitrary: fc.record({ answer: fc.constantFrom("approve", "edit", "refuse", "none"), fault }) },
);
const lives = fc.record({ isDesk: fc.boolean(), actions: fc.array(action, { minLength: 4, maxLength: 12 }) });

/** The thread as one process sees it. Once its store has died, the process can do nothing more. */
function processOf(world, { crashAfter = Infinity, abortAfter, failAtRequest, abortsInTool }) {
  const stop = new AbortController();
  let [appends, requests] = [0, 0];
  async function open(...args) {
    const writer = await world.store.open(...args);
    async function append(entry, options) {
      if (appends >= crashAfter) throw new Error("Dead.");
      await writer.append(entry, options);
      if (entry.type === "turn") world.accepted.add(entry.key);
      if (appends++ === abortAfter) stop.abort();
    }
    return { ...writer, append };
  }

  function execute({ job, edited }, run) {
    world.runs.push({ job, edited });
    run.setState((jobs) => [...jobs, job]);
    if (!abortsInTool) return `Did ${job}.`;
    stop.abort();
    return never();
  }
  const parameters = Type.Object({ job: Type.String(), edited: Type.Optional(Type.Boolean()) });
  const tools = [
    plainTool("note", execute, { parameters }),
    plainTool("pay", execute, { parameters, needsApproval: true }),
  ];

  // It never asks for a job that it can see it has asked for, so a second run is the thread's fault.
  const model = scriptedModel(({ messages }) => {
    if (requests++ === failAtRequest) return new Error("Down.");
    const [latest, ...earlier] = messages
      .flatMap(({ content }) => /Message (\w+-\d+)/.exec(content)?.[1] ?? [])
      .reverse();
    world.shown.push({ latest, earlier });
    const asked = messages.flatMap(({ toolCalls = [] }) => toolCalls.map(({ args }) => args.job));
    const toolCalls = WORK[latest.split("-")[0]]
      .map((name, at) => ({ name, args: { job: `${latest}/${at}` } }))
      .filter(({ args }) => !asked.includes(args.job));
    return toolCalls.length > 0 ? { toolCalls } : `Reply to ${latest}`;
  });
  const worker = agent("worker", { model, tools });
  const handOff = { toolCalls: [{ name: "transfer_to_worker" }] };
  const agents = [agent("triage", { model: scriptedModel(() => handOff) }), worker];
  const desk = () => new GroupChatManager({ groupChat: new GroupChat({ agents, speakerSelection: "handoff" }) });
  const thread = (world.isDesk ? desk() : worker).thread({ store: { ...world.store, open }, chatId, state: [] });
  return { thread, signal: stop.signal };
}

const send = (thread, id, options) => thread.send(`Message ${id}`, { id, ...options });

function answersTo(world, pending, how) {
  const answerTo = ({ args }) => {
    if (how === "refuse") return { approve: false };
    world.approved.add(args.job);
    return how === "edit" ? { approve: true, args: { ...args, edited: true } } : { approve: true };
  };
  return Object.fromEntries(how === "none" ? [] : pending.map(({ id, toolCall }) => [id, answerTo(toolCall)]));
}

async function perform(world, { send: work, repeat, answer, fault }) {
  const { thread, signal } = processOf(world, fault);
  const { pending } = await thread.read();
  if (work) world.ids.push(`${work}-${world.ids.length}`);
  if (world.ids.length === 0) return;
  const id = world.ids.at(work ? -1 : (repeat ?? 0) % world.ids.length);
  const chat = answer
    ? thread.resume({ answers: answersTo(world, pending, answer), signal })
    : send(thread, id, { signal });
  await chat.catch((error) => expect(error.message).toMatch(/^Dead|^Down|was aborted|no such turn/));
  return chat.then(
    ({ stopReason }) => stopReason,
    ({ message }) => message,
  );
}

async function check(world) {
  const { messages, state } = await processOf(world, {}).thread.read();
  const texts = messages.map(({ content }) => content ?? "");
  const starting = (prefix) => texts.filter((text) => text.startsWith(prefix)).map((text) => text.slice(prefix.length));
  expect(starting("Message ").sort(), "each accepted message stands once").toEqual([...world.accepted].sort());
  const replied = starting("Reply to ");
  expect(replied, "no message is answered twice").toEqual([...new Set(replied)]);

  const jobs = world.runs.map(({ job }) => job);
  expect(jobs, "no tool runs twice").toEqual([...new Set(jobs)]);
  const isPayment = (job) => /^pay|^both.*1$/.test(job);
  expect(
    jobs.filter((job) => isPayment(job) && !world.approved.has(job)),
    "nothing runs unapproved",
  ).toEqual([]);
  const entries = await world.store.read(chatId);
  const done = entries.flatMap(
    ({ kind, outcome }) => (kind === "tool" && /^Did (.*)\./.exec(outcome?.content)?.[1]) || [],
  );
  expect(state.toSorted(), "the state has each finished call's update").toEqual(done.sort());

  for (const { latest, earlier } of world.shown.splice(0)) {
    const answered = replied.filter((id) => id !== latest);
    expect(earlier, "no answered message is forgotten").toEqual(expect.arrayContaining(answered));
    const unanswered = earlier.filter((id) => !answered.includes(id) && !world.asked.has(id));
    expect(unanswered, "no message without a reply or a question is shown again").toEqual([]);
  }
  for (const { kind, outcome } of entries)
    if (kind === "question") world.asked.add(outcome.toolCall.args.job.split("/")[0]);
  return replied;
}

test("sends, repeats, answers, aborts, failures and crashes lose no message and run no tool twice", async () => {
  const endings = new Set();
  const property = fc.asyncProperty(lives, async ({ isDesk, actions }) => {
    const sets = { accepted: new Set(), approved: new Set(), asked: new Set() };
    const world = { isDesk, store: memoryStore(), ids: [], runs: [], shown: [], ...sets };
    for (const each of actions) {
      endings.add(await perform(world, each));
      await check(world);
    }
    // Whatever happened, sending each message again gets it a reply, unless a later one displaced its question.
    const { thread } = processOf(world, {});
    for (const id of world.ids) {
      const { pending } = await send(thread, id);
      if (pending.length > 0) await thread.resume({ answers: answersTo(world, pending, "approve") });
      const replied = await check(world);
      if (pending.length > 0 || !world.asked.has(id)) expect(replied, "a retry gets a reply").toContain(id);
    }
  });
  await fc.assert(property, { seed: 18, numRuns: runs(60) });
  expect([...endings]).toEqual(
    expect.arrayContaining(["terminated", "paused", "Dead.", "Down.", "The chat was aborted."]),
  );
});
