import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Worker } from "@temporalio/worker";
import { expect, test } from "vitest";
import { script } from "../../core/test/support.ts";
import { refund, shop } from "./in-flight.ts";
import { useServers } from "./support.ts";

const servers = useServers();
const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");

test("a journal that the first release left waiting for a remote tool goes on", async () => {
  const { store, serve, cluster } = await servers.fresh();
  const writer = await store.open("old");
  for (const line of fixture("cluster-1.jsonl").trim().split("\n"))
    await writer.append(JSON.parse(line), { sync: true });
  await writer.close();
  const model = script("Settled.");
  await serve(shop(model));
  await serve({ taskQueue: "billing", tools: [refund] });
  await cluster.resume("old");
  expect(await cluster.result("old")).toMatchObject({ summary: "Settled.", usage: { requests: 3 } });
  expect(model.requests[0].messages.at(-1).content).toBe("Refunded A17.");
});

test("the workflow replays a history of the first release: a retry, an answer and a remote call", async () => {
  const workflowsPath = fileURLToPath(new URL("../src/workflow.ts", import.meta.url));
  const history = JSON.parse(fixture("history-1.json"));
  await expect(Worker.runReplayHistory({ workflowsPath }, history, "conversable/old")).resolves.toBeUndefined();
});
