import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { resumeChat, withArtifact } from "conversable";
import { expect, onTestFinished, test, vi } from "vitest";
import { butler, cutOffChat, deskThread, newStore, WEATHER_STEP } from "../../inspector/test/chats.ts";
import { createProgram } from "../src/program.ts";

/** Runs the command in this process, which is far quicker than starting one. */
async function conversable(folder, ...args) {
  const seen = { out: "", err: "" };
  const into = (key, end) => (text) => {
    seen[key] += text + end;
    return true;
  };
  vi.spyOn(console, "log").mockImplementation(into("out", "\n"));
  vi.spyOn(process.stdout, "write").mockImplementation(into("out", ""));
  vi.spyOn(process.stderr, "write").mockImplementation(into("err", ""));
  try {
    await createProgram().parseAsync([...args, "--store", folder], { from: "user" });
    return { ...seen, code: process.exitCode ?? 0 };
  } finally {
    vi.restoreAllMocks();
    process.exitCode = undefined;
  }
}

test("list gives status, tokens and cost, and goes on past a damaged journal", async () => {
  const { folder, store, damage } = newStore();
  expect(await conversable(folder, "list")).toEqual({
    code: 0,
    out: "",
    err: `note: There are no chats in ${folder} yet.\n`,
  });
  expect((await conversable(folder, "list", "--json")).out).toBe("[]\n");
  await butler().run("Coat\nor hat?", { store, chatId: "coat" });
  damage("bad");
  expect(await conversable(folder, "list")).toEqual({
    code: 1,
    out: expect.stringMatching(/^CHAT .*\ncoat +terminated .* 4 +30 +0.04 +Coat or hat\?\nbad +damaged .*\n$/),
    err: expect.stringMatching(/^error: .*damaged.*\n$/),
  });
});

test("show prints the history, the monologue and what the chat waits for", async () => {
  const { folder, store } = newStore();
  const history = [{ from: "user", to: "Butler", content: "Morning." }];
  await butler(undefined, { needsApproval: true }).run("Hi.", { store, chatId: "paused", history });
  expect((await conversable(folder, "show", "pau")).out).toMatch(
    /Morning.*Hi\..*│ Butler → Butler_tools.*waits for approval of weather {"city":"Oslo"}\nStatus: paused · 1 request/s,
  );
});

test("show names a call that was cut off, before and after a resume, and warns of its repeat", async () => {
  const { folder, store } = newStore();
  const { resume } = await cutOffChat(store, "c");
  const cutOff = `Step ${WEATHER_STEP}: Butler's run of weather {"city":"Oslo"} was cut off, and may or may not`;
  expect((await conversable(folder, "show", "c")).out).toContain(cutOff);
  await resume();
  const { out } = await conversable(folder, "show", "c");
  expect(out).toContain(cutOff);
  expect(out).toMatch(/waits for approval of weather .* cut off earlier/);
  expect(JSON.parse((await conversable(folder, "show", "c", "--json")).out).unknownOutcomes).toEqual([
    { id: WEATHER_STEP, agent: "Butler", name: "weather", args: { city: "Oslo" } },
  ]);
});

test("fork says that it has dropped an approval", async () => {
  const { folder, store } = newStore();
  const humanInput = () => ({ approve: true });
  await butler(undefined, { needsApproval: true, humanInput }).run("Hi.", { store, chatId: "c" });
  const [, at] = /^(\S+) +answer /m.exec((await conversable(folder, "show", "c", "--steps")).out);
  const { out, err } = await conversable(folder, "fork", "c", "--at", at);
  expect(err).toContain("asks for approval afresh");
  expect((await conversable(folder, "show", out.trim())).out).toContain("Status: paused");
});

test("no form of list or show lets a control character through", async () => {
  const { folder, store } = newStore();
  const text = "a\x1b[2J\x9b\u202e\rz";
  await butler(() => text, { name: `B${text}` }).run(text, { store, chatId: `c${text}` });
  for (const line of ["list", "list --json", "show c", "show c --markdown", "show c --steps", "show c --json"]) {
    const { out } = await conversable(folder, ...line.split(" "));
    expect(out, line).toContain("[2J");
    expect(
      [..."\x1b\x9b\u202e\r"].filter((character) => out.includes(character)),
      line,
    ).toEqual([]);
  }
});

test("Markdown keeps markup and fences as text", async () => {
  const { folder, store } = newStore();
  await butler(() => "```\n<b>").run("<b>![a](b)\n# c", { store, chatId: "c" });
  const { out } = await conversable(folder, "show", "c", "--markdown");
  expect(out).toContain("\\<b\\>!\\[a\\](b)  \n\\# c");
  expect(out).toContain("> ````text\n> ```\n> <b>\n> ````");
});

test("JSON holds every kind of artifact", async () => {
  const { folder, store } = newStore();
  const artifact = [Buffer.from("hi"), new Date(0), new Map([[1, new Set([2n])]])];
  await butler(() => withArtifact("Made.", artifact)).run("Hi.", { store, chatId: "c" });
  const { steps } = JSON.parse((await conversable(folder, "show", "c", "--json")).out);
  expect(steps.find(({ kind }) => kind === "tool").outcome.artifact).toEqual([
    "aGk=",
    "1970-01-01T00:00:00.000Z",
    [[1, ["2"]]],
  ]);
});

test.each([
  ["--replace", "Rain.", "I hear: Rain."],
  ["--replace", "", "I hear:"],
  ["--replace-json", '{ "mm": 4 }', 'I hear: {"mm":4}'],
])("fork %s %j gives a chat that goes on from the new result", async (flag, value, summary) => {
  const { folder, store } = newStore();
  const agent = butler();
  await agent.run("Hi.", { store, chatId: "c" });
  const [, at] = /^(\S+) +tool /m.exec((await conversable(folder, "show", "c", "--steps")).out);
  const { out } = await conversable(folder, "fork", "c", "--at", at, flag, value);
  expect((await resumeChat(out.trim(), { store, agents: [agent], silent: true })).summary).toContain(summary);
});

test("each fault is named", async () => {
  const { folder, store, damage } = newStore();
  for (const chatId of ["a1", "a2"]) await butler().run("Hi.", { store, chatId });
  damage("bad");
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  for (const [where, line, problem] of [
    [join(folder, "absent"), "list", "There is no folder"],
    [join(folder, "bad.jsonl"), "inspect", "is not a folder"],
    [join(folder, "bad.jsonl"), "chat Hi.", "is not a folder"],
    [join(folder, "bad.jsonl", "below"), "list", "There is no folder"],
    [folder, "show b1", 'no chat "b1"'],
    [folder, "chat --resume a1", "in the program that has those agents"],
    [folder, "show a", "2 chats have an id"],
    [folder, `fork bad --at ${WEATHER_STEP}`, "is damaged"],
    [folder, "fork a1 --at 9", 'no step "9"'],
    [folder, "fork a1 --at 1 --replace-json {", "not JSON"],
    [folder, "inspect --port 65536", "from 0 to 65535"],
    [folder, `inspect --port ${taken.address().port}`, "is in use"],
  ]) {
    await expect(conversable(where, ...line.split(" ")), line).rejects.toThrow(problem);
  }
  expect(await store.list()).toEqual(["a1", "a2", "bad"]);
});

test("list, show and fork work on a thread", async () => {
  const { folder, store } = newStore();
  const { agent, thread, question } = await deskThread(store, "t");
  expect((await conversable(folder, "list")).out).toMatch(/\nt +paused .* Hi\.\n/);
  await thread.resume({ answers: { [question]: { approve: true, args: { euros: 50 }, by: "ben" } } });
  const { out } = await conversable(folder, "show", "t");
  expect(out).toMatch(/Hi\..*Hello\..*Refund me\..*Done\..*Turn 2 got no reply: failed \(.*is down/s);
  expect(out).toContain(
    'ben approved refund {"euros":80}, edited to {"euros":50}\nState: {"refunded": 50}\nStatus: terminated · 3 turns',
  );
  expect((await conversable(folder, "show", "t", "--steps")).out).toMatch(/system +Desk .*Be kind/);

  const chatId = (await conversable(folder, "fork", "t", "--at", "2.1", "--replace", "Once more.")).out.trim();
  await agent.thread({ store, chatId }).resume();
  const fork = JSON.parse((await conversable(folder, "show", chatId, "--json")).out);
  expect(fork).toMatchObject({ turns: 2, messages: 4, state: { refunded: 0 }, unanswered: [] });
  await thread.send("The script has run out.").catch(() => {});
  expect(await conversable(folder, "list")).toMatchObject({
    code: 0,
    out: expect.stringMatching(/\nt +failed .* Hi\. \(.+\)\n/),
  });
});

test("delete takes a whole id, removes a damaged chat too, and leaves one that a run holds", async () => {
  const { folder, store, damage } = newStore();
  await deskThread(store, "order-17");
  damage("bad");
  await expect(conversable(folder, "delete", "order-1")).rejects.toThrow('Did you mean "order-17"?');
  const writer = await store.open("order-17");
  await expect(conversable(folder, "delete", "order-17")).rejects.toThrow("is busy");
  await writer.close();
  for (const id of ["order-17", "bad"]) expect((await conversable(folder, "delete", id)).code).toBe(0);
  expect(await store.list()).toEqual([]);
});

test("list and show say why a chat stopped short", async () => {
  const { folder, store } = newStore();
  await butler().run("Hi.", { store, chatId: "spent", budget: { tokens: 12, cost: 2.5 } });
  const late = butler(() => new Promise(() => chat.abort(new Error("Deploying."))));
  const chat = late.run("Hi.", { store, chatId: "stopped" });
  await chat.catch(() => {});
  const { out } = await conversable(folder, "list");
  expect(out).toMatch(/\nspent +budget .*\(It reached its budget of 12 tokens or a cost of 2.5.\)\n/);
  expect(out).toMatch(/\nstopped +aborted .*Deploying/);
  expect((await conversable(folder, "show", "stopped")).out).toMatch(/Status: aborted \(.*Deploying/);
});

test("list --search looks inside chats, shows the match, and names a chat that it could not search", async () => {
  const { folder, store, damage } = newStore();
  await butler(() => withArtifact("Sun.", [{ wind: "A stiff breeze" }])).run("Hi.", { store, chatId: "windy" });
  await butler().run("Hi.", { store, chatId: "calm" });
  const search = (...args) => conversable(folder, "list", "--search", ...args);
  expect((await search("STIFF breeze")).out).toMatch(/^CHAT .*\nwindy .* Hi\. \(Match: A stiff breeze\)\n$/);
  expect(JSON.parse((await search("stiff", "--json")).out)).toMatchObject([
    { id: "windy", match: { before: "A ", match: "stiff", after: " breeze" }, last: { text: "I hear: Sun." } },
  ]);
  expect(await search("gale")).toEqual({ code: 0, out: "", err: 'note: No chat holds "gale".\n' });
  await expect(search(" ")).rejects.toThrow("needs some text");
  damage("bad");
  expect(await search("gale")).toMatchObject({ code: 1, err: expect.stringMatching(/error: .*bad.*damaged/) });
});
