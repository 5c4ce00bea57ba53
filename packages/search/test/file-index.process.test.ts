import { fileIndex } from "conversable/search";
import { expect, test } from "vitest";
import { launch, nodeCommand, scratchFolder } from "../../core/test/process.ts";
import { largeIndexContract } from "./contract.ts";
import { closing } from "./support.ts";

const WRITER = `
  import { fileIndex } from "conversable/search";
  const [folder, name, rounds] = process.argv.slice(1);
  const index = await fileIndex(folder);
  for (let round = 0; round < Number(rounds); round++) {
    await index.add(Array.from({ length: 200 }, (_, at) => ({ id: name + at, text: name + " round" + round + " " + "filler ".repeat(at) })));
    console.log("done", round);
  }`;

test("a process that is killed while it adds leaves whole writes, and an index that goes on", async () => {
  const folder = scratchFolder();
  for (const delay of [0, 15, 40]) {
    const { child, printed, ended } = launch(nodeCommand(WRITER, folder, "ada", "Infinity"));
    await printed(/done 1/);
    setTimeout(() => child.kill("SIGKILL"), delay);
    await ended;
    const index = await closing(fileIndex(folder));
    const rounds = new Set((await index.list()).map(({ text }) => text.split(" ")[1]));
    expect(rounds.size).toBe(1);
    expect(await index.search([...rounds][0], { limit: 1000 })).toHaveLength(200);
  }
});

test("several processes make and fill one index at once", async () => {
  const folder = scratchFolder();
  const ends = await Promise.all(["a", "b", "c"].map((name) => launch(nodeCommand(WRITER, folder, name, "3")).ended));
  expect(ends).toEqual(Array(3).fill({ code: 0, output: "done 0\ndone 1\ndone 2\n" }));
  expect(await (await closing(fileIndex(folder))).search("round2", { limit: 1000 })).toHaveLength(600);
});

largeIndexContract(() => (options) => fileIndex(scratchFolder(), options));
