// Served threads as staff find them, in the inspector, the command line's list and evals.
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileStore } from "conversable";
import { evaluate } from "conversable/evals";
import { chatIdOf } from "conversable/server";
import { expect, onTestFinished, test } from "vitest";
import { openReader } from "../../cli/src/store.ts";
import { startInspector } from "../../inspector/src/index.ts";
import { serve, textsOf, until } from "./support.ts";

async function serveFolder() {
  const folder = mkdtempSync(join(tmpdir(), "conversable-staff-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const served = await serve({ store: fileStore(folder) });
  const chatId = () => chatIdOf(served.agent, { store: served.store, userId: "ada", threadId: "t" });
  return { ...served, folder, chatId, page: await served.connect("ui"), reader: await openReader(folder) };
}

async function serveRegenerated() {
  const served = await serveFolder();
  await served.page.send("look");
  const first = await served.chatId();
  await served.page.client.regenerate();
  return { ...served, first, fork: await served.chatId() };
}

test("staff give two approvals of a sub-agent in the inspector, and the open page goes on", async () => {
  const { page, reader, questions, refunds } = await serveFolder();
  const inspector = await startInspector(reader, 0);
  onTestFinished(() => inspector.close());
  await page.send("hi");
  await page.send("hello");
  await page.client.regenerate();
  await page.send("delegate");
  const resuming = page.resume();
  for (const at of [0, 1]) {
    const { chatId, question } = await until(() => questions[at] ?? Promise.reject(new Error("Not asked yet")));
    const body = JSON.stringify({ chat: chatId, question: question.id, answer: { approve: true } });
    const response = await fetch(inspector.url.replace("/?", "/api/answer?"), { method: "POST", body });
    expect(await response.json()).toMatchObject({ isStored: true });
  }
  expect([(await resuming).text, refunds]).toEqual(["All done.", [10, 20]]);
});

test("the list of a thread's forks is no chat, and is deleted with the thread", async () => {
  const { reader, agent, store, request, first, fork } = await serveRegenerated();
  const chats = [first, fork].toSorted();
  expect(await store.list()).toHaveLength(3);
  expect((await reader.list()).map(({ id }) => id).toSorted()).toEqual(chats);
  expect((await evaluate(agent, { store })).chats.map(({ chatId }) => chatId).toSorted()).toEqual(chats);
  await request("/api/chat/t/messages", { method: "DELETE" });
  expect(await store.list()).toEqual([]);
});

test("a thread is still listed when staff delete the chat that it has left behind", async () => {
  const { store, request, history, first } = await serveRegenerated();
  await store.delete(first);
  expect(await (await request("/api/chat/threads")).json()).toMatchObject([{ id: "t", title: "look" }]);
  expect(textsOf(await history())).toEqual(["look", "All done."]);
});

test("a damaged thread hides no other, and its user can delete it", async () => {
  const { store, connect, request, folder, fork } = await serveRegenerated();
  await (await connect("ui", { threadId: "u" })).send("hi");
  appendFileSync(join(folder, `${fork}.jsonl`), "not JSON\n{}\n");
  expect(await (await request("/api/chat/threads")).json()).toMatchObject([{ id: "u" }]);
  expect((await request("/api/chat/t/messages", { method: "DELETE" })).status).toBe(204);
  expect(await store.list()).toEqual([expect.stringMatching(/-u$/)]);
});
