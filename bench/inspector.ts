// Times the inspector in Chromium, on a stored chat of 10,000 messages.
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { ConversableAgent, fileStore } from "./lib/product.mjs";
import { median } from "./lib/stats.mjs";

const [MESSAGES, RUNS, FRAMES] = [10_000, 5, 300];

const folder = mkdtempSync(join(tmpdir(), "conversable-"));
const model = { id: "fixed", generate: async () => ({ content: "A reply of middling length. ".repeat(7) }) };
const agent = (name: string) => new ConversableAgent({ name, model, maxConsecutiveAutoReply: Infinity });
await agent("Ann").initiateChat(agent("Ben"), {
  message: "Begin.",
  maxTurns: MESSAGES / 2,
  store: fileStore(folder),
  chatId: "long",
  silent: true,
});

/** Runs in the page, and gives the time from each frame to the next. */
async function scroll(list: Element, frames: number): Promise<number[]> {
  const gaps: number[] = [];
  let last = await new Promise(requestAnimationFrame);
  while (gaps.length < frames) {
    list.scrollBy(0, 100);
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps.sort((a, b) => a - b);
}

const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const runs: Record<string, number>[] = [];
while (runs.length < RUNS) {
  const server = spawn(process.execPath, ["dist/cli/src/main.js", "inspect", "--store", folder, "--json"]);
  try {
    const { url } = JSON.parse(String(await once(server.stdout, "data")));
    const page = await browser.newPage();
    const began = performance.now();
    await page.goto(`${url}#chat=long`);
    await page.waitForFunction(() => document.querySelector("article"));
    const open = performance.now() - began;
    const gaps = await page.getByRole("region", { name: "Conversation" }).evaluate(scroll, FRAMES);
    runs.push({ open, "median frame": median(gaps), "99th percentile frame": gaps[Math.floor(FRAMES * 0.99)] ?? NaN });
    await page.close();
  } finally {
    server.kill();
  }
}
await browser.close();
rmSync(folder, { recursive: true });
for (const name of Object.keys(runs[0] ?? {}))
  console.log(`${name}: ${median(runs.map((run) => run[name] ?? NaN)).toFixed(0)} ms`);
