// Real processes on one folder. Each logs what its tools do to a file, which outlives a kill.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileStore } from "conversable";
import { expect, test, vi } from "vitest";
import { launch, nodeCommand, scratchFolder } from "../../core/test/process.ts";
import { expectTurnsInSeries } from "./thread-senders.ts";

const PRELUDE = `
  import { appendFileSync } from "node:fs";
  import { once } from "node:events";
  import { ConversableAgent, GroupChat, GroupChatManager, fileStore, tool } from "conversable";
  import { scriptedModel } from "conversable/testing";
  const [folder, argument] = process.argv.slice(1);
  const options = { store: fileStore(folder), chatId: "a", silent: true };
  const logged = (name, work, more) => tool({ name, description: name, ...more, execute() { appendFileSync(folder + "/log", name + " "); return work(); } });
  const worker = (...tools) => new ConversableAgent({ name: "worker", tools, model: scriptedModel(({ messages }) =>
    messages.at(-1).role === "tool" ? messages.filter(({ role }) => role === "tool").map(({ content }) => content).join(" | ") : { toolCalls: tools.map(({ name }) => ({ name })) }) });
  const report = (chat) => chat.then((result) => console.log(JSON.stringify(result)), (error) => console.log(JSON.stringify({ code: error.cause.code, message: error.message })));
`;

function scene(body) {
  const folder = scratchFolder();
  const command = (argument = "") => nodeCommand(PRELUDE + body, folder, argument);
  const resultOf = async ({ ended }) => JSON.parse((await ended).output.trim().split("\n").at(-1));
  const log = () => (existsSync(join(folder, "log")) ? readFileSync(join(folder, "log"), "utf8").trim() : "");
  const start = (argument) => launch(command(argument));
  return { folder, command, start, resultOf, log, run: (argument) => resultOf(start(argument)) };
}

test("after SIGKILL among three parallel tools, the finished one stands, the idempotent one reruns and the other is unknown", async () => {
  const { folder, start, run, log } = scene(`
    const slow = () => argument === "hang" ? new Promise(() => setInterval(() => {}, 1000)) : "again";
    await report(worker(logged("done", () => "first"), logged("pay", slow), logged("read", slow, { idempotent: true })).run("Go.", options));`);
  const { child, ended } = start("hang");
  await vi.waitFor(
    async () =>
      expect([log(), await fileStore(folder).read("a")]).toEqual([
        "done pay read",
        expect.arrayContaining([expect.objectContaining({ type: "step", kind: "tool" })]),
      ]),
    30_000,
  );
  await expect(fileStore(folder).open("a")).rejects.toMatchObject({ code: "busy" });
  child.kill("SIGKILL");
  await ended;
  expect((await run()).summary).toMatch(/^first \| Error: pay: its outcome is unknown.* \| again$/);
  expect(log()).toBe("done pay read read");
});

test("a pause inside a nested chat inside a group is answered by a new process", async () => {
  const { run, log } = scene(`
    const user = new ConversableAgent({ name: "user" });
    const desk = new ConversableAgent({ name: "desk" }).registerNestedChats([{ recipient: worker(logged("refund", () => "Refunded.", { needsApproval: true })), maxTurns: 1 }], { trigger: user });
    const groupChat = new GroupChat({ agents: [user, desk], speakerSelection: "roundRobin", maxRound: 2 });
    await report(user.initiateChat(new GroupChatManager({ groupChat }), { ...options, message: "Go.", answers: argument ? { [argument]: { approve: true } } : {} }));`);
  const paused = await run();
  expect([paused.stopReason, paused.pending[0].toolCall.name, log()]).toEqual(["paused", "refund", ""]);
  expect([(await run(paused.pending[0].id)).summary, log()]).toEqual(["Refunded.", "refund"]);
});

test("two processes that submit one approval at the same moment run the tool once", async () => {
  const { run, start, resultOf, log } = scene(`
    if (argument) { console.log("ready"); await once(process.stdin.resume(), "end"); }
    const refund = logged("refund", () => new Promise((done) => setTimeout(done, 100, "Refunded.")), { needsApproval: true });
    await report(worker(refund).run("Go.", { ...options, answers: argument ? { [argument]: { approve: true } } : {} }));`);
  const [{ id }] = (await run()).pending;
  const racers = [start(id), start(id)];
  await Promise.all(racers.map(({ printed }) => printed(/ready/)));
  for (const { child } of racers) child.stdin.end();
  const outcomes = (await Promise.all(racers.map(resultOf))).map(({ summary, code }) => summary ?? code).sort();
  expect([
    ["Refunded.", "Refunded."],
    ["Refunded.", "busy"],
  ]).toContainEqual(outcomes);
  expect(log()).toBe("refund");
});

test("a frozen writer's claim is taken over, and it writes nothing when it wakes", async () => {
  const { folder, start, run, resultOf } = scene(`
    await report(worker(logged("pay", () => { console.log("paying"); return once(process.stdin.resume(), "end"); })).run("Go.", options));`);
  const frozen = start();
  await frozen.printed(/paying/);
  frozen.child.kill("SIGSTOP");
  expect((await run()).summary).toContain("outcome is unknown");
  const journal = await fileStore(folder).read("a");
  frozen.child.stdin.end();
  frozen.child.kill("SIGCONT");
  expect([(await resultOf(frozen)).code, await fileStore(folder).read("a")]).toEqual(["busy", journal]);
});

test("a write that finds no room fails the chat before the tool runs, and the chat resumes once there is room", async () => {
  const { command, resultOf, run, log } = scene(
    `await report(worker(logged("pay", () => "Paid.")).run("Go. ".repeat(30), options));`,
  );
  // A limit on file size fails a write part-way, as a full disk does.
  const cramped = await resultOf(launch(["bash", "-c", 'ulimit -f 1; exec "$@"', "bash", ...command()]));
  expect([cramped.message, log()]).toEqual([expect.stringContaining("Could not write the journal"), ""]);
  expect([(await run()).summary, log()]).toEqual(["Paid.", "pay"]);
});

test("two processes that send to one thread at once run one after another, and a shared id runs once", () => {
  const folder = scratchFolder();
  const openStore = 'const store = (await import("conversable")).fileStore(address);';
  return expectTurnsInSeries(fileStore(folder), folder, openStore);
});
