import { spawn } from "node:child_process";
import { once } from "node:events";
import { connectMcp } from "conversable/mcp";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { call, connect, eventually, fixture, isRunning, named } from "./support.ts";

const SERVER = fixture("awkward-server.mjs");
const server = (mode = "") => ({ command: process.execPath, args: [SERVER, mode] });
const awkward = (options = {}) => connect({ ...server(), ...options });
const namesOf = ({ tools }) => tools.map(({ name }) => name);

describe("the list", () => {
  test("is read to its last page, with names made legal and distinct", async () => {
    const connection = await awkward();
    const names = namesOf(connection);
    expect(new Set(names).size).toBe(12);
    for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
    const reached = await Promise.all(connection.tools.slice(6).map((tool) => tool.invoke()));
    const long = "long".repeat(16);
    expect(reached).toEqual(["files.read", "files/read", "files_read", "web search", `${long}1`, `${long}2`]);
    expect(names.slice(8, 10)).toEqual(["files_read", "web_search"]);
  });

  test("is filtered by the server's own names, then prefixed", async () => {
    const connection = await awkward({ include: ["pid", "die", "web search"], exclude: ["die"], prefix: "a_" });
    expect(namesOf(connection)).toEqual(["a_pid", "a_web_search"]);
  });

  test.each(["include", "exclude", "needsApproval"])("must have every name in %s", async (option) => {
    await expect(awkward({ [option]: ["dye"] })).rejects.toThrow(/names "dye".*Its tools are: pid, reply/);
  });

  test("has hints, which neither waive approval nor allow a second run", async () => {
    const all = await awkward({ needsApproval: true });
    expect(all.tools.filter((tool) => tool.needsApproval !== true || tool.idempotent)).toEqual([]);
    const some = await awkward({ needsApproval: ["die"], prefix: "a" });
    expect(namesOf({ tools: some.tools.filter((tool) => tool.needsApproval) })).toEqual(["a_die"]);
    const picked = await awkward({ needsApproval: ({ name, args }) => name === "web search" && args.paid });
    expect([true, false].map((paid) => named(picked, "web_search").needsApproval({ paid }))).toEqual([true, false]);
  });
});

describe("a call", () => {
  test("keeps every kind of result", async () => {
    const connection = await awkward();
    const reply = (result) => call(connection, "reply", result);
    expect(await reply({ content: [], structuredContent: { n: 1 } })).toMatchObject({
      content: '{"n":1}',
      artifact: { structured: { n: 1 } },
    });
    expect(await reply({ content: [], isError: true })).toMatchObject({
      isError: true,
      content: expect.stringContaining("no reason"),
    });
    const media = await reply({
      content: [
        { type: "audio", mimeType: "audio/wav", data: "AAAA" },
        { type: "image", mimeType: "image/svg+xml", data: "BBBB" },
      ],
    });
    expect(media.attachments).toBeUndefined();
    expect(media.artifact.files.map(({ data }) => data)).toEqual(["AAAA", "BBBB"]);
  });

  test("that times out or is aborted is cancelled at the server, which stays usable", async () => {
    const connection = await awkward({ timeoutMs: 50_000 });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const late = call(connection, "hang");
    await eventually(async () => expect((await call(connection, "log")).content).toBe("hanging"));
    vi.advanceTimersByTime(50_000);
    vi.useRealTimers();
    expect(await late).toMatchObject({ isError: true, content: expect.stringContaining("timed out after 50000 ms") });
    const stop = new AbortController();
    const hanging = call(connection, "hang", {}, { signal: stop.signal });
    await eventually(async () => expect((await call(connection, "log")).content).toBe("hanging,cancelled,hanging"));
    stop.abort(new Error("enough"));
    await expect(hanging).rejects.toThrow("enough");
    expect((await call(connection, "log")).content).toBe("hanging,cancelled,hanging,cancelled");
  });

  test("to a server that dies fails, as do those waiting and those after", async () => {
    const connection = await awkward();
    for (const result of await Promise.all([call(connection, "hang"), call(connection, "die")])) {
      expect(result).toMatchObject({
        isError: true,
        content: expect.stringMatching(/exited with code 7.*may have had an effect/),
      });
    }
    expect((await call(connection, "pid")).content).toMatch(/did not run.*exited with code 7/);
  });

  test("works though the schema has a pattern that JavaScript cannot read", async () => {
    const reply = named(await connect(server("python")), "reply");
    expect(reply.parameters.properties.id).toEqual({ type: "string", description: "It must match (?P<id>\\d+)" });
    expect(await reply.invoke({ id: "1", content: [{ type: "text", text: "ran" }] })).toBe("ran");
    await expect(reply.invoke({ tag: "1" })).rejects.toThrow(/"tag" must match/);
  });

  test("with too large a result fails with the reason", async () => {
    expect((await call(await awkward(), "flood")).content).toMatch(/too large a message/);
  });
});

// Together, since both mostly wait out the grace periods.
describe.concurrent("closing", () => {
  test("ends a server behind a launcher, though it ignores its input's end and SIGTERM", async ({ onTestFinished }) => {
    const args = ["-c", '"$@"; exit', "sh", process.execPath, SERVER, "stubborn"];
    const connection = await connect({ command: "sh", args }, onTestFinished);
    const pid = await named(connection, "pid").invoke();
    expect(isRunning(pid)).toBe(true);
    const hanging = call(connection, "hang");
    await call(connection, "log");
    await Promise.all([connection.close(), connection[Symbol.asyncDispose]()]);
    expect(isRunning(pid)).toBe(false);
    expect((await hanging).content).toMatch(/connection was closed/);
    expect((await call(connection, "pid")).content).toMatch(/did not run.*connection was closed/);
  });

  test("happens even when the host is killed", async ({ onTestFinished }) => {
    const host = spawn(process.execPath, ["--import", "tsx", fixture("host.ts"), SERVER, "stubborn"]);
    onTestFinished(() => void host.kill("SIGKILL"));
    const [pid] = await once(host.stdout, "data");
    expect(isRunning(pid)).toBe(true);
    host.kill("SIGKILL");
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });
});

describe("connecting", () => {
  test("to a server that crashes shows its log", async () => {
    await expect(connectMcp(server("crash"))).rejects.toThrow(
      /exited with code 3. Its log ends:\nSERVICE_KEY is not set/,
    );
  });

  test("to a mute server gives up, or is aborted", async () => {
    await expect(connectMcp({ ...server("mute"), connectTimeoutMs: 100 })).rejects.toThrow(/not ready in 100 ms/);
    const signal = AbortSignal.timeout(50);
    await expect(connectMcp({ ...server("mute"), signal })).rejects.toMatchObject({ name: "TimeoutError" });
  });

  test.each([
    [{ command: "no-such-server --flag" }, /no program "no-such-server --flag".*"args"/],
    [{ ...server(), cwd: fixture("absent") }, /"cwd" is .*absent, which does not exist/],
    [{}, /either \{ command, args \}/],
    [{ command: "a", url: "http://127.0.0.1" }, /either \{ command, args \}/],
    [{ url: "localhost:3000" }, /"url" must be an http or https URL/],
    [{ command: "a", headers: { a: "b" } }, /no option "headers"/],
    [{ command: "a", env: { PORT: [1] } }, /"PORT" in "env" must be a string/],
    [{ command: "a", prefix: "a b" }, /"prefix" must be/],
  ])("with %j is refused", async (options, message) => {
    await expect(connectMcp(options)).rejects.toThrow(message);
  });
});
