import { expect, test } from "vitest";
import { scratchFolder } from "./project.ts";

const { install, project } = scratchFolder();

const { withoutCompiler } = install();

const SHOW = `const show = async (file = "tools.ts", args = {}) => {
  const { f } = await toolsFromModule(file);
  const { content, artifact } = await f.invoke({ type: "tool_call", id: "1", name: "f", args });
  console.log([String(f).replace(/.*Arguments: /, ""), content, artifact].filter(Boolean).join(" => "));
};`;
const main = (body: string) => `import { toolsFromModule } from "conversable/signatures";\n${SHOW}\n${body}`;
const outcome = ({ stdout, stderr }) => (stdout + stderr).trim().split("\n");

test("an ES module project loads with no loader, whatever it imports", () => {
  const { node } = project({
    "package.json": '{ "type": "module" }',
    "tsconfig.json": '{ "extends": "./base.json", /* a comment */ "compilerOptions": { "noEmit": true, "future": 1 } }',
    "base.json": '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } }',
    "node_modules/only-import/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
    "node_modules/only-import/main.js": 'export const fromPackage = "package";',
    "lib/index.ts": 'export { Shape } from "./a.ts"; export * from "./a.js"; export const enum Size { Big = "big" }',
    "lib/a.ts": 'export interface Shape { sides: number } export const a = await Promise.resolve("a");',
    "lib/plain.js": 'export const plain = "plain";',
    "data.json": '{ "n": 5 }',
    "note.txt": "note",
    "tools.ts": `import { readFileSync } from "node:fs";
      import { withArtifact } from "conversable";
      import { Integer } from "conversable/signatures";
      import { fromPackage } from "only-import";
      import data from "./data.json" with { type: "json" };
      import { a, Shape, Size } from "./lib";
      import { plain } from "@/plain";
      /** F. */
      export async function f(n: Integer = data.n, size = Size.Big, shape?: Shape) {
        const note = readFileSync(new URL("note.txt", import.meta.url), "utf8");
        return withArtifact([n, size, a, (await import("@/a")).a, plain, fromPackage, note].join(), "kept");
      }`,
    "main.js": main("await show();"),
  });
  expect(outcome(node("main.js"))).toEqual([
    'n?: int, size?: "big", shape?: dict, Outputs: str => 5,big,a,a,plain,package,note => kept',
  ]);
});

test("a CommonJS project with no tsconfig loads by require", () => {
  const { node } = project({
    "package.json": '{ "type": "commonjs" }',
    "node_modules/dynamic/index.js": 'for (const name of ["up"]) exports[name] = (text) => text.toUpperCase();',
    "node_modules/dynamic/part.js": 'exports.__esModule = true; exports.default = "part";',
    "old.js": 'module.exports = { old: "old" };',
    "tools.ts": `import { up } from "dynamic";
      import part from "dynamic/part";
      import path = require("node:path");
      import { old } from "./old";
      /** F. */
      export function f(): string { return [up("a"), part, old, path.basename(__filename)].join(); }`,
    "main.js": `const { toolsFromModule } = require("conversable/signatures");\n${SHOW}\nshow();`,
  });
  expect(outcome(node("main.js"))).toEqual([", Outputs: str => A,part,old,tools.ts"]);
});

const COUNTER = {
  "package.json": '{ "type": "module" }',
  "types.ts": "export type Step = number;",
  "state.ts": "export const state = { count: 0 };",
  "tools.ts": `import { state } from "./state.ts"; import type { Step } from "./types.ts";
    /** F. */ export const f = (step?: Step) => ++state.count;`,
};

test("the cache needs no compiler until an imported file changes", () => {
  const { node, write } = project({
    ...COUNTER,
    "main.js": main("await show().catch((error) => console.log(error.message));"),
  });
  const first = outcome(node("main.js"));
  expect(first).toEqual(["step?: float, Outputs: float => 1"]);
  write(COUNTER);
  expect(outcome(withoutCompiler(() => node("main.js")))).toEqual(first);
  write({ "types.ts": "export type Step = string;" });
  expect(withoutCompiler(() => node("main.js")).stdout).toContain("Run: npm install @typescript/typescript6");
});

test("modules share their state within a process, and an edit is picked up", () => {
  const { node } = project({
    ...COUNTER,
    "other.ts": COUNTER["tools.ts"],
    "main.js": main(`import { writeFileSync } from "node:fs";
      await show(); await show(); await show("other.ts");
      writeFileSync("types.ts", "export type Step = string;");
      writeFileSync("state.ts", "export const state = { count: 50 };");
      await show();`),
  });
  expect(outcome(node("main.js")).map((line) => line.replace(/,.* /, " "))).toEqual([
    "step?: float 1",
    "step?: float 2",
    "step?: float 3",
    "step?: str 51",
  ]);
});

test("under a loader, tools share their state with the program", () => {
  const { node } = project({
    ...COUNTER,
    "main.ts": main('import { state } from "./state.ts"; state.count = 7; await show();'),
  });
  expect(outcome(node("--import", "tsx", "main.ts"))).toEqual(["step?: float, Outputs: float => 8"]);
});
