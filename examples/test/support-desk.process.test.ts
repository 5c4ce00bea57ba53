import { once } from "node:events";
import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "../../packages/core/test/process.ts";
import { call, scriptedEndpoint, startExample } from "./run-example.ts";

const HANG = "hang";
const patiently = (check) => vi.waitFor(check, 30_000);

test("the support desk takes at most 30 lines", () => {
  const source = readFileSync(new URL("../support-desk.ts", import.meta.url), "utf8");
  expect(source.trimEnd().split("\n").length).toBeLessThanOrEqual(30);
});

test("the support desk keeps its cart, handoff and edited refund through SIGKILL between and within turns", async () => {
  const replies = [
    ...[call("add", { item: "tea" }), HANG, "Tea is in."],
    ...[call("transfer_to_Billing"), call("refund", { euros: 80 }), HANG, "You get 30."],
    "You are welcome.",
  ];
  const { server, env } = await scriptedEndpoint(() => {
    const reply = replies.shift();
    return reply === HANG ? new Promise(() => {}) : reply;
  });
  const folder = scratchFolder();

  /** Types a line into a new process, and kills it once it has printed `until`, or has made that many requests. */
  async function typeAndKill(line, until) {
    const child = startExample("support-desk.ts", { args: [folder], env });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    child.stdin.write(`${line}\n`);
    await patiently(() =>
      typeof until === "number" ? expect(server.requests, output).toHaveLength(until) : expect(output).toMatch(until),
    );
    child.kill("SIGKILL");
    expect(await once(child, "close")).toEqual([null, "SIGKILL"]);
  }

  await typeAndKill("Some tea, please.", 2);
  await typeAndKill("/", /Tea is in\. Cart: \[ 'tea' \]/);
  await typeAndKill("Refund my 80 euros.", /refund.*euros: 80/s);
  await typeAndKill("/30", 6);
  await typeAndKill("/", /You get 30\. Cart: \[ 'tea' \]/);
  await typeAndKill("Thanks.", /You are welcome\. Cart: \[ 'tea' \]/);

  const { messages, tools } = server.requests.at(-1);
  expect(tools.map((tool) => tool.function.name)).toContain("refund");
  expect(messages.map(({ content }) => content).filter((text) => /Refunded/.test(text))).toEqual([
    '[A person changed the arguments. It ran with {"euros":30}.]\nRefunded 30 euros.',
  ]);
  expect(replies).toEqual([]);
}, 120_000);
