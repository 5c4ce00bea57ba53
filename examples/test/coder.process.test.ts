import { expect, test } from "vitest";
import { runExample } from "./run-example.ts";

test("the coder is shown its script's error, and the mended script runs", async () => {
  const mended = 'const sorted = [100, 9, 20, 3, 15].sort((a, b) => a - b);\nconsole.log("The median is", sorted[2]);';
  const { requests } = await runExample("coder.ts", [
    `\`\`\`js\n${mended}\n\`\`\`\nTERMINATE`,
    "It sorted as text. TERMINATE",
  ]);

  const [failed, passed] = requests.map(({ messages }) => messages.at(-1).content);
  expect(failed).toMatch(/Exit code 1.*should be 15, not 20/s);
  expect(passed).toMatch(/Exit code 0.*The median is 15/s);
});
