import { describe, expect, test } from "vitest";
import { read } from "./support.ts";

// Reading any of these again from each opening, or on each chunk, would take many minutes.
describe("a megabyte is read in linear time", () => {
  const inChunks = (text: string) => text.match(/.{1,16}/gs) ?? [];

  test.each([
    "{",
    "[",
    '{"a":[\n',
    "[search(a=",
    "<tool_call>",
    "<tool_call> a ",
    "<think>",
    "<function=a><parameter=b>",
    "[TOOL_CALLS]",
    '```json\n{"a": /*\n```\n',
    "` ",
    "Action:\n",
    " ",
  ])("of %j", async (unit) => {
    expect((await read(inChunks(unit.repeat(2 ** 20 / unit.length)))).calls).toEqual([]);
  });

  test("of one argument", async () => {
    const query = 'a "line"\n'.repeat(2 ** 17);
    expect((await read(inChunks(`<function=search>${JSON.stringify({ query })}`))).calls).toEqual([
      { name: "search", args: { query } },
    ]);
  });
});
