import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const WITHOUT_OTHERS = `export const resolve = (name, context, next) =>
  next(/^(@ag-ui|@a2a-js|@modelcontextprotocol)\\//.test(name) ? "not-installed" : name, context);`;

const PROGRAM = `
  import { register } from "node:module";
  register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(WITHOUT_OTHERS)}`)});
  const { ConversableAgent, memoryStore } = await import("conversable");
  const server = await import("conversable/server");
  const agent = new ConversableAgent({ name: "Echo", defaultAutoReply: "Hello." });
  const options = { store: memoryStore(), authenticate: () => ({ userId: "ada" }) };
  const message = { id: "m", role: "user", parts: [{ type: "text", text: "hi" }] };
  const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ id: "t", message }) };
  console.log(await (await server.uiHandler(agent, options)(new Request("http://localhost/", init))).text());
  for (const name of ["agUiHandler", "a2aHandler", "mcpHandler"]) server[name](agent, options);
`;

test("a handler needs no other protocol's package, and names its own if that is missing", async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", PROGRAM]);
  expect(stdout).toContain('"delta":"Hello."');
  for (const name of ["@ag-ui/core", "@a2a-js/sdk", "@modelcontextprotocol/server"])
    expect(stderr).toContain(`Run: npm install ${name}`);
});
