// Runs one tool chat from the packed package on each runtime that is not Node, and from bundles.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { strictServer } from "conversable/testing";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";
import { launchChromium } from "../../inspector/test/chromium.ts";
import { pack, run } from "./packed.ts";

const PROGRAMS = ["bun@1.5.0", "deno@2.9.6", "workerd@1.20261211.1", "esbuild@0.28.2"];
const COMPATIBILITY_DATE = "2024-01-01";
const QUIET = { DO_NOT_TRACK: "1", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" };

/** It opens the chat a second time, so the bytes that it reports have been through the journal. */
const CHAT = `
import { ConversableAgent, memoryStore, openaiChat, Type, tool, withArtifact } from "conversable";

export async function chat(baseURL) {
  const draw = tool({
    name: "draw",
    description: "Draw a picture.",
    parameters: Type.Object({ size: Type.Integer() }),
    execute: ({ size }) => withArtifact("Drew " + size + ".", Uint8Array.from({ length: size }, (_, at) => at)),
  });
  const model = openaiChat({ model: "m", baseURL, maxRetries: 0 });
  // Long enough that the request is sent as bytes.
  const systemMessage = "Paint well. ".repeat(10000);
  const painter = new ConversableAgent({ name: "Painter", systemMessage, model, tools: [draw] });
  const options = { store: memoryStore(), chatId: "one" };
  let streamed = "";
  await painter.run("Draw.", options).on("textDelta", ({ text }) => (streamed += text));
  const { summary, artifacts: [bytes] } = await painter.run("Draw.", options);
  return "RESULT " + JSON.stringify({ streamed, summary, isBytes: bytes instanceof Uint8Array, bytes: [...bytes] });
}`;

const project = mkdtempSync(join(tmpdir(), "conversable-"));
const write = (name, text) => writeFileSync(join(project, name), text);
const exec = (name, args, env = {}) =>
  run(project, join(project, "node_modules/.bin", name), args, { ...QUIET, DENO_DIR: join(project, ".deno"), ...env });

beforeAll(async () => {
  write("package.json", '{ "type": "module" }');
  write("chat.js", CHAT);
  await run(project, "npm", ["install", "--no-audit", "--no-fund", await pack(project), ...PROGRAMS], QUIET);
});
afterAll(() => rmSync(project, { recursive: true, force: true }));

const TARGETS = {
  browser: { platform: "browser" },
  workerd: { platform: "browser", conditions: ["workerd", "worker"] },
  node: { platform: "node" },
};

async function bundle(contents, target) {
  const { build } = createRequire(join(project, "package.json"))("esbuild");
  const options = { bundle: true, format: "esm", write: false, logLevel: "silent", ...TARGETS[target] };
  const { outputFiles, warnings } = await build({ stdin: { contents, resolveDir: project }, ...options });
  expect(warnings).toEqual([]);
  return outputFiles[0].text;
}

const mainFor = (url) => `import { chat } from "./chat.js"; console.log(await chat("${url}"));`;

/** Each gives what the chat printed. None may reach any address but the server's. */
const RUNTIMES = {
  Bun(url) {
    write("bun.js", mainFor(url));
    return exec("bun", ["--no-install", "bun.js"]);
  },

  Deno(url) {
    write("deno.js", mainFor(url));
    return exec("deno", ["run", "--no-prompt", "--allow-env", `--allow-net=${url.host}`, "deno.js"]);
  },

  async workerd(url) {
    const worker = `import { chat } from "./chat.js";
      export default { test: async () => console.log(await chat("${url}")) };`;
    write("worker.js", await bundle(worker, "workerd"));
    write(
      "config.capnp",
      `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (services = [
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed "worker.js")],
          compatibilityDate = "${COMPATIBILITY_DATE}",
          globalOutbound = "model",
        )),
        (name = "model", external = (address = "${url.host}", http = ())),
      ]);`,
    );
    return exec("workerd", ["test", "config.capnp"]);
  },

  async Chromium(url) {
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    // The server has no CORS headers, so the page stands at its origin.
    const serve = (path, contentType, body) =>
      page.route(url.origin + path, (route) => route.fulfill({ contentType, body }));
    await serve("/", "text/html", '<link rel="icon" href="data:,">');
    await serve("/chat.js", "text/javascript", await bundle(CHAT, "browser"));
    await page.goto(url.origin);
    return page.evaluate(`import("/chat.js").then(({ chat }) => chat("${url}"))`);
  },

  async "Node, from an ES module bundle with CONVERSABLE_LOG set"(url) {
    // Outside the project, where nothing that the bundle left out could be found.
    const folder = scratchFolder();
    writeFileSync(join(folder, "main.mjs"), await bundle(mainFor(url), "node"));
    const output = await run(folder, process.execPath, ["main.mjs"], { CONVERSABLE_LOG: "debug" });
    expect(output).toContain('"msg":"tool step ended"');
    return output;
  },
};

test.each(Object.keys(RUNTIMES))("a tool chat runs on %s", async (runtime) => {
  const server = await strictServer([{ toolCalls: [{ name: "draw", args: { size: 256 } }] }, "It is drawn."]);
  onTestFinished(() => server.close());
  const output = await RUNTIMES[runtime](new URL(server.baseURL));
  expect(JSON.parse(/(?<=RESULT ).*/.exec(output)[0])).toEqual({
    streamed: "It is drawn.",
    summary: "It is drawn.",
    isBytes: true,
    bytes: [...Array(256).keys()],
  });
  expect(server.requests[1].messages.at(-1)).toMatchObject({ role: "tool", content: "Drew 256." });
  server.assertDone();
});

test.each(["browser", "workerd"])(
  "all that the web is offered bundles for %s, with nothing from Node",
  async (target) => {
    const source = `export * from "conversable";
    export * from "conversable/ai-sdk";
    export { scriptedModel } from "conversable/testing";`;
    const code = await bundle(source, target);
    expect(code).toMatch(/export \{.*ConversableAgent.*fromAiSdk.*scriptedModel/s);
    expect(code).not.toMatch(/(from |import\(|require\()"node:/);
  },
);
