import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { strictServer } from "conversable/testing";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launch, nodeCommand, root } from "../../core/test/process.ts";
import { blocksOf, pages, textOf } from "./snippets.ts";

// A user's project, with the build installed and a folder for each page.
const project = mkdtempSync(join(tmpdir(), "conversable-"));
const folderOf = (page) => join(project, page.replace(/\.md$/, ""));
afterAll(() => rmSync(project, { recursive: true }));

/** The tutorial's last part, and the files that it tells the reader to keep or copy from other pages. */
const WEB = "docs/tutorial/web.md";
const BORROWED = ["tools.ts", "agents.ts", "page.tsx"];
const BORROWED_FROM = ["docs/tutorial/support-desk.md", "docs/guides/frontends.md"];

/** Runs Node in a page's folder, with `server` as its model. Under TEST, srvx would not print its address. */
function nodeIn(page, server, ...args) {
  const env = {
    OPENAI_BASE_URL: server.baseURL,
    OPENAI_MODEL: "docs",
    NO_COLOR: "1",
    FORCE_COLOR: undefined,
    PORT: "0",
    TEST: undefined,
  };
  const node = [process.execPath, "--import", join(root, "scripts/loopback-only.mjs"), ...args];
  return launch(["sh", "-c", 'cd "$0" && exec "$@"', folderOf(page), ...node], env);
}

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** What a doc comment's example may use without making it. */
const GIVEN = `
  import type * as api from "conversable";
  declare const agent: api.ConversableAgent, assistant: api.ConversableAgent, user: api.ConversableAgent;
  declare const support: api.ConversableAgent, writer: api.ConversableAgent, critic: api.ConversableAgent;
  declare const lawyer: api.ConversableAgent, researcher: api.ConversableAgent, sender: api.ConversableAgent;
  declare const clock: api.Tool, multiply: api.Tool, model: api.Model, store: api.Store, question: api.Question;
  import { Type } from "conversable";
  import { anthropic } from "@ai-sdk/anthropic";`;

/** An example from a doc comment, with every export in scope. */
function whole(example) {
  const imports = pages.flatMap((page) => {
    const [, entry, rest] = /^# `(conversable\S*)`\n(.*?)^## /ms.exec(textOf(page)) ?? [];
    const names = Array.from(rest?.matchAll(/\[`(\w+)`\]/g) ?? [], ([, name]) => name);
    const used = names.filter((name) => new RegExp(`\\b${name}\\b`).test(example));
    return used.length > 0 ? `import { ${used} } from "${entry}";` : [];
  });
  return `${imports.join("\n")}${GIVEN}\n{\n${example}}`;
}

let compiled = {};
beforeAll(() => {
  const compilerOptions = {
    module: "nodenext",
    target: "es2023",
    strict: true,
    skipLibCheck: true,
    types: ["node"],
    rewriteRelativeImportExtensions: true,
    jsx: "react-jsx",
    paths: { "@/agent": ["./docs/guides/frontends/agent.ts"], "@/auth": ["./docs/guides/frontends/auth.ts"] },
  };
  write(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  write(join(project, "package.json"), '{ "type": "module" }');
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/conversable"));
  for (const name of readdirSync(join(root, "node_modules")))
    symlinkSync(join(root, "node_modules", name), join(project, "node_modules", name));
  for (const page of BORROWED_FROM)
    for (const { code, file } of blocksOf(page)) if (BORROWED.includes(file)) write(join(folderOf(WEB), file), code);
  for (const page of pages) {
    for (const [at, { code, file, compiles, isExample }] of blocksOf(page).entries()) {
      if (file || compiles) write(join(folderOf(page), file ?? `block-${at}.ts`), isExample ? whole(code) : code);
    }
  }
  compiled = spawnSync(process.execPath, [join(root, "node_modules/typescript/bin/tsc"), "-p", project], {
    encoding: "utf8",
  });
});

test("every block compiles", () => {
  expect([compiled.stdout, compiled.status]).toEqual(["", 0]);
});

const isTest = ({ file }) => file?.endsWith(".test.ts");

test.each(pages.filter((page) => blocksOf(page).some((block) => block.runs || isTest(block))))(
  "the programs of %s run, and print what they say",
  async (page) => {
    const server = await strictServer(() => "Done. TERMINATE");
    onTestFinished(() => server.close());
    const programs = [...blocksOf(page).entries()].filter(([, { runs }]) => runs);
    const files = programs.map(([at]) => join(folderOf(page), `block-${at}.js`));
    const runner = `const [folder, ...files] = process.argv.splice(1); process.chdir(folder); for (const file of files) { await import(file); console.log("<end>"); }`;
    const { child, ended } = launch(nodeCommand(runner, folderOf(page), ...files), {
      OPENAI_BASE_URL: server.baseURL,
      OPENAI_MODEL: "docs",
      NO_COLOR: "1",
      FORCE_COLOR: undefined,
    });
    child.stdin.end();
    const { code, output } = await ended;
    expect(code, output).toBe(0);
    server.assertDone();
    const outputs = output.split("<end>");
    for (const [index, [, block]] of programs.entries()) {
      for (const [, promised] of block.code.matchAll(/\/\/ => (.*)/g))
        expect(outputs[index]).toContain(`${promised}\n`);
    }
    for (const { file } of blocksOf(page).filter(isTest)) {
      const tested = await nodeIn(page, server, join(root, "node_modules/vitest/vitest.mjs"), "run", file).ended;
      expect(tested.code, tested.output).toBe(0);
    }
  },
);

test("the tutorial's support desk holds the conversation that it shows, with a new process for each line", async () => {
  const page = "docs/tutorial/support-desk.md";
  const session = blocksOf(page).find(({ language }) => language === "text").code;
  const call = (name, args) => ({ toolCalls: [{ name, args }] });
  const server = await strictServer([
    ...[call("add", { item: "tea" }), "Tea is in your cart."],
    ...[call("transfer_to_Billing"), call("refund", { euros: 80 }), "I have refunded 30 euros."],
    "You are welcome.",
  ]);
  onTestFinished(() => server.close());

  let printed = "";
  for (const [, line] of session.matchAll(/^> (.*)/gm)) {
    const runner = "process.chdir(process.argv[1]); await import(process.argv[1] + '/desk.js');";
    const env = { OPENAI_BASE_URL: server.baseURL, OPENAI_MODEL: "docs" };
    const { child, ended } = launch(nodeCommand(runner, folderOf(page)), env);
    child.stdin.end(`${line}\n`);
    printed += `> ${line}\n${(await ended).output}`;
  }
  expect(printed).toBe(session);
  expect(JSON.stringify(server.requests.at(-1).messages)).toContain("Refunded 30 euros.");
  server.assertDone();
});

test("the tutorial's desk is served, answered by staff after a crash, and evaluated", async () => {
  const call = (name, args) => ({ toolCalls: [{ name, args }] });
  const shopping = [call("add", { item: "tea" }), "Added."];
  const refunding = (euros) => [call("transfer_to_Billing"), call("refund", { euros }), "Refunded."];
  const model = await strictServer([
    ...[...shopping, ...refunding(80)],
    ...[...shopping, ...refunding(80)],
    ...[...shopping, ...refunding(10)],
    ...shopping,
  ]);
  onTestFinished(() => model.close());
  const node = (...args) => nodeIn(WEB, model, ...args);
  const command = (...args) => node(join(root, "dist/cli/src/main.js"), ...args);
  const apiOf = async (server) => `${(await server.printed(/http:\/\/127\.0\.0\.1:\d+(?=\D)/))[0]}/api/chat`;
  async function say(api, text) {
    const body = JSON.stringify({ id: "t", message: { id: text, role: "user", parts: [{ type: "text", text }] } });
    return (await fetch(api, { method: "POST", headers: { "content-type": "application/json" }, body })).text();
  }
  const lastResult = () => model.requests.at(-1).messages.at(-1).content;

  const first = node("server.js");
  await say(await apiOf(first), "Tea.");
  expect(lastResult()).toBe("The cart now has: tea.");
  expect(await say(await apiOf(first), "Refund.")).toContain("This is waiting for a person's decision");
  await first.printed(/A refund for ada waits/);
  first.child.kill("SIGKILL");
  await first.ended;

  const waiting = await fetch(`${await apiOf(node("server.js"))}/t/stream`);
  const [questionId, args] = (await node("staff.js").ended).output.trim().split(" ");
  expect(args).toBe('{"euros":80}');
  await node("staff.js", questionId, "yes").ended;
  expect(await waiting.text()).toContain("Refunded.");
  expect(lastResult()).toBe("Refunded 80 euros.");

  expect((await command("eval", "agent.ts").ended).code).toBe(0);
  const stricter = await command("eval", "agent.ts").ended;
  expect(stricter).toEqual({ code: 1, output: expect.stringContaining('no longer runs refund {"euros":80}') });

  await say(await apiOf(command("serve", "agent.ts", "--port", "0")), "Tea.");
  expect(lastResult()).toBe("The cart now has: tea.");
  model.assertDone();
});

test("the README's example prints the transcript under it", async () => {
  const server = await strictServer([
    { toolCalls: [{ name: "multiply", args: { a: 44298, b: 5 } }] },
    "It is 221490. TERMINATE",
  ]);
  onTestFinished(() => server.close());
  const env = { OPENAI_BASE_URL: server.baseURL, OPENAI_MODEL: "docs", NO_COLOR: "1", FORCE_COLOR: undefined };
  const { ended } = launch(
    nodeCommand("await import(process.argv[1]);", join(folderOf("README.md"), "block-0.js")),
    env,
  );
  expect((await ended).output).toContain(blocksOf("README.md")[1].code);
});
