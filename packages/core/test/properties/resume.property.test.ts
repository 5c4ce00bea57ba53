import { listSteps, memoryStore } from "conversable";
import fc from "fast-check";
import { expect, test } from "vitest";
import { dyingAfter } from "./dying-store.ts";
import { runs } from "./runs.ts";
import { newSeen, start, worlds } from "./world.ts";

const chatId = "chat";

test("a chat stopped after any append resumes to the same result, but for tools in flight, and runs nothing twice", async () => {
  const reached = { stops: 0, unknown: 0 };
  const property = fc.asyncProperty(worlds(["roundRobin", "auto"]), async (world) => {
    const [whole, wholeSeen] = [memoryStore(), newSeen()];
    const expected = await start(world, wholeSeen, { store: whole, chatId });
    const { length } = await whole.read(chatId);
    fc.pre(length <= 60);
    expect(await start(world, newSeen(), { chatId })).toEqual(expected);
    for (const replay of [undefined, "all"]) {
      const untouched = newSeen();
      expect([await start(world, untouched, { store: whole, chatId, replay }), untouched]).toEqual([
        expected,
        newSeen(),
      ]);
    }

    for (let count = 0; count < length; count++) {
      const [store, before, after] = [memoryStore(), newSeen(), newSeen()];
      await expect(start(world, before, { store: dyingAfter(count, store), chatId })).rejects.toThrow("Dead.");
      const entries = await store.read(chatId);
      const finished = entries.filter(({ type }) => type === "step");
      const inFlight = entries.filter(
        ({ type, id, input }) =>
          type === "started" && !/^(read|transfer)/.test(input.name) && !finished.some((step) => step.id === id),
      );

      const resumed = await start(world, after, { store, chatId });
      const keys = [...before.runs, ...after.runs]
        .filter(({ idempotent }) => !idempotent)
        .map(({ idempotencyKey }) => idempotencyKey);
      const steps = await listSteps(chatId, { store });
      // A person may approve a repeat of a call that was cut off, and it then has the first one's key.
      const repeats = steps.filter(
        ({ outcome }, at) => outcome?.repeatsUnknownOutcome && steps[at + 1].outcome.approve,
      );
      expect(keys.length - new Set(keys).size).toBeLessThanOrEqual(repeats.length);
      const unknown = steps.filter(({ kind, outcome }) => kind === "tool" && outcome.outcomeUnknown);
      expect(unknown.map(({ id }) => id).sort()).toEqual(inFlight.map(({ id }) => id).sort());
      reached.stops++;
      reached.unknown += unknown.length;
      if (unknown.length > 0) continue;
      expect(resumed).toEqual(expected);
      expect(finished.filter(({ kind }) => kind === "model").length + after.requests.length).toBe(
        wholeSeen.requests.length,
      );
    }
  });
  await fc.assert(property, { seed: 1, numRuns: runs(60) });
  expect(reached.stops).toBeGreaterThan(runs(800));
  expect(reached.unknown).toBeGreaterThan(runs(30));
});
