import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileStore } from "conversable";
import { expect, onTestFinished, test } from "vitest";
import { root, scratchFolder } from "../../core/test/process.ts";
import { pair, script } from "../../core/test/support.ts";
import { shop } from "../../evals/test/support.ts";

/** An agent like that of the stored chats, whose tool leaves a file if it ever runs. */
const agentFile = ({ order = "order", answer = '"Done."', exports = "export default bot;" } = {}) => `
  import { writeFileSync } from "node:fs";
  import { ConversableAgent, mentions, Type, tool } from "conversable";
  import { scriptedModel } from "conversable/testing";
  const parameters = Type.Object({ order: Type.Integer() });
  const refund = tool({ name: "refund", description: "Pay.", parameters, execute: () => writeFileSync("paid", "") });
  const model = scriptedModel(async ({ messages }) => {
    const order = Number(messages.at(-1).content);
    return Number.isNaN(order) ? ${answer} : { toolCalls: [{ name: "refund", args: { order: ${order} } }] };
  }, { price: [1, 2] });
  const bot = new ConversableAgent({ name: "bot", model, tools: [refund] });
  ${exports}`;

/** A user's project with a chat "c1" and a thread "c2". */
async function project() {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/conversable"));
  const store = fileStore(join(folder, "chats"));
  await shop().clerk().run("1", { store, chatId: "c1" });
  await shop().clerk().thread({ store, chatId: "c2" }).send("2");

  function start(...args) {
    const main = ["--import", join(root, "scripts/loopback-only.mjs"), join(root, "dist/cli/src/main.js")];
    const child = spawn(process.execPath, [...main, ...args], { cwd: folder });
    onTestFinished(() => void child.kill("SIGKILL"));
    const seen = { out: "", err: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (seen.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (seen.err += text));
    return Object.assign(
      once(child, "close").then(([code]) => ({ ...seen, code })),
      { child },
    );
  }
  const evaluate = (source, ...args) => {
    writeFileSync(join(folder, "agent.ts"), source);
    return start("eval", "agent.ts", ...args);
  };
  const files = () =>
    readdirSync(join(folder, "chats")).map((name) => readFileSync(join(folder, "chats", name), "utf8"));
  return { folder, store, start, evaluate, files };
}

test("a regression is shown and fails, with nothing run or changed, and its rerun can be opened", async () => {
  const { folder, start, evaluate, files } = await project();
  const before = files();
  const source = agentFile({ order: "order === 2 ? 7 : order", answer: '"Paid.\\x1b[2J"' });
  const { code, out, err } = await evaluate(source, "--save", "my reruns");
  expect(out).toContain(
    [
      "  Turn 1: 2",
      '    - call refund {"order":2}',
      '    + call refund {"order":7} (no record)',
      "    - answer Done.",
      "    + answer Paid.\\x1b[2J",
    ].join("\n"),
  );
  expect(out).toMatch(/c1 +changed +30 → 30 +0.04 → 0.04\nIn all +60 → 60 +0.08 → 0.08/);
  expect(out).toContain("npx conversable inspect --store 'my reruns'");
  expect(out).toContain("Failed: 1 changed, 1 regressed. Spent 60 tokens, cost 0.08.");
  expect([code, err.match(/\[\d\/2\]/g), files(), existsSync(join(folder, "paid"))]).toEqual([
    1,
    ["[1/2]", "[2/2]"],
    before,
    false,
  ]);
  const saved = JSON.parse((await start("list", "--store", "my reruns", "--json")).out);
  expect(saved.find(({ forkOf }) => forkOf?.chatId === "c2").id).toBe(/c2: regressed \(rerun (\S+)\)/.exec(out)[1]);
});

test("it passes, names what it skips, and takes a list of agents", async () => {
  const { folder, store, evaluate } = await project();
  await pair(script("Done."), [], { user: { isTerminationMsg: () => true } }).start({ store, chatId: "pair" });
  writeFileSync(join(folder, "chats/bad.jsonl"), "nonsense\nmore\n");
  const alone = await evaluate(agentFile());
  expect(alone.out).toMatch(/Skipped: It needs an agent named "user".*\n {2}pair\nSkipped: .*damaged.*\n {2}bad\n/);
  expect([alone.code, alone.out]).toEqual([0, expect.stringContaining("Passed: 2 same, 2 skipped.")]);

  const exports = 'export default [bot, new ConversableAgent({ name: "user", isTerminationMsg: () => true })];';
  expect((await evaluate(agentFile({ exports }), "pa")).out).toContain("Passed: 1 same.");
});

test("--json prints the report alone, by the file's checks, judge and context", async () => {
  const { evaluate } = await project();
  const exports = `export default bot;
    console.log("Loaded.");
    export const context = (id) => "for " + id;
    export const hooks = { beforeModel: (_, { context }) => console.log(context) };
    export const checks = { notOne: ({ message }) => message !== "1" };
    export const judge = scriptedModel(['{"reason":"Curt.","isWorse":true}']);`;
  const { code, out, err } = await evaluate(agentFile({ answer: '"Ok."', exports }), "--json");
  expect(JSON.parse(out).failures).toEqual(["c2: The judge finds it worse: Curt.", 'c1: It fails the check "notOne".']);
  expect([code, err]).toEqual([1, expect.stringMatching(/Loaded.*for c1/s)]);
});

test("a spent budget and Ctrl-C give the report so far", async () => {
  const { evaluate } = await project();
  const spent = await evaluate(agentFile(), "--budget-cost", "0.03", "--concurrency", "1");
  expect([spent.code, spent.out]).toEqual([1, expect.stringMatching(/Failed: 1 same, 1 skipped.*budget ran out/s)]);

  const running = evaluate(
    agentFile({ answer: '(console.error("Waiting."), new Promise((r) => setTimeout(r, 1e6)))' }),
  );
  await once(running.child.stderr, "data");
  running.child.kill("SIGINT");
  expect(await running).toMatchObject({ code: 130, out: expect.stringContaining("The eval was stopped. 2 of 2") });
});

test.each([
  ["export default [bot, 3];", [], 1, "Item 2 of the list that agent.ts exports is not an agent"],
  ["export default bot; export const checks = [];", [], 1, '"checks" must be an object of functions'],
  ["export default bot;", ["--store", "nowhere"], 1, "There is no folder"],
  ["export default bot;", ["--save", "agent.ts"], 1, "is not a folder. Give --save"],
  ["export default bot;", ["c3"], 1, 'The store has no chat "c3"'],
  ["export default bot;", ["--budget-cost", "$5"], 2, "with no currency"],
])("%s %j is refused before anything runs", async (exports, args, code, problem) => {
  const { evaluate } = await project();
  expect(await evaluate(agentFile({ exports }), ...args)).toEqual({
    code,
    out: "",
    err: expect.stringContaining(problem),
  });
});
