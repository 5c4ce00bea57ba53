// The peak memory of a process that stores an artifact of 50 MB of rows, against one that only makes it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConversableAgent, fileStore, type Model, tool, withArtifact } from "./lib/product.mjs";
import { round } from "./lib/stats.mjs";

const ROWS = 540_000;

async function chat(folder: string | undefined): Promise<void> {
  const row = (id: number) => ({
    id,
    name: `Customer ${id}`,
    email: `c${id}@example.com`,
    euros: id % 997,
    paid: true,
  });
  const execute = () =>
    withArtifact(
      "Loaded.",
      Array.from({ length: ROWS }, (_, id) => row(id)),
    );
  const model: Model = {
    id: "analyst",
    generate: async ({ messages }) =>
      messages[1] ? { content: "Done." } : { content: null, toolCalls: [{ name: "load" }] },
  };
  const agent = new ConversableAgent({
    name: "Analyst",
    model,
    tools: [tool({ name: "load", description: "", execute })],
  });
  const { artifacts } = await agent.run("Go.", folder ? { store: fileStore(folder), chatId: "rows" } : {});
  if ((artifacts[0] as unknown[]).length !== ROWS) throw new Error("The artifact was lost.");
  const stored = folder ? `, for a journal of ${round(statSync(join(folder, "rows.jsonl")).size / 1e6)} MB` : "";
  console.log(
    `${round(process.resourceUsage().maxRSS / 1024)} MB at the peak, in ${round(process.uptime())} s${stored}`,
  );
}

const [, program = "", mode, folder] = process.argv;
if (mode) await chat(folder);
else {
  const scratch = mkdtempSync(join(tmpdir(), "conversable-artifact-"));
  const run = (...args: string[]) =>
    `${execFileSync(process.execPath, [...process.execArgv, program, "chat", ...args])}`;
  console.log(`No store: ${run()}Files: ${run(scratch).trim()}`);
  rmSync(scratch, { recursive: true });
}
