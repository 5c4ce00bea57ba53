// Times the inspector on a store of 10,000 chats, and on one chat of 10,000 messages. It fails if listing or searching
// takes a second once the inspector is warm.
import { execSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { startPostgres } from "../examples/cluster/servers.ts";
import { timeLongChat } from "./inspector/long-chat.ts";
import { fillDatabase, fillFolder, makeJournals, timeManyChats } from "./inspector/many-chats.ts";

const LIMIT_MS = 1000;

function report(title: string, times: Record<string, number>): void {
  console.log(`\n${title}`);
  for (const [name, ms] of Object.entries(times)) console.log(`  ${name}: ${ms.toFixed(0)} ms`);
}

const folder = mkdtempSync(join(tmpdir(), "conversable-"));
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const postgres = await startPostgres();
try {
  const journals = await makeJournals();
  const stores = {
    "a folder": fillFolder(join(folder, "many"), journals),
    PostgreSQL: await fillDatabase(postgres.url, journals),
  };
  const megabytes = [...journals.values()].flat().reduce((sum, line) => sum + line.length + 1, 0) / 1e6;
  for (const [name, store] of Object.entries(stores)) {
    const { warm, cold } = await timeManyChats(browser, store);
    report(`${journals.size} chats (${megabytes.toFixed(0)} MB) in ${name}`, { ...warm, ...cold });
    if (Math.max(...Object.values(warm)) >= LIMIT_MS) process.exitCode = 1;
  }
  report("One chat of 10000 messages", await timeLongChat(browser, join(folder, "long")));
} finally {
  await browser.close();
  await postgres.remove();
  rmSync(folder, { recursive: true });
}
console.log(`\nLoad average: ${loadavg()[0]?.toFixed(1)}`);
if (process.exitCode) console.error(`A warm list or search took ${LIMIT_MS} ms or more.`);
