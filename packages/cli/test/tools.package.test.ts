import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository, scratchFolder } from "../../signatures/test/project.ts";

const { install, project } = scratchFolder();

const { bin, tsc, withoutCompiler } = install();
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const fixture = (name: string) =>
  read(repository, "packages/signatures/test/fixtures", name).replaceAll('.ts"', '.js"');
const DOUBLE = "/** Double it. */\nexport const double = (n: number) => n * 2;";

test("the written module is typed, and runs with no compiler", () => {
  const { node } = project({
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({
      compilerOptions: { module: "nodenext", strict: true, skipLibCheck: true, outDir: "dist", rootDir: "src" },
    }),
    "src/tools.ts": fixture("tools.ts"),
    "src/model.ts": fixture("model.ts"),
    "src/main.ts": `import { tools } from "./tools.generated.js";
      const product: number = await tools.calculator.invoke({ a: 2, b: 3 });
      // @ts-expect-error
      const refusal = await tools.calculator.invoke({ a: "two", b: 3 }).catch(() => "refused");
      // @ts-expect-error
      const added: number = await tools.sum.invoke({ first: 1, others: [2] });
      const { express } = await tools.ship.invoke({ to: { city: "Seoul" }, weight: 1 });
      const found = await tools.find.invoke({ city: "Paris" }, { context: { known: [] } });
      console.log(product, refusal, added, express, found, String(tools.calculator));`,
  });
  expect(node(bin, "tools", "src/tools.ts")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Wrote src.tools.generated.ts: .*calculator/),
  });
  expect(node(tsc)).toMatchObject({ status: 0, stdout: "" });
  expect(withoutCompiler(() => node("dist/main.js")).stdout).toBe(
    "6 refused 2 added false null Tool Name: calculator, Description: Multiply two integers., Arguments: a: int, b: int, Outputs: int\n",
  );
});

test("--check fails once the source has changed, and writes nothing", () => {
  const { folder, node, write } = project({ "a.ts": DOUBLE });
  const run = (...flags: string[]) => node(bin, "tools", "a.ts", "--out", "gen/a.ts", ...flags);
  run();
  const written = read(folder, "gen/a.ts");
  expect(written).toContain('from "../a.js"');
  expect(run("--check").status).toBe(0);
  write({ "a.ts": DOUBLE.replace("Double", "Twice") });
  expect(run("--check")).toMatchObject({ status: 1, stderr: expect.stringContaining("out of date") });
  expect(read(folder, "gen/a.ts")).toBe(written);
});

test.each([
  ["tools bad.ts", 1, "bad.ts:1: f has no description"],
  ["tools absent.ts", 1, "There is no file"],
  ["tools a.ts --out a.ts", 1, "was not written by this command"],
  ["tools a.ts --out a.json", 1, "--out must name a .ts file"],
])("`conversable %s` exits with %i and one line", (line, status, problem) => {
  const { node } = project({ "a.ts": "/** One. */\nexport const one = () => 1;", "bad.ts": "export function f() {}" });
  const result = node(bin, ...line.split(" "));
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(result.stderr).toContain(problem);
});
