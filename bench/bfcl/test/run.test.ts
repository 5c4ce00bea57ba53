import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { strictServer } from "conversable/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { readCases, sample } from "../cases.ts";
import { readOptions } from "../options.ts";
import { run } from "../run.ts";

const properties = { n: { type: "float" }, unit: { type: "string", default: "m" } };
const square = {
  name: "math.square",
  description: "Squares.",
  parameters: { type: "dict", properties, required: ["n"] },
};

/** Ten cases that ask for a square, and ten that no tool fits. */
function dataFolder() {
  const folder = mkdtempSync(join(tmpdir(), "bfcl-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "possible_answer"));
  const write = (name, line) => {
    writeFileSync(join(folder, name), Array.from({ length: 10 }, (_, n) => JSON.stringify(line(n))).join("\n"));
  };
  const asking = (id, content) => ({ id, question: [[{ role: "user", content }]], function: [square] });
  write("BFCL_v4_simple.json", (n) => asking(`simple_${n}`, `Square ${n}`));
  write("BFCL_v4_irrelevance.json", (n) => asking(`irrelevance_${n}`, `Sing ${n}`));
  write("possible_answer/BFCL_v4_simple.json", (n) => ({
    id: `simple_${n}`,
    ground_truth: [{ "math.square": { n: [n] } }],
  }));
  return folder;
}

/** `argsOf` gives the call for a square of n, and is told whether the model has had feedback. */
async function setUp(argsOf = (n) => ({ n })) {
  const folder = dataFolder();
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const server = await strictServer(({ messages, tools }) => {
    const [verb, n] = messages.find(({ role }) => role === "user").content.split(" ");
    if (verb === "Sing") return "La.";
    const args = argsOf(Number(n), messages.at(-1).content.includes('"n" is required'));
    if (args instanceof Error) return args;
    if (tools) return { toolCalls: [{ name: "math_square", args }] };
    return `<tool_call>${JSON.stringify({ name: "math_square", arguments: args })}</tool_call>`;
  });
  onTestFinished(() => {
    stderr.mockRestore();
    return server.close();
  });
  const fixed = [folder, "--base-url", server.baseURL, "--model", "m", "--out", join(folder, "out")];
  const bench = async (args) => {
    const report = await run(readOptions([...fixed, "--categories", "simple,irrelevance", ...args.split(" ")]));
    return report.replace(/ +/g, " ");
  };
  return { folder, server, stderr, bench };
}

test("the first attempt is scored as written, and the second after validation and its feedback", async () => {
  const firstTries = [{ m: 0 }, { m: 1 }, { n: "2" }, { n: 99 }];
  const { bench, server, stderr } = await setUp((n, isCorrected) => (!isCorrected && firstTries[n]) || { n });
  const report = await bench("--size 20 --concurrency 3 --failures");
  for (const path of ["plain", "native", "text"])
    expect(report).toContain(`| ${path} | 80.0 (58.4 to 91.9) | 10/10 | 6/10 |`);
  for (const path of ["native", "text"]) {
    expect(report).toContain(`| ${path}, after feedback | 95.0 (76.4 to 99.1) | 10/10 | 9/10 |`);
    expect(report).toContain(`| ${path}, after feedback | +15.0 (-3.2 to +30.5) | 3 | 0 | -75.0% |`);
    expect(report).toContain(`${path}, after feedback, simple_3: math_square: n is 99, not one of [3]`);
  }
  expect(server.requests).toHaveLength(3 * 20 + 2 * 2);
  expect(server.requests[0].tools[0].function.parameters).toMatchObject({ properties: { n: { type: "number" } } });
  expect(stderr).toHaveBeenLastCalledWith(`text   [${"#".repeat(30)}] 20/20\n`);
  server.assertDone();
});

test("a server's failure is not scored, and the run goes on from there, even past half a line", async () => {
  let left = 3;
  const { bench, server, folder } = await setUp((n) => (left-- === 0 ? new Error("Out of memory") : { n }));
  await expect(bench("--size 20 --paths plain")).rejects.toThrow(/plain path failed on simple_\d.*Out of memory/);
  appendFileSync(join(folder, "out/plain.jsonl"), '{"key":"simp');
  const report = await bench("--size 20 --paths plain");
  expect(report).toContain("| plain | 100.0");
  expect(await bench("--size 20 --paths plain")).toBe(report);
  expect(server.requests).toHaveLength(21);
});

test("results of other settings are refused before any request", async () => {
  const { bench, server } = await setUp();
  await bench("--size 2 --paths text");
  await expect(bench("--size 4 --max-tokens 9")).rejects.toThrow("maxTokens was 384, and is now 9. Delete it");
  await expect(bench("--size 4 --model other")).rejects.toThrow(/model was m at .*, and is now other at/);
  expect(server.requests).toHaveLength(2);
});

test("a sample is even, follows its seed, and shares nothing with the one that it skips", () => {
  const cases = readCases(dataFolder(), ["simple", "irrelevance"]);
  const ids = (size, seed, skip) => sample(cases, { size, seed, skip }).map(({ id }) => id);
  expect(ids(8, 1, 0).filter((id) => id.startsWith("simple"))).toHaveLength(4);
  expect([...ids(8, 1, 0), ...ids(12, 1, 8)]).toEqual(ids(20, 1, 0));
  expect(new Set(ids(20, 1, 0)).size).toBe(20);
  expect(ids(8, 2, 0)).not.toEqual(ids(8, 1, 0));
});

test("bad input is named", async () => {
  const { bench } = await setUp();
  await expect(bench("--size 21")).rejects.toThrow("has 20 such cases, too few");
  await expect(bench("--categories parallel")).rejects.toThrow(/Cannot read .*BFCL_v4_parallel\.json/);
  expect(() => readOptions(["data"])).toThrow("Name a model");
  expect(() => readOptions(["data", "--file", "a.gguf", "--paths", "plain"])).toThrow("The plain path needs a server");
});
