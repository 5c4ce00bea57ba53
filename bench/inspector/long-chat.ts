import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { ConversableAgent, memoryStore } from "../lib/product.mjs";
import { median } from "../lib/stats.mjs";
import { get, timed, withInspector } from "./command.ts";

const [MESSAGES, RUNS, FRAMES, UPDATES] = [10_000, 3, 300, 9];

async function linesOfChat(): Promise<string[]> {
  const store = memoryStore();
  const model = { id: "fixed", generate: async () => ({ content: "A reply of middling length. ".repeat(7) }) };
  const agent = (name: string) => new ConversableAgent({ name, model, maxConsecutiveAutoReply: Infinity });
  const options = { message: "Begin.", maxTurns: MESSAGES / 2, store, chatId: "long", silent: true };
  await agent("Ann").initiateChat(agent("Ben"), options);
  // Without its end, the chat can be made to grow.
  return (await store.read("long")).slice(0, -1).map((entry) => `${JSON.stringify(entry)}\n`);
}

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

export async function timeLongChat(browser: Browser, folder: string): Promise<Record<string, number>> {
  const lines = await linesOfChat();
  const later = lines.splice(-UPDATES);
  const file = join(folder, "long.jsonl");
  mkdirSync(folder);

  async function measure(url: string): Promise<Record<string, number>> {
    const page = await browser.newPage();
    const open = await timed(1, async () => {
      await page.goto(`${url}#chat=long`);
      await page.waitForFunction(() => document.querySelector("article"));
    });
    const list = page.getByRole("region", { name: "Conversation" });
    await list.press("Home");
    const gaps = await list.evaluate(scroll, FRAMES);
    await page.close();

    const follow = (cursor: string) => get<{ cursor: string; steps: unknown[] }>(url, "chat", { chat: "long", cursor });
    let latest = await follow("");
    const update = await timed(UPDATES, async (run) => {
      appendFileSync(file, later[run] as string);
      latest = await follow(latest.cursor);
      assert.equal(latest.steps.length, 1);
    });
    const slowFrame = gaps[Math.floor(FRAMES * 0.99)] ?? NaN;
    return { open, "median frame": median(gaps), "99th percentile frame": slowFrame, "one live update": update };
  }

  const runs: Record<string, number>[] = [];
  while (runs.length < RUNS) {
    writeFileSync(file, lines.join(""));
    runs.push(await withInspector(folder, measure));
  }
  const names = Object.keys(runs[0] ?? {});
  return Object.fromEntries(names.map((name) => [name, median(runs.map((run) => run[name] ?? NaN))]));
}
