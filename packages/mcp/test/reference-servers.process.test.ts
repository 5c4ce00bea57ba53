import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConversableAgent, openaiChat, registerFunction } from "conversable";
import { connectMcp, type McpConnection } from "conversable/mcp";
import { strictServer } from "conversable/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { call, connect, eventually, fixture, named } from "./support.ts";

const program = (name) => createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);

describe("server-filesystem over stdio", () => {
  let root: string, folder: string, files: McpConnection;
  beforeAll(async () => {
    root = realpathSync(mkdtempSync(join(tmpdir(), "conversable-")));
    folder = mkdtempSync(join(root, "shared-"));
    files = await connectMcp({ command: process.execPath, args: [program("filesystem"), folder], prefix: "fs" });
  });
  afterAll(async () => {
    await files.close();
    rmSync(root, { recursive: true });
  });

  test("writes and reads a file", async () => {
    const path = join(folder, "a.txt");
    await named(files, "fs_write_file").invoke({ path, content: "né 😀" });
    expect(readFileSync(path, "utf8")).toBe("né 😀");
    expect(await named(files, "fs_read_text_file").invoke({ path })).toBe("né 😀");
  });

  test("a refusal is an error result for a model, and a throw for your own code", async () => {
    const path = join(root, "private.txt");
    writeFileSync(path, "private");
    const result = await call(files, "fs_read_text_file", { path });
    expect(result).toMatchObject({ isError: true, content: expect.stringMatching(/^Error: Access denied/) });
    await expect(named(files, "fs_read_text_file").invoke({ path })).rejects.toThrow(/Access denied/);
  });

  test("in a chat, a write happens only when a person approves it", async () => {
    const args = [program("filesystem"), folder];
    const { tools } = await connect({ command: process.execPath, args, needsApproval: ["write_file"] });
    const write = (name) => ({ name: "write_file", args: { path: join(folder, name), content: "text" } });
    const server = await strictServer([{ toolCalls: [write("yes"), write("no")] }, "TERMINATE"]);
    onTestFinished(() => server.close());
    const caller = new ConversableAgent({
      name: "caller",
      model: openaiChat({ model: "test", baseURL: server.baseURL }),
    });
    const humanInput = ({ toolCall }) => ({ approve: toolCall.args.path.endsWith("yes") });
    const executor = new ConversableAgent({ name: "executor", humanInput });
    for (const tool of tools) registerFunction(tool, { caller, executor });

    const { stopReason } = await executor.initiateChat(caller, { message: "Write.", silent: true });

    expect(stopReason).toBe("terminated");
    expect(["yes", "no"].map((name) => existsSync(join(folder, name)))).toEqual([true, false]);
  });

  test("arguments are validated before they are sent", async () => {
    expect((await call(files, "fs_read_text_file", { file: "a" })).content).toMatch(/"path" is required/);
  });
});

describe("server-everything over stdio", () => {
  let everything: McpConnection;
  beforeAll(async () => {
    vi.stubEnv("SERVICE_TOKEN", "secret");
    everything = await connectMcp({ command: process.execPath, args: [program("everything")], env: { GIVEN: "yes" } });
    vi.unstubAllEnvs();
  });
  afterAll(() => everything.close());

  test("a structured result is an artifact", async () => {
    const { content, artifact } = await call(everything, "get-structured-content", { location: "Chicago" });
    expect(artifact).toEqual({ structured: JSON.parse(content) });
    expect(artifact.structured.temperature).toBeTypeOf("number");
  });

  test("an image is an attachment, and its bytes stay out of the text", async () => {
    const { content, attachments } = await call(everything, "get-tiny-image");
    expect(attachments).toEqual([{ mediaType: "image/png", data: expect.stringMatching(/^iVBOR/) }]);
    expect(content).not.toContain("iVBOR");
  });

  test("links and text resources are text, and a blob is an artifact", async () => {
    expect((await call(everything, "get-resource-links", { count: 1 })).content).toContain("](demo://");
    expect((await call(everything, "get-resource-reference", { resourceType: "Text" })).content).toContain("plaintext");
    expect((await call(everything, "get-resource-reference", { resourceType: "Blob" })).artifact.files).toHaveLength(1);
  });

  test("the server gets the variables given, and no keys", async () => {
    const env = JSON.parse((await call(everything, "get-env")).content);
    expect([env.GIVEN, env.SERVICE_TOKEN]).toEqual(["yes", undefined]);
  });

  test("instructions are passed on, and a tool that runs only as a task is left out", () => {
    expect(everything.instructions).toMatch(/everything/i);
    expect(named(everything, "simulate-research-query")).toBeUndefined();
  });
});

describe("over streamable HTTP", () => {
  test("server-everything answers, ends a session on close, and fails a call when it dies", async () => {
    const server = fork(fixture("everything-on-loopback.mjs"), { silent: true, execArgv: [] });
    onTestFinished(() => void server.kill("SIGKILL"));
    let log = "";
    server.stdout.on("data", (text) => (log += text));
    const url = `http://127.0.0.1:${(await once(server, "message"))[0]}/mcp`;

    const first = await connect({ url });
    const sums = await Promise.all([1, 2, 3].map((a) => named(first, "get-sum").invoke({ a, b: 10 })));
    expect(sums).toEqual([11, 12, 13].map((sum) => expect.stringContaining(`is ${sum}`)));
    await first.close();
    await eventually(() => expect(log).toMatch(/session termination/));

    const second = await connect({ url });
    const slow = call(second, "trigger-long-running-operation", { duration: 50, steps: 1 });
    await call(second, "echo", { message: "sent after the slow call" });
    server.kill("SIGKILL");
    expect((await slow).content).toMatch(/got no result.*connection broke/);
    expect((await call(second, "echo", { message: "hi" })).content).toMatch(/got no result.*ECONNREFUSED/);
  });

  test("headers are sent, and a refusal says what to check without showing a key", async () => {
    const seen = [];
    const server = createServer((request, response) => {
      seen.push(request.headers.authorization);
      response.writeHead(401).end();
    });
    onTestFinished(() => void server.close());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const origin = `http://127.0.0.1:${server.address().port}`;
    const error = await connectMcp({
      url: `${origin}/mcp?key=secret`,
      headers: { Authorization: "Bearer secret" },
    }).catch((e) => e);
    expect(error.message).toBe(
      `Cannot connect to the MCP server (${origin}): HTTP 401. Check the credentials in "headers".`,
    );
    expect(seen).toEqual(["Bearer secret"]);
  });
});
