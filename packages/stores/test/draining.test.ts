// A worker that drains may leave a chat before any step. No public call can pick the step, so this is the host itself.
import { listSteps, memoryStore } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, onTestFinished, test } from "vitest";
import { setHostFinder } from "#core";
import { everyKindOfStep } from "./every-step.ts";

async function runInAttempts(stepsPerAttempt) {
  onTestFinished(() => setHostFinder(undefined));
  const store = memoryStore();
  const model = scriptedModel(({ messages, tools }) =>
    tools.length > 0 && messages.at(-1).role !== "tool" ? { toolCalls: [{ name: "orders" }] } : "```js\n7\n```",
  );
  let answers = {};
  for (let attempts = 1; ; attempts++) {
    let left = stepsPerAttempt;
    const host = { writer: await store.open("a"), isDraining: () => left-- <= 0 };
    const options = { store, chatId: "a", silent: true, answers };
    setHostFinder(() => host);
    const result = await everyKindOfStep(model).start(options);
    answers = { ...answers, ...Object.fromEntries(result.pending.map(({ id }) => [id, "exit"])) };
    if (!host.status.isOver) continue;
    const steps = (await listSteps("a", { store })).map(({ id, kind }) => `${id} ${kind}`);
    return { attempts, outcome: { result, steps, requests: model.requests.length } };
  }
}

test("a chat that is left before every step ends as one that never was", async () => {
  const [whole, broken] = [await runInAttempts(Infinity), await runInAttempts(1)];
  expect(broken.outcome).toEqual(whole.outcome);
  expect(broken.attempts).toBeGreaterThanOrEqual(whole.outcome.steps.length);
});
