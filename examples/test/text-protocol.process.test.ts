import { expect, test } from "vitest";
import { runExample } from "./run-example.ts";

test("a call written as text runs, and its result goes back as text", async () => {
  const written = '<tool_call>{"name": "multiply", "arguments": {"a": 44298, "b": 5}}</tool_call>';
  const { output, requests } = await runExample("text-protocol.ts", [written, "That is the product."]);
  expect(requests[0].tools).toBeUndefined();
  expect(requests[1].messages.at(-1)).toMatchObject({ role: "user", content: expect.stringContaining("221490") });
  expect(output).toContain("That is the product.");
  expect(output).not.toContain("<tool_call>");
});
