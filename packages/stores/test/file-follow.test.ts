import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileStore } from "conversable";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";

const lineOf = (value) => `${JSON.stringify({ type: "note", value })}\n`;

test("reading on from an earlier read gives what reading the whole file does", async () => {
  const folder = scratchFolder();
  const file = join(folder, "a.jsonl");
  const outcomeOf = (entries) => entries.catch(({ message }) => message);
  const piece = fc.constantFrom("line", "line", "line", "crlf", "blank", "torn", "unterminated", "anew");
  const changes = fc.array(fc.record({ piece, back: fc.nat(2) }), { maxLength: 10 });
  const property = fc.asyncProperty(changes, async (all) => {
    const store = fileStore(folder);
    let seen = 0;
    writeFileSync(file, "\ufeff");
    for (const [at, { piece, back }] of all.entries()) {
      const line = lineOf(`é${at}`);
      const texts = {
        line,
        crlf: line.replace("\n", "\r\n"),
        blank: "\n",
        torn: line.slice(0, 9),
        unterminated: line.trim(),
      };
      if (piece === "anew") writeFileSync(file, line.repeat(back));
      else appendFileSync(file, texts[piece]);
      const skip = Math.max(0, seen - back);
      const whole = await outcomeOf(store.read("a"));
      expect(await outcomeOf(store.read("a", skip))).toEqual(Array.isArray(whole) ? whole.slice(skip) : whole);
      if (Array.isArray(whole)) seen = whole.length;
    }
  });
  await fc.assert(property, { seed: 22, numRuns: 40 });
});

test("the bytes before the last entry that was read are not read again", async () => {
  const folder = scratchFolder();
  const [store, file] = [fileStore(folder), join(folder, "a.jsonl")];
  writeFileSync(file, lineOf(1) + lineOf(2));
  await store.read("a", 0);
  // Only a read from the start can notice this.
  writeFileSync(file, readFileSync(file, "utf8").replace("{", "?") + lineOf(3));
  expect(await store.read("a", 2)).toEqual([{ type: "note", value: 3 }]);
  await expect(store.read("a", 0)).rejects.toThrow("line 1");
});
