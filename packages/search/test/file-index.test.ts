import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileIndex, postgresIndex } from "conversable/search";
import Libsql from "libsql";
import { expect, test } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";
import { indexContract } from "./contract.ts";
import { closing, documentsOf, folderWith, newIndex, topicEmbedder } from "./support.ts";

indexContract(() => {
  const folder = scratchFolder();
  return (options) => fileIndex(folder, options);
});

test("what is deleted leaves the file", async () => {
  const folder = scratchFolder();
  const index = await closing(fileIndex(folder));
  await index.add(documentsOf({ a: "My password is xyzzyplugh.", b: "Other words." }));
  expect(readFileSync(join(folder, "index.db"), "latin1")).toContain("xyzzyplugh");
  await index.delete("a");
  expect(readFileSync(join(folder, "index.db"), "latin1")).not.toContain("xyzzyplugh");
});

test("a project that moves with its index has nothing to add again", async () => {
  const [project, moved] = [folderWith({ "docs/a.md": "Tea." }), scratchFolder()];
  const add = async (at) => (await closing(fileIndex(join(at, "index")))).addFolder(join(at, "docs"), { silent: true });
  await add(project);
  cpSync(project, moved, { recursive: true });
  expect((await add(moved)).unchanged).toEqual(["a.md"]);
});

test("a newer format, and a file that is no index, are refused and left alone", async () => {
  const folder = scratchFolder();
  const file = join(folder, "index.db");
  await (await fileIndex(folder)).close();
  new Libsql(file).exec("UPDATE settings SET format = 2");
  await expect(fileIndex(folder)).rejects.toThrow(/has format 2.*reads format 1. Upgrade conversable/);
  writeFileSync(file, "Notes. ".repeat(100));
  await expect(fileIndex(folder)).rejects.toThrow(/index.db: file is not a database. Choose another folder/);
  expect(readFileSync(file, "utf8")).toBe("Notes. ".repeat(100));
});

test("bad input is refused with its cause, and nothing of it is stored", async () => {
  const index = await newIndex();
  const good = { id: "a", text: "Tea." };
  const refusals = [
    [() => index.add(good), "takes an array"],
    [() => index.add([good, { id: 1, text: "" }]), 'document 1: "id" must be a string'],
    [() => index.add([good, { ...good, scope: "" }]), '"scope" must be a string that is not empty'],
    [() => index.add([good, { ...good, metadata: { n: 1n } }]), '"metadata" must be JSON'],
    [() => index.add([good, { id: "b", text: "x".repeat(1_000_001) }]), "Split it"],
    [() => index.search(undefined), "takes a string"],
    [() => index.search("tea", { limit: 0 }), "from 1 to 1000"],
    [() => index.search("tea", { scope: null }), '"scope" must be'],
    [() => index.delete({ scope: "ada" }), "an id or an array of ids"],
    [() => fileIndex(scratchFolder(), { embedder: Promise.resolve(topicEmbedder()) }), '"await"'],
    [() => fileIndex("postgres://localhost/db"), "use postgresIndex()"],
    [() => postgresIndex(undefined), "is the variable set?"],
    [() => postgresIndex("postgres://ada:se/cret@localhost/db"), /^(?!.*cret).*Percent-encode/],
    [() => postgresIndex("postgres://localhost/db", { schema: 'a"b' }), "a schema's name"],
  ];
  for (const [attempt, message] of refusals) await expect(attempt()).rejects.toThrow(message);
  expect(await index.list()).toEqual([]);
});
