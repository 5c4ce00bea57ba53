import { expect, test } from "vitest";
import { eventually, newTab } from "./browser.ts";
import { serveDesk } from "./start-serve.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

async function open({ file, ...options } = {}) {
  const server = await serveDesk({ file });
  const page = await newTab(server.url, options);
  await page.goto(server.url);
  const log = page.getByRole("log");
  const button = (name) => page.getByRole("button", { name, exact: true });
  async function say(text) {
    await page.getByLabel("Your message").fill(text);
    await button("Send").click();
  }
  const replies = () => log.locator(".reply > .markdown").allInnerTexts();
  return { ...server, page, log, button, say, replied: (...texts) => eventually(replies).toEqual(texts) };
}

test("speakers are named, calls are shown, and approvals outlast a crash and a reload", async () => {
  const { page, log, button, say, kill, restart } = await open();
  await say("Refund A17 and A18.");
  await eventually(() => button("Approve").count()).toBe(2);
  expect(await log.getByRole("heading").allTextContents()).toEqual(["Triage", "Billing"]);
  await log.getByText("find_order").first().click();
  await log.getByText("Kettle").first().waitFor();
  await page.getByRole("navigation").getByText("Needs you").waitFor();

  await kill();
  await restart();
  await page.reload();
  await button("Approve").first().click();
  await eventually(() => button("Approve").count()).toBe(1);
  await page.getByLabel("Reason to refuse").fill("Too late.");
  await page.keyboard.press("Enter");
  await log.getByText(/Heard: Refunded A17\..*Too late\./).waitFor();
  expect((await log.locator("summary small").allTextContents()).slice(-2)).toEqual(["Done", "Refused"]);

  const [inspector] = await Promise.all([page.waitForEvent("popup"), page.getByText("Inspect").click()]);
  await inspector.getByRole("main").getByText("Refunded A17.").first().waitFor();
});

test("a reply streams, is stopped by a key, and goes on through a reload and a crash", async () => {
  const { page, log, button, replied, release, kill, restart, say } = await open();
  await page.getByText("Say something to Desk.").waitFor();
  await page.keyboard.type("Slowly.");
  await page.keyboard.press("Enter");
  await replied("Heard:");
  await page.keyboard.press("Escape");
  await log.getByText("This reply was stopped.").waitFor();

  await page.getByText("New chat").click();
  await page.getByText("Say something to Desk.").waitFor();
  await say("Slowly.");
  await replied("Heard:");
  await page.reload();
  await button("Stop").waitFor();
  await kill();
  await log.getByText("The connection was lost.").waitFor();
  release();
  await restart();
  await replied("Heard: Slowly.");

  await kill();
  await say("Count.");
  await log.getByText("Not sent. The server cannot be reached.").waitFor();
  await restart();
  await button("Try again").click();
  await replied("Heard: Slowly.", "Heard: 1");
  await button("Regenerate").click();
  await replied("Heard: Slowly.", "Heard: 2");
  await say("Fail.");
  await log.getByText("The model is out of order.").waitFor();
  await button("Try again").waitFor();
});

test("a new message shows every call that it overtook as refused", async () => {
  const { log, button, say } = await open();
  await say("Refund A17 and A18.");
  await eventually(() => button("Approve").count()).toBe(2);
  await button("Approve").first().click();
  await say("Never mind.");
  await log.getByText("This reply was stopped.").waitFor();
  expect((await log.locator("summary small").allTextContents()).slice(-2)).toEqual(["Refused", "Refused"]);
});

test("the answer to a question for text joins the reply, and an approval can follow it", async () => {
  const { log, button, say, replied } = await open({ file: "packages/cli/test/fixtures/panel.ts" });
  await say("Begin.");
  await log.getByText("It is your turn, as Guest.").waitFor();
  await say("Pay it.");
  await button("Approve").click();
  await replied("Pay it.", "Done.");
  await button("Regenerate").waitFor();
  expect(await log.getByLabel("You", { exact: true }).allTextContents()).toEqual(["Begin."]);
});

test("Markdown is drawn, but no HTML, script link or remote image is", async () => {
  const { log, say, url } = await open();
  const remote = `${url.replace("127.0.0.1", "localhost")}/leak.png`;
  await say(`**Bold** <img src="${remote}"> ![pic](${remote}) [run](javascript:alert(1))\n\n| a |\n| - |\n| b |`);
  const reply = log.getByLabel("Reply");
  await reply.getByRole("cell", { name: "b" }).waitFor();
  expect(await reply.locator("strong").textContent()).toBe("Bold");
  expect(await log.locator("img, a[href^=javascript]").count()).toBe(0);
  expect(await reply.getByRole("link", { name: "pic" }).getAttribute("rel")).toBe("noopener noreferrer");
});

test("on a phone: attachments, a draft, and threads that are switched and deleted", async () => {
  const { page, log, button, say, replied } = await open({
    viewport: { width: 360, height: 640 },
    hasTouch: true,
    isMobile: true,
  });
  const picker = page.locator("input[type=file]");
  await picker.setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
  await button("Remove dot.png").waitFor();
  await say(`Look${"k".repeat(200)}`);
  await replied(expect.stringMatching(/k dot\.png$/));
  await page.getByLabel("Your message").fill("A draft");
  await page.reload();
  await log.getByAltText("dot.png").waitFor();
  expect(await page.getByLabel("Your message").inputValue()).toBe("A draft");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);

  await button("Threads").click();
  await page.getByText("New chat").click();
  await page.getByText("Say something").waitFor();
  await say("Second.");
  await replied("Heard: Second.");
  await button("Threads").click();
  await page.getByRole("link", { name: /^Look/ }).click();
  await log.getByAltText("dot.png").waitFor();

  page.once("dialog", (dialog) => dialog.accept());
  await button("Threads").click();
  await page.getByRole("button", { name: /^Delete Look/ }).click();
  await page.getByText("Say something").waitFor();
  await button("Threads").click();
  await eventually(() => page.getByRole("navigation").getByRole("listitem").allTextContents()).toEqual(["Second."]);
});
