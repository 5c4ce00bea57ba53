import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root, scratchFolder } from "../../core/test/process.ts";

const run = (home, line) =>
  spawnSync(process.execPath, ["dist/cli/src/main.js", ...line.split(" ")], { cwd: home, encoding: "utf8" });

test.each([
  ["tools absent.ts", 1, "There is no file"],
  ["show", 2, "missing required argument"],
  ["show a b", 2, "too many arguments"],
  ["tool a.ts", 2, "Did you mean tools?"],
])("`conversable %s` exits with %i and one line", (line, status, problem) => {
  const result = run(root, line);
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(result.stderr).toContain(problem);
});

test("--help and --version load nothing but the parser", () => {
  const home = scratchFolder();
  for (const file of ["package.json", "dist/cli/src/main.js", "dist/cli/src/program.js"])
    cpSync(join(root, file), join(home, file));
  mkdirSync(join(home, "node_modules"));
  symlinkSync(join(root, "node_modules/commander"), join(home, "node_modules/commander"), "junction");
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(run(home, "--help")).toMatchObject({ status: 0, stdout: expect.stringContaining("tools [options] <file>") });
  expect(run(home, "--version")).toMatchObject({ status: 0, stdout: `${version}\n` });
});
