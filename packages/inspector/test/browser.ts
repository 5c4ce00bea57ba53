import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launch } from "../../core/test/process.ts";
import { newStore } from "./chats.ts";
import { launchChromium } from "./chromium.ts";

const PATIENCE_MS = 60_000;

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Retries until the value fits, so that no test sleeps. */
export const eventually = (read) => expect.poll(read, { timeout: PATIENCE_MS });

export const button = (scope, name) => scope.getByRole("button", { name });

export const PHONE = { viewport: { width: 390, height: 800 } };

/**
 * The built command on a store, by default a new folder, and a tab for it. `newTab` gives another. A script error, or a
 * request to any other address, fails the test.
 */
export async function inspector(options = {}, chats = newStore()) {
  const command = launch([process.execPath, "dist/cli/src/main.js", "inspect", "--store", chats.url ?? chats.folder]);
  const [, url] = await command.printed(/(http:\S+) /);
  async function newTab() {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith(`${new URL(url).origin}/`) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    return {
      page,
      main: page.getByRole("main"),
      panel: page.getByRole("complementary"),
      entries: page.getByRole("navigation").getByRole("link"),
      open: (route = {}) => page.goto(`${url}#${new URLSearchParams(route)}`),
    };
  }
  return { ...chats, command, newTab, ...(await newTab()) };
}
