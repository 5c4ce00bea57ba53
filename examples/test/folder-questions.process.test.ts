import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call, runExample } from "./run-example.ts";

test("the librarian reads a folder through MCP, and is offered no tool that writes", async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "conversable-")));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "plan.txt"), "We launch on 4 May.");
  const replies = [call("list_directory", { path: folder }), call("read_text_file", { path: "plan.txt" }), "In May."];

  const { requests, output } = await runExample("folder-questions.ts", replies, {
    args: [folder, "When is the launch?"],
  });

  expect(requests.map(({ messages }) => messages.at(-1).content)).toEqual([
    "When is the launch?",
    "[FILE] plan.txt",
    "We launch on 4 May.",
  ]);
  expect(requests[0].tools.map((tool) => tool.function.name).sort()).toEqual([
    "list_directory",
    "read_text_file",
    "search_files",
  ]);
  expect(output).toContain("In May.");
});
