import { expect, test } from "vitest";
import { launch } from "./process.ts";

test("arguments, results, outputs and events are inferred", async () => {
  const { ended } = launch([
    process.execPath,
    "node_modules/typescript/bin/tsc",
    "-p",
    "packages/core/test/tsconfig.types.json",
  ]);
  expect(await ended).toEqual({ code: 0, output: "" });
});
