import { createHash } from "node:crypto";
import { fileStore, memoryStore, withArtifact } from "conversable";
import { expect, test } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";
import { agent, call, pair, plainTool, resultsOf, script } from "../../core/test/support.ts";

test("a large table is stored under the same hash as ever, and comes back whole", async () => {
  const rows = Array.from({ length: 5001 }, (_, id) => ({
    id,
    name: `é😀"${id}`,
    at: id % 1000 ? null : new Date(id),
  }));
  const artifact = { table: { rows, empty: {}, none: undefined } };
  const load = plainTool("load", () => withArtifact("Loaded.", artifact));
  const analyst = agent("analyst", { model: script(call("load"), "Done."), tools: [load] });
  const options = { store: fileStore(scratchFolder()), chatId: "c" };
  await analyst.run("Go.", options);
  expect((await analyst.run("Go.", options)).artifacts).toStrictEqual([artifact]);
  for (const { hash, value } of (await options.store.read("c")).filter(({ type }) => type === "value"))
    expect(hash).toBe(createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32));
});

test("an artifact over the limit becomes an error result that names the limit", async () => {
  const load = plainTool("load", () => withArtifact("Loaded.", new Array(129).fill("x".repeat(2 ** 20))));
  const result = await pair(script(call("load"), "DONE"), [load]).start({ store: memoryStore() });
  expect(resultsOf(result)).toMatchObject([{ isError: true, content: expect.stringMatching(/it ran.*over 128 MB/) }]);
});
