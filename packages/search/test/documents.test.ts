import { symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { ConversableAgent } from "conversable";
import { scriptedModel } from "conversable/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { captureStderr } from "../../local/test/support/mock-hub.ts";
import { splitMarkdown } from "../src/documents/split.ts";
import { call, documentsOf, folderWith, newIndex, pdfOf } from "./support.ts";

const GUIDE = `---
# a comment
title: Guide
---
# Shop

## Returns ##

Free for 30 days.

\`\`\`\`md
\`\`\`
# not a heading
\`\`\`\`

Damaged goods
-------------
Send a photo.

### Coming soon
`;

test.each([
  ["as it is", GUIDE],
  ["from Windows", `\ufeff${GUIDE.replaceAll("\n", "\r\n")}`],
  ["with colour codes", GUIDE.replace("Free", "\x1b[32mFree\x1b[0m")],
  ["with spaces at the ends of lines", GUIDE.replaceAll("\n", " \n")],
])("Markdown is split at its headings, %s", async (_, guide) => {
  const index = await newIndex();
  await index.addFolder(folderWith({ "Guide.MD": guide }), { silent: true, name: "help" });
  const passages = await index.list();
  expect(passages.map(({ text }) => text)).toEqual([
    "---\n# a comment\ntitle: Guide\n---",
    "Shop > Returns\n\nFree for 30 days.\n\n````md\n```\n# not a heading\n````",
    "Shop > Damaged goods\n\nSend a photo.",
    "Shop > Damaged goods > Coming soon",
  ]);
  expect(passages[1].metadata).toEqual({ source: "help/Guide.MD", heading: "Shop > Returns" });
});

test("long text is cut at the best break there is, and none of it is lost", () => {
  const paragraphs = ["a", "b", "c"].map((letter) => `${letter}word. `.repeat(60).trim());
  expect(splitMarkdown(paragraphs.join("\n\n"))).toEqual([
    { text: `${paragraphs[0]}\n\n${paragraphs[1]}` },
    { text: paragraphs[2] },
  ]);
  const piece = fc.tuple(
    fc.constantFrom("word ", "End. ", "\n", "x\n\n", "😀", "字。"),
    fc.integer({ min: 1, max: 700 }),
  );
  const keepsAll = (pieces) => {
    const text = pieces.map(([unit, times]) => unit.repeat(times)).join("");
    const passages = splitMarkdown(text).map((passage) => passage.text);
    expect(passages.join("").replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));
    expect(passages.every((passage) => passage.length <= 1000 && passage.isWellFormed())).toBe(true);
  };
  fc.assert(fc.property(fc.array(piece), keepsAll), { seed: 1, numRuns: 50 });
});

test("a file that cannot be read is named, and the rest go on", async () => {
  const outside = folderWith({ "secret.txt": "Secret." });
  const folder = folderWith({
    "broken.pdf": "%PDF-1.4 nothing more",
    "latin1.txt": Buffer.from("café", "latin1"),
    "manual.pdf": pdfOf("Cover", "Descale the kettle monthly."),
    "scan.pdf": pdfOf(""),
    "utf16.txt": Buffer.from("tea", "utf16le"),
    ...{ "photo.png": "", "empty.md": "", ".git/notes.md": "Hidden.", "node_modules/a/README.md": "Hidden." },
  });
  symlinkSync(join(outside, "secret.txt"), join(folder, "link.txt"));
  symlinkSync(folder, join(folder, "loop"));
  const [index, stderr] = [await newIndex(), captureStderr(true)];
  const { added, ignored, failed } = await index.addFolder(folder);

  expect([added, ignored]).toEqual([["manual.pdf"], ["photo.png"]]);
  expect(Object.fromEntries(failed.map(({ file, reason }) => [file, reason]))).toEqual({
    "broken.pdf": expect.stringContaining("damaged"),
    "latin1.txt": expect.stringContaining("Save it as UTF-8"),
    "link.txt": expect.stringContaining("outside the folder"),
    "scan.pdf": expect.stringContaining("OCR"),
    "utf16.txt": expect.stringContaining("Save it as UTF-8"),
  });
  expect(stderr()).toMatch(/6 of 6 files.*Cannot read broken.pdf.*photo.png.*1 added.*5 failed/s);
  expect(await index.asTool().invoke({ query: "kettle secret hidden" })).toEqual([
    { source: `${basename(folder)}/manual.pdf`, page: 2, text: "Descale the kettle monthly." },
  ]);
});

test("passages outlast a file that turns unreadable, a missing folder and an abort", async () => {
  const [index, folder] = [await newIndex(), folderWith({ "a.md": "One.", "b.md": "Two." })];
  const stop = new AbortController();
  const stopped = index.addFolder(folder, { signal: stop.signal, onProgress: () => stop.abort(new Error("Stop.")) });
  await expect(stopped).rejects.toThrow("Stop.");
  folderWith({ "a.md": Buffer.from([0xff]) }, folder);
  expect(await index.addFolder(folder, { silent: true })).toMatchObject({
    added: ["b.md"],
    failed: [{ file: "a.md" }],
  });
  await expect(index.addFolder(join(folder, "gone"))).rejects.toThrow("there is no such folder");
  expect((await index.list()).map(({ text }) => text)).toEqual(["One.", "Two."]);
});

test("the tool searches the scope that the run's context gives, and no other", async () => {
  const index = await newIndex();
  await index.add([...documentsOf({ mine: "Tea at five." }, "ada"), ...documentsOf({ shared: "Tea at six." })]);
  const tools = [index.asTool({ scope: (context) => context.userId })];
  const resultFor = async (context) => {
    const model = scriptedModel([call("search_documents", { query: "tea" }), "Done."]);
    await new ConversableAgent({ name: "Bot", model, tools }).run("When?", { context });
    return model.requests[1].messages.at(-1).content;
  };
  expect(JSON.parse(await resultFor({ userId: "ada" }))).toEqual([{ source: "mine", text: "Tea at five." }]);
  expect(await resultFor({ userId: "bob" })).toContain("No passage matches");
  expect(await resultFor({})).toContain("has no scope");
});
