import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { strictServer } from "conversable/testing";
import { expect, onTestFinished, test } from "vitest";
import { launch } from "../../core/test/process.ts";
import { call, newStore } from "../../inspector/test/chats.ts";
import { COMMAND, chat } from "./start-chat.ts";

test("a documented function runs only when the person says yes, and its file's timer holds nothing open", async () => {
  const file = join(newStore().folder, "tools.ts");
  writeFileSync(file, "/** Double it. */\nexport const double = (n: number) => n * 2;\nsetInterval(() => {}, 1000);");
  const replies = [call("double", { n: 21 }), "It is 42.", call("double", { n: 4 }), "As you wish."];
  const { server, child, ended } = await chat(replies, "--tools", file, "--ask");
  child.stdin.end("Twice 21?\r\ny\r\n\r\nTwice 4?\r\nNot now\r\n");
  expect(await ended).toEqual({
    code: 0,
    output: expect.stringMatching(/result \S+ 42.*Their reason: Not now.*As you wish.*humanExit/s),
  });
  expect(server.requests[2].messages.map(({ content }) => content)).toEqual([
    "Twice 21?",
    null,
    "42",
    "It is 42.",
    "Twice 4?",
  ]);
});

test("OPENAI_API_BASE alone names a server, and not the embedded model", async () => {
  const server = await strictServer(["Hello."]);
  onTestFinished(() => server.close());
  const command = [...COMMAND, "chat", "Hi.", "--model", "m"];
  expect(await launch(command, { OPENAI_API_BASE: server.baseURL }).ended).toMatchObject({ code: 0 });
  server.assertDone();
});
