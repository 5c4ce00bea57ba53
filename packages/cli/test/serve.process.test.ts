import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launch, root, scratchFolder } from "../../core/test/process.ts";
import { command, DESK, serveDesk } from "./start-serve.ts";

test("each official client is served, and approves across a crash", async () => {
  const { url, kill, restart } = await serveDesk();
  const asked = [];
  for (const protocol of ["ai-sdk", "ag-ui", "a2a", "mcp"]) {
    const client = await (await import(`../../server/test/clients/${protocol}.ts`)).connect(url);
    onTestFinished(() => client.close());
    expect(await client.send("Hello.")).toMatchObject({ text: "Heard: Hello.", speakers: ["Triage"] });
    const { pendingApprovals } = await client.send("Refund A17.");
    expect(pendingApprovals).toMatchObject([{ name: "refund", args: { order: "A17", euros: 80 } }]);
    asked.push({ client, id: pendingApprovals[0].id });
  }
  await kill();
  await restart();
  for (const { client, id } of asked) {
    const { text, toolCalls } = await client.approve(id, true);
    expect(text).toContain("Heard: Refunded A17.");
    expect(JSON.stringify(toolCalls)).not.toContain("did not finish");
  }
  expect((await kill("SIGTERM")).code).toBe(0);
});

test("other hosts and other sites are refused on every path, but a link to the page is not", async () => {
  const { url } = await serveDesk();
  const { port } = new URL(url);
  expect(url).toBe(`http://127.0.0.1:${port}`);
  async function statusOf(path, headers) {
    const [response] = await once(get(url + path, { headers }), "response");
    return response.resume().statusCode;
  }
  const foreign = [
    { host: "shop.example" },
    { host: `localhost.shop.example:${port}` },
    { origin: "http://shop.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site" },
  ];
  for (const path of ["/api/chat/threads", "/ag-ui", "/.well-known/agent-card.json", "/a2a", "/mcp", "/inspector"])
    for (const headers of foreign) expect([path, headers, await statusOf(path, headers)]).toEqual([path, headers, 403]);
  expect(await statusOf("/", { host: "shop.example" })).toBe(403);
  expect(await statusOf("/?utm=1", { "sec-fetch-site": "cross-site" })).toBe(200);
  expect(await statusOf("/api/chat/threads", { host: "localhost:9", origin: "http://localhost:9" })).toBe(200);
  expect(await statusOf("/..%2fsrc%2fmain.js")).toBe(404);
});

test("a missing package turns off its protocol alone, and --json prints nothing else", async () => {
  const home = scratchFolder();
  for (const file of ["package.json", "dist", DESK]) cpSync(join(root, file), join(home, file), { recursive: true });
  mkdirSync(join(home, "node_modules"));
  for (const name of readdirSync(join(root, "node_modules")))
    if (name !== "@ag-ui") symlinkSync(join(root, "node_modules", name), join(home, "node_modules", name));
  const args = ["serve", join(home, DESK), "--store", join(home, "chats"), "--port", "0", "--json"];
  const { child, printed } = launch([process.execPath, join(home, "dist/cli/src/main.js"), ...args]);
  const { url } = JSON.parse((await once(child.stdout, "data"))[0]);
  await printed(/note: AG-UI is off\. Run: npm install @ag-ui\/core zod\n/);
  const response = await fetch(`${url}/ag-ui`, { method: "POST" });
  expect([response.status, await response.text()]).toEqual([501, expect.stringContaining("npm install @ag-ui/core")]);
  expect((await fetch(`${url}/api/chat/threads`)).status).toBe(200);
});

test("a port in use, or a wrong store, is one line and exit code 1", async () => {
  const { port } = new URL((await serveDesk()).url);
  const failure = (...args) => command([DESK, ...args]).ended;
  expect(await failure("--port", port, "--store", scratchFolder())).toEqual({
    code: 1,
    output: expect.stringContaining(`error: Port ${port} is in use.`),
  });
  expect(await failure("--store", "package.json")).toEqual({
    code: 1,
    output: expect.stringContaining("not a folder"),
  });
});

test("the file's state and context reach its agent", async () => {
  const home = scratchFolder();
  writeFileSync(
    join(home, "agent.ts"),
    `import { ConversableAgent } from "conversable";
    export const state = { cart: 2 };
    export const context = { shop: "North" };
    const reply = (_, chat) => chat.context.shop + " has " + chat.state.cart;
    export default new ConversableAgent({ name: "Desk" }).registerReply(reply);`,
  );
  const { printed } = command([join(home, "agent.ts"), "--store", join(home, "chats"), "--port", "0", "--json"]);
  const { connect } = await import("../../server/test/clients/ai-sdk.ts");
  const client = await connect(JSON.parse((await printed(/^{.*}$/m))[0]).url);
  expect((await client.send("Hello.")).text).toBe("North has 2");
});
