// A worker that drains may leave a chat before any step. No public call can pick the step, so this is the host itself.
import { listSteps, memoryStore } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { withHost } from "#core";
import { everyKindOfStep } from "./every-step.ts";

async function play(stepsAStretch) {
  const store = memoryStore();
  const model = scriptedModel(({ messages, tools }) =>
    tools.length > 0 && messages.at(-1).role !== "tool" ? { toolCalls: [{ name: "orders" }] } : "```js\n7\n```",
  );
  let answers = {};
  for (let stretches = 1; ; stretches++) {
    let left = stepsAStretch;
    const host = { writer: await store.open("a"), isMine: () => true, isLeaving: () => left-- <= 0 };
    const options = { store, chatId: "a", silent: true, answers };
    const result = await withHost(host, () => everyKindOfStep(model).start(options).result);
    answers = { ...answers, ...Object.fromEntries(result.pending.map(({ id }) => [id, "exit"])) };
    if (!host.rest.isOver) continue;
    const steps = (await listSteps("a", { store })).map(({ id, kind }) => `${id} ${kind}`);
    return { stretches, outcome: { result, steps, requests: model.requests.length } };
  }
}

test("a chat that is left before every step ends as one that never was", async () => {
  const [whole, broken] = [await play(Infinity), await play(1)];
  expect(broken.outcome).toEqual(whole.outcome);
  expect(broken.stretches).toBeGreaterThanOrEqual(whole.outcome.steps.length);
});
