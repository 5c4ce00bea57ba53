// Installs the package into an empty folder, as a user would. The git install takes what is committed.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { strictServer } from "conversable/testing";
import { expect, onTestFinished, test } from "vitest";
import { root, scratchFolder } from "../../core/test/process.ts";
import { manifest, pack, run } from "./packed.ts";
import { blocksOf, brokenLinks, pages } from "./snippets.ts";

const SOURCES = { "a tarball": pack, "a git URL": () => `git+file://${root}` };

test.each(Object.keys(SOURCES))(
  "from %s, the README's example runs with types, by import and by require",
  async (source) => {
    const project = scratchFolder();
    writeFileSync(join(project, "package.json"), "{}");
    await run(project, "npm", [
      "install",
      "--no-audit",
      "--no-fund",
      await SOURCES[source](scratchFolder()),
      "@types/node@20",
    ]);
    expect(
      Object.keys(manifest.peerDependencies).filter((name) => existsSync(join(project, "node_modules", name))),
    ).toEqual([]);

    const installed = join(project, "node_modules/conversable");
    expect(pages.flatMap((page) => brokenLinks(installed, page))).toEqual([]);

    const [imports, ...body] = blocksOf("README.md")[0].code.split(/(?<=from "conversable";)/);
    writeFileSync(join(project, "example.mts"), imports + body);
    writeFileSync(join(project, "example.cts"), `${imports}\nasync function main() {${body}}\nmain();`);
    const tsc = join(root, "node_modules/typescript/bin/tsc");
    await run(project, process.execPath, [
      tsc,
      "--strict",
      "--module",
      "nodenext",
      "--types",
      "node",
      "example.mts",
      "example.cts",
    ]);
    expect(readFileSync(join(project, "example.cjs"), "utf8")).toContain('require("conversable")');

    for (const file of ["example.mjs", "example.cjs"]) {
      const server = await strictServer([{ toolCalls: [{ name: "multiply", args: { a: 44298, b: 5 } }] }, "TERMINATE"]);
      onTestFinished(() => server.close());
      expect(
        await run(project, process.execPath, [file], { OPENAI_BASE_URL: server.baseURL, OPENAI_MODEL: "m" }),
      ).toContain("221490");
      server.assertDone();
    }

    const subpaths = Object.keys(manifest.exports).filter((path) => !path.endsWith(".json"));
    await run(project, process.execPath, [
      "-e",
      subpaths.map((path) => `require("${join("conversable", path)}");`).join(""),
    ]);
    const lacking = `const store = require("conversable/postgres").postgresStore("postgres://localhost:1/db");
      const { connectCluster, startWorker } = require("conversable/temporal");
      for (const use of [store.list(), connectCluster({ store }), startWorker({ store, chats: { a() {} } })])
        use.catch(({ message }) => console.log(message));`;
    expect((await run(project, process.execPath, ["-e", lacking])).match(/(?<=npm install )\S+/g).sort()).toEqual([
      "@temporalio/activity",
      "@temporalio/client",
      "pg",
    ]);
    expect(await run(project, join(project, "node_modules/.bin/conversable"), ["--version"])).toContain(
      manifest.version,
    );
  },
);
