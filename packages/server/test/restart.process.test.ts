// Servers in processes of their own, over one folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { fileStore } from "conversable";
import { answerQuestion, chatIdOf } from "conversable/server";
import { expect, onTestFinished, test } from "vitest";
import { desk } from "./fixtures/desk.ts";
import { clientsOf, PROTOCOLS, textsOf, until } from "./support.ts";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

function site() {
  const folder = mkdtempSync(join(tmpdir(), "conversable-server-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, "refunds.txt"), "");

  async function start({ port = 0, env = {} } = {}) {
    const imports = ["--import", "tsx", "--import", pathOf("../../../scripts/loopback-only.mjs")];
    const child = spawn(process.execPath, [...imports, pathOf("fixtures/desk-server.ts"), folder, `${port}`], {
      env: { ...process.env, ...env, NODE_NO_WARNINGS: "1" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    const kill = async () => {
      child.kill("SIGKILL");
      await exited;
    };
    onTestFinished(kill);
    const [line] = await Promise.race([once(child.stdout, "data"), exited]);
    const url = new URL(String(line));
    const restart = () => kill().then(() => start({ port: url.port }));
    return { ...clientsOf(url.origin), kill, restart };
  }
  const refunds = () => readFileSync(join(folder, "refunds.txt"), "utf8").split("\n").filter(Boolean).map(Number);
  return { start, refunds, store: fileStore(join(folder, "chats")) };
}

test("every client keeps its thread, and gives two approvals in a sub-agent, across SIGKILLs", async () => {
  const { start, refunds } = site();
  let server = await start();
  const clients = await Promise.all(PROTOCOLS.map((protocol) => server.connect(protocol, { threadId: protocol })));
  const each = (work) => Promise.all(clients.map((client, at) => work(client, PROTOCOLS[at], at)));
  await each((client) => client.send("one"));
  await each(async (client) => expect((await client.send("look")).toolCalls).toMatchObject([{ result: "row-7731" }]));
  await each((client) => expect(client.send("fail")).rejects.toThrow("Something went wrong"));

  let replies = await each((client) => client.send("delegate"));
  for (const amount of [10, 20]) {
    server = await server.restart();
    replies = await each(async (client, protocol, at) => {
      // A call of 2025 is open while it asks, so it died with the server, and is made again.
      const { pendingApprovals } = protocol === "mcp2025" ? await client.send("delegate") : replies[at];
      expect(pendingApprovals).toMatchObject([{ name: "refund", args: { amount } }]);
      return client.approve(pendingApprovals[0].id, true);
    });
  }
  expect(replies.map(({ text }) => text)).toEqual(PROTOCOLS.map(() => "All done."));
  expect(refunds()).toEqual([10, 20].flatMap((amount) => PROTOCOLS.map(() => amount)));
  await each(async (client, protocol) => {
    expect((await client.send("two")).text).toBe("Heard: one, look, delegate, two");
    expect((await (await server.connect(protocol, { threadId: protocol, user: "bob" })).send("his")).text).toBe(
      "Heard: his",
    );
  });
});

test("a second server follows a turn, cannot stop it, and finishes it when the first is killed", async () => {
  const { start } = site();
  const [first, second] = await Promise.all([start({ env: { HANG: "1" } }), start()]);
  const page = await first.connect("ui");
  const cut = expect(page.send("hi")).rejects.toThrow();
  await until(() => expect(textsOf(page.client.messages)).toEqual(["hi", "Half "]));
  expect((await second.request("/api/chat/t/stop", { method: "POST" })).status).toBe(409);

  const reloaded = await second.connect("ui");
  reloaded.client.messages = await second.history();
  const resuming = reloaded.resume();
  await until(() => expect(reloaded.client.status).not.toBe("ready"));
  await first.kill();
  await Promise.all([cut, resuming]);
  expect(textsOf(reloaded.client.messages)).toEqual(["hi", "Heard: hi"]);
});

test.each(["stores the answer", "runs the turn"])("an open page goes on when another process %s", async (how) => {
  const { start, refunds, store } = site();
  const server = await start();
  const page = await server.connect("ui", { user: "bob" });
  await page.send("refund");
  await server.restart();
  const resuming = page.resume();
  await until(() => expect(page.client.status).not.toBe("ready"));

  const paid = [];
  const { agent } = desk((amount) => paid.push(amount));
  const chatId = await chatIdOf(agent, { store, userId: "bob", threadId: "t" });
  const thread = agent.thread({ store, chatId });
  const [[{ id }], answer] = [(await thread.read()).pending, { approve: true, args: { amount: 3 } }];
  if (how === "runs the turn") await thread.resume({ answers: { [id]: answer } });
  else await answerQuestion(chatId, { store, questionId: id, answer });
  expect(await resuming).toMatchObject({ text: "All done.", toolCalls: [{ args: { amount: 3 } }] });
  expect([...refunds(), ...paid]).toEqual([3]);
});
