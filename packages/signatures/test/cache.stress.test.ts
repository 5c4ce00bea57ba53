import { join } from "node:path";
import { toolsFromModule } from "conversable/signatures";
import { expect, test } from "vitest";
import { scratchFolder } from "./project.ts";

const { project } = scratchFolder();

test("a new ambient declaration file changes a cached schema", async () => {
  const { folder, write } = project({
    "tsconfig.json": "{}",
    "trip.d.ts": "interface Trip { city: string }",
    "tools.ts": "/** Plan it. */\nexport function plan({ city }: Trip) {}",
  });
  const fields = async () => Object.keys((await toolsFromModule(join(folder, "tools.ts"))).plan.parameters.properties);
  expect(await fields()).toEqual(["city"]);
  write({ "types/days.d.ts": "interface Trip { days: number }" });
  expect(await fields()).toEqual(["city", "days"]);
});
