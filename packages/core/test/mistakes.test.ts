import { createAnthropic } from "@ai-sdk/anthropic";
import { scriptedModel } from "conversable/testing";
import { expect, test, vi } from "vitest";
import { add, agent, call, script, silent } from "./support.ts";

test("a raw AI SDK model is refused with the name of its adapter", () => {
  const model = createAnthropic({ apiKey: "none", baseURL: "http://127.0.0.1:9" })("claude");
  expect(() => agent("bot", { model })).toThrow(/fromAiSdk\(\).* from "conversable\/ai-sdk"/);
});

test("a pair that keeps saying TERMINATE stops, and is told what is missing", async () => {
  const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const model = scriptedModel(() => "All done. TERMINATE");
  const start = (options) =>
    agent("user", { model }).initiateChat(agent("bot", { model }), { message: "Go.", silent, ...options });
  expect(await start()).toMatchObject({ stopReason: "stalled", usage: { requests: 5 } });
  expect(warned.mock.calls).toEqual([
    [expect.stringContaining('Give user isTerminationMsg: mentions("TERMINATE")'), expect.anything()],
  ]);
  expect((await start({ maxTurns: 9 })).stopReason).toBe("maxTurns");
  warned.mockRestore();
});

test("an inner chat that is cut short names its limit", async () => {
  const recipient = agent("clerk", { model: script(call("add", { a: 1, b: 2 })) });
  recipient.registerForLlm(add);
  recipient.registerForExecution(add);
  const owner = agent("owner").registerNestedChats([{ recipient, maxTurns: 1 }], { trigger: () => true });
  await expect(owner.run("Add.")).rejects.toThrow('"maxTurns" of its inner chat');
});
