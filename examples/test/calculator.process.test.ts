import { expect, test } from "vitest";
import { scratchFolder } from "../../packages/core/test/process.ts";
import { call, finish, runExample, startExample } from "./run-example.ts";

test("asks the configured endpoint the question that is given", async () => {
  const replies = [call("calculator", { a: 317, b: 41, operator: "*" }), "It is 12997."];
  const { output, requests } = await runExample("calculator/main.ts", replies, { args: ["What is 317 times 41?"] });
  expect(requests[0].messages.at(-1).content).toBe("What is 317 times 41?");
  expect(output).toMatch(/result \[call_1\] 12997.*Chat ended: terminated/s);
});

test("with no model to be had, it says why and what to set, and fails", async () => {
  const env = { HF_HUB_OFFLINE: "1", XDG_CACHE_HOME: scratchFolder() };
  expect(await finish(startExample("calculator/main.ts", { env }))).toEqual({
    code: 1,
    output: expect.stringMatching(
      /^No model can be had\. .*HF_HUB_OFFLINE is set.*\nTo use a server .*OPENAI_MODEL.*\n$/,
    ),
  });
});
