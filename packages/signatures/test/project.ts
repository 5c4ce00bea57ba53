import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";

export const repository = fileURLToPath(new URL("../../..", import.meta.url));

/** A test file's own folder of projects, which is removed after it. */
export function scratchFolder() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "signatures é ")));
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  return { project: (files: Record<string, string>) => project(scratch, files), install: () => install(scratch) };
}

/** A user's folder with these files in it. */
function project(scratch: string, files: Record<string, string>) {
  const folder = mkdtempSync(join(scratch, "project-"));
  const write = (more: Record<string, string>) => {
    for (const [name, text] of Object.entries(more)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
  };
  write(files);
  const node = (...args: string[]) => spawnSync(process.execPath, args, { cwd: folder, encoding: "utf8" });
  return { folder, write, node };
}

/** Builds the package and installs it for every project of this test file. */
function install(scratch: string) {
  const packages = join(scratch, "node_modules");
  const home = join(packages, "conversable");
  const tsc = join(repository, "node_modules/typescript/bin/tsc");
  spawnSync(process.execPath, [tsc, "-p", join(repository, "tsconfig.build.json"), "--outDir", join(home, "dist")]);
  cpSync(join(repository, "package.json"), join(home, "package.json"));
  const link = (name: string) => symlinkSync(join(repository, "node_modules", name), join(packages, name), "junction");
  for (const name of readdirSync(join(repository, "node_modules"))) if (!/^\.|^@types$/.test(name)) link(name);
  /** Runs `work` as in production, where the compiler is not installed. */
  const withoutCompiler = <T>(work: () => T): T => {
    rmSync(join(packages, "@typescript"));
    try {
      return work();
    } finally {
      link("@typescript");
    }
  };
  return { bin: join(home, "dist/cli/src/main.js"), tsc, withoutCompiler };
}
