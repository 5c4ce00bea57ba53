import { expect, test } from "vitest";
import { add, pair } from "./support.ts";

test("a chat of 50,000 messages builds each request message once", async () => {
  const firsts = new Set();
  const lists = new Set();
  const generate = async ({ messages }) => {
    firsts.add(messages[0]);
    lists.add(messages);
    return { content: null, toolCalls: [{ id: "c", name: "add", args: { a: 1, b: messages.length } }] };
  };
  const endless = { maxConsecutiveAutoReply: Infinity };
  const { messages } = await pair({ id: "counter", generate }, [add], { bot: endless, user: endless }).start({
    maxTurns: 25_000,
  });
  expect([messages.length, messages.at(-1).toolCalls[0].args.b, firsts.size, lists.size]).toEqual([
    50_000, 49_999, 1, 1,
  ]);
});
