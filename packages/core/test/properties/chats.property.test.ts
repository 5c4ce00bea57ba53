import fc from "fast-check";
import { expect, test } from "vitest";
import { agent, script } from "../support.ts";
import { runs } from "./runs.ts";
import { newSeen, start, worlds } from "./world.ts";

function faultOf({ messages }) {
  const open = new Set();
  for (const { role, name, toolCallId, toolCalls } of messages) {
    if (!/^[\w-]{1,64}$/.test(name ?? "none")) return `illegal name ${name}`;
    if (role === "tool" ? !open.delete(toolCallId) : open.size > 0) return `a ${role} message out of place`;
    if (toolCalls?.length === 0 || toolCalls?.some((call) => !/^[\w-]{1,64}$/.test(call.name))) return "bad calls";
    for (const { id } of toolCalls ?? []) open.add(id);
  }
  return messages.length === 0 || open.size > 0 ? "no message, or an unanswered call" : undefined;
}

test("in any chat, every request is valid, the chat ends, and no monologue leaks", async () => {
  const endings = new Set();
  let secretsSeen = 0;
  const property = fc.asyncProperty(
    worlds(["roundRobin", "auto", "random"]),
    fc.option(fc.nat(8), { freq: 2 }),
    fc.option(fc.nat(20), { freq: 2 }),
    async (world, abortAt, requests) => {
      const seen = newSeen();
      const chat = start(world, seen, { budget: { requests: requests ?? undefined } });
      seen.onWork = () => seen.requests.length + seen.runs.length === abortAt && chat.abort();
      const results = [
        await chat.catch((error) => (error.name === "AbortError" ? error : Promise.reject(error))),
      ].flat();

      for (const request of seen.requests) {
        expect(faultOf(request)).toBeUndefined();
        const owners = JSON.stringify(request.messages).match(/(?<=SECRET)\d/g) ?? [];
        expect(owners.filter((owner) => request.name !== `agent ${owner}`)).toEqual([]);
        secretsSeen += owners.length;
      }
      expect(seen.requests.length).toBeLessThanOrEqual(requests ?? Infinity);
      for (const { messages, summary, stopReason } of results) {
        expect(JSON.stringify([messages, summary])).not.toContain("SECRET");
        endings.add(stopReason ?? "aborted");
        const later = script("Fine.");
        await agent("later", { model: later }).run("Go on.", { history: messages });
        expect(faultOf(later.requests[0])).toBeUndefined();
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: runs(400) });
  // The worlds must reach what the property is about.
  expect([...endings].sort()).toEqual([
    "aborted",
    "budget",
    "humanExit",
    "maxAutoReplies",
    "maxTurns",
    "stalled",
    "terminated",
  ]);
  expect(secretsSeen).toBeGreaterThan(runs(50));
});
