import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { launch, nodeCommand, root, scratchFolder } from "../../core/test/process.ts";

const LOAD = `
  const { loadAgent } = await import("./dist/cli/src/load-agent.js");
  for (const file of process.argv.slice(1)) console.log(await loadAgent(file).then(({ agent }) => agent.name, (error) => JSON.stringify(error.message)));`;

/** Writes a user's project, and gives a line for each of `names`: its agent's name, or the error. */
async function load(files, names = Object.keys(files)) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/conversable"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const { output } = await launch(nodeCommand(LOAD, ...names.map((name) => join(folder, name)))).ended;
  return output.replaceAll(`${folder}/`, "").trim().split("\n");
}

const IMPORT = 'import { ConversableAgent, GroupChat } from "conversable";\n';
const AGENT = 'new ConversableAgent({ name: "Ada" })';

test("an agent loads however its file is written", async () => {
  const files = {
    "enum.ts": `${IMPORT}enum Name { Ada = "Ada" }\nexport default new ConversableAgent({ name: Name.Ada });`,
    "windows.ts": `\ufeff${IMPORT}export default ${AGENT};\n`.replaceAll("\n", "\r\n"),
    "with space #1/awaits.mts": `${IMPORT}await null;\nnew URL(import.meta.url);\nexport default ${AGENT};`,
    "bare.ts": 'export { default } from "./enum";',
    "as-compiled.ts": 'export { default } from "./enum.js";',
    "aliased.ts": 'export { default } from "@/enum";',
    "promise.mjs": `${IMPORT}export default Promise.resolve(${AGENT});`,
    "plain.js": `${IMPORT}export default ${AGENT};`,
    "common.cjs": `const { ConversableAgent } = require("conversable");\nmodule.exports = ${AGENT};`,
  };
  const tsconfig = '{ "compilerOptions": { "paths": { "@/*": ["./*"], "conversable": ["./other-copy.ts"] } } }';
  const names = Object.keys(files);
  expect(await load({ ...files, "tsconfig.json": tsconfig, "other-copy.ts": "" }, names)).toEqual(
    names.map(() => "Ada"),
  );
});

test("a file that gives no agent is told why", async () => {
  const cases = {
    "empty.ts": ["", "empty.ts has no default export. Add: export default new ConversableAgent"],
    "named.ts": [`${IMPORT}export const support = ${AGENT};`, "no default export. Add: export default support"],
    "maker.ts": [`${IMPORT}export default () => ${AGENT};`, "is a function, not an agent"],
    "options.ts": ['export default { name: "Ada" };', "is not an agent. Write: export default new"],
    "nothing.ts": ["export default undefined;", "is not an agent"],
    "group.ts": [
      `${IMPORT}export default new GroupChat({ agents: [${AGENT}] });`,
      "is a GroupChat. Export its manager",
    ],
    "copy.ts": ["export default { initiateChat() {} };", "another copy of conversable"],
    "throws.ts": [
      'type A = 1;\n\nthrow new Error("No key.");',
      "throws.ts could not be loaded: No key. (at throws.ts:3)",
    ],
    "broken.ts": ["\nexport default {;", "broken.ts:2"],
    "needs.ts": ['import "not-installed";', "could not be loaded: Cannot find module 'not-installed'"],
    "notes.md": ["# Notes", "notes.md is not a .ts or .js file"],
  };
  const files = Object.fromEntries(Object.entries(cases).map(([name, [text]]) => [name, text]));
  expect(await load(files, [...Object.keys(files), "missing.ts"])).toEqual([
    ...Object.values(cases).map(([, words]) => expect.stringContaining(words)),
    '"There is no file missing.ts."',
  ]);
});
