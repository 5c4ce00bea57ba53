import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launch, root, scratchFolder } from "../../packages/core/test/process.ts";
import { blocksOf } from "../../packages/entry/test/snippets.ts";
import { connect } from "../../packages/server/test/clients/ai-sdk.ts";
import { scriptedEndpoint } from "./run-example.ts";

/** Runs one of the guide's servers as it is written, with a sign-in, on a free port of loopback. */
const RUNNER = `
  import { Server } from "node:net";
  import { createJiti } from "jiti";
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    return listen.call(this, 0, "127.0.0.1", () => console.log("Port", this.address().port));
  };
  globalThis.findSession = async (cookie) => (cookie ? { userId: cookie } : undefined);
  process.chdir(import.meta.dirname);
  const alias = { "conversable/server": "${root}dist/server/src/index.js", conversable: "${root}dist/entry/src/index.js" };
  await createJiti(import.meta.url, { fsCache: false, alias }).import(process.argv[2]);`;

test.each(["node.ts", "hono.ts"])("the guide's %s serves useChat in ten lines", async (name) => {
  const folder = scratchFolder();
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  const files = blocksOf("docs/guides/frontends.md").filter(({ file }) => file);
  for (const { file, code } of [...files, { file: "run.mjs", code: RUNNER }]) writeFileSync(join(folder, file), code);
  const lines = files
    .find(({ file }) => file === name)
    .code.trim()
    .split("\n");
  expect(lines.length).toBeLessThanOrEqual(10);

  const { env } = await scriptedEndpoint(["Hello."]);
  const command = [process.execPath, "--import", "./scripts/loopback-only.mjs", join(folder, "run.mjs"), `./${name}`];
  const url = `http://127.0.0.1:${(await launch(command, env).printed(/Port (\d+)\n/))[1]}`;
  const headers = { cookie: "ada" };
  expect((await (await connect(url, { threadId: "one", headers })).send("Hi.")).text).toBe("Hello.");
  expect(await (await fetch(`${url}/api/chat/one/messages`, { headers })).json()).toHaveLength(2);
  expect((await fetch(`${url}/api/chat/one/messages`)).status).toBe(401);
});
