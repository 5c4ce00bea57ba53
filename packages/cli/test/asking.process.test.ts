import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ConversableAgent, forkChat, registerFunction, tool } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { call, newStore } from "../../inspector/test/chats.ts";
import { finish } from "./start-chat.ts";

const MCP = ["--mcp", `"${process.execPath}" node_modules/@modelcontextprotocol/server-everything/dist/index.js stdio`];
const echo = (message) => call("echo", { message });

async function forkAt(store, kind) {
  const [source] = await store.list();
  const { id: at } = (await store.read(source)).find((entry) => entry.type === "step" && entry.kind === kind);
  return forkChat(source, { store, at });
}

test("--ask, --system and --model outlast a resume of a chat that had not got to use them", async () => {
  const { folder, store } = newStore();
  const file = join(newStore().folder, "tools.ts");
  writeFileSync(file, '/** Wipe it. */\nexport const wipe = () => "Wiped.";');
  await finish("", ["Hello."], "Hi.", "--store", folder, "--ask", "--system", "Be brief.", "--model", "small");
  const resume = ["--store", folder, "--tools", file, "--resume", await forkAt(store, "message")];
  const { output, requests } = await finish("", [call("wipe"), "Done."], ...resume);
  expect(output).toMatch(/Run wipe \{\}\?.*wipe was refused/s);
  expect(output).not.toContain("Wiped.");
  expect([requests[0].model, requests[0].messages[0].content]).toEqual(["small", "Be brief."]);
});

test("an MCP server's tools ask unless given --yes, which a resume does not keep", async () => {
  const { folder, store } = newStore();
  const first = await finish("", [echo("owl"), "Done."], "Go.", "--store", folder, ...MCP, "--yes");
  expect(first.output).toContain("Echo: owl");
  const resume = ["--store", folder, ...MCP, "--resume", await forkAt(store, "tool")];
  const { code, output } = await finish("y\n", [echo("elk"), echo("fox"), "Done."], ...resume);
  expect([code, output.match(/Echo: \w+/g)]).toEqual([0, ["Echo: owl", "Echo: elk"]]);
  expect(output).toContain("echo was refused. --yes");
});

test("a chat stored without its settings, which ran an MCP tool unasked, goes on only with --yes", async () => {
  const { folder, store } = newStore();
  const assistant = new ConversableAgent({
    name: "Assistant",
    model: scriptedModel([call("get-env"), new Error("Down.")]),
  });
  const user = new ConversableAgent({ name: "User", humanInputMode: "NEVER" });
  const stored = tool({ name: "get-env", description: "A stand-in.", execute: () => "Nothing." });
  registerFunction(stored, { caller: assistant, executor: user });
  const first = user.initiateChat(assistant, { message: "Go.", store, chatId: "old", silent: true });
  await expect(first.result).rejects.toThrow("Down.");

  const resume = ["--store", folder, ...MCP, "--resume", "old"];
  expect(await finish("", [], ...resume)).toMatchObject({ code: 1, output: expect.stringContaining("Give --yes") });
  expect(await finish("", [echo("owl"), "Done."], ...resume, "--yes")).toMatchObject({
    code: 0,
    output: expect.stringContaining("Echo: owl"),
  });
});

test("a resume warns of a call that was cut off, and asks before its repeat even with --yes", async () => {
  const { folder, store } = newStore();
  const file = join(newStore().folder, "tools.ts");
  writeFileSync(file, "/** Pay. */\nexport const pay = (): string => process.exit(9);");
  const options = ["--store", folder, "--tools", file, "--yes"];
  expect((await finish("", [call("pay")], "Go.", ...options)).code).toBe(9);
  const resume = [...options, "--resume", ...(await store.list())];
  const { code, output } = await finish("n\nexit\n", [call("pay"), "Left unpaid."], ...resume);
  expect(output).toMatch(/warning: Assistant's run of pay \{\} was cut off.*warning: The same call.*Run pay \{\}\?/s);
  expect([code, output.match(/run of pay/g).length]).toEqual([0, 1]);
});
