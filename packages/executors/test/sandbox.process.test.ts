import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { processExecutor } from "conversable/executors";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { HOUR, run, scratch, timeOutWhen } from "./support.ts";

const probe = spawnSync("bwrap", [
  "--unshare-all",
  "--unshare-user",
  "--disable-userns",
  "--ro-bind",
  "/",
  "/",
  "--proc",
  "/proc",
  "true",
]);
const sandboxed = (options = {}) => processExecutor({ workDir: scratch(), ...options });

afterEach(() => vi.unstubAllEnvs());

describe("under bubblewrap", () => {
  beforeEach(({ skip }) => {
    if (probe.status === 0) return;
    const reason = `bubblewrap is missing or cannot start: ${probe.error?.message ?? probe.stderr}`;
    if (process.env.CI === "true") throw new Error(reason);
    skip(reason);
  });

  test.each([
    ["sh", "echo 42 > f; cat f > /dev/stderr"],
    [
      "python",
      "import multiprocessing, tempfile\nmultiprocessing.Lock(); tempfile.TemporaryFile(); open('f', 'w'); print(42)",
    ],
    ["js", "require('node:fs').writeFileSync('f', ''); console.log(42)"],
  ])("%s runs and writes in its folder", async (language, code) => {
    const result = await run(sandboxed(), language, code);
    expect(result).toMatchObject({ exitCode: 0, output: "42\n", artifact: { files: [{ name: "f" }] } });
  });

  test("a write outside the folder is refused", async () => {
    const root = scratch();
    const workDir = join(root, "work");
    for (const code of ["echo x > ../out", `echo x > ${root}/out`, "ln -s .. up; echo x > up/out"]) {
      expect((await run(sandboxed({ workDir }), "sh", code)).output).toMatch(/Read-only file system/);
    }
    expect(readdirSync(root)).toEqual(["work"]);
  });

  test("the home folder is hidden, even when the work folder is inside it", async () => {
    const home = scratch();
    vi.stubEnv("HOME", home);
    writeFileSync(join(home, "notes"), "private");
    const options = { workDir: join(home, "work") };
    const code = `cat ~/notes ${home}/notes; ln -sf ${home}/notes link`;
    expect((await run(processExecutor({ ...options, sandbox: false }), "sh", code)).output).toBe("privateprivate");
    expect(await run(sandboxed(options), "sh", code)).toEqual({
      exitCode: 0,
      output: expect.not.stringContaining("private"),
    });
  });

  test("a readable folder can be read and not written", async () => {
    const data = scratch();
    writeFileSync(join(data, "f"), "given");
    const { output } = await run(sandboxed({ readable: [data] }), "sh", `cat ${data}/f; echo x > ${data}/f`);
    expect(output).toMatch(/Read-only file system\ngiven$/);
    expect(() => sandboxed({ readable: [join(data, "absent")] })).toThrow(/absent, which does not exist/);
  });

  test.each(["loopback", "Unix socket"])("a %s server that plain code reaches is out of reach", async (kind) => {
    let connections = 0;
    const server = createServer((socket) => socket.end(String(++connections)));
    onTestFinished(() => void server.close());
    const path = join(scratch(), "socket");
    await once(server.listen(kind === "loopback" ? { host: "127.0.0.1", port: 0 } : { path }), "listening");
    const address = kind === "loopback" ? { host: "127.0.0.1", port: server.address().port } : { path };
    const code = `require("node:net").connect(${JSON.stringify(address)}).pipe(process.stdout)`;
    expect(await run(sandboxed({ sandbox: false }), "js", code)).toEqual({ exitCode: 0, output: "1" });
    expect(await run(sandboxed(), "js", code)).toEqual({
      exitCode: 1,
      output: expect.stringMatching(/ECONNREFUSED|ENOENT/),
    });
    expect(connections).toBe(1);
  });

  test("the code has no capabilities and does not see the host's processes", async () => {
    const { output } = await run(
      sandboxed(),
      "sh",
      `grep CapEff /proc/self/status; test -e /proc/${process.pid} || echo unseen`,
    );
    expect(output).toMatch(/^CapEff:\s+0+\nunseen\n$/);
  });

  test("the default limits hold, and the code cannot raise them", async () => {
    const code = "ulimit -d unlimited 2> /dev/null; ulimit -d -f -u; unshare --user true 2> /dev/null || echo refused";
    expect((await run(sandboxed(), "bash", code)).output).toMatch(/ 1048576\n.* 262144\n.* 256\nrefused\n$/);
  });

  test("Node has WebAssembly and threads within the default limits", async () => {
    const code = `new WebAssembly.Memory({ initial: 1 }); new (require("node:worker_threads").Worker)("console.log(42)", { eval: true })`;
    expect(await run(sandboxed(), "js", code)).toEqual({ exitCode: 0, output: "42\n" });
  });

  test("Node starts under a low memory limit, and is held to it", async () => {
    const executor = sandboxed({ maxMemoryMb: 128 });
    expect(await run(executor, "js", "console.log(42)")).toEqual({ exitCode: 0, output: "42\n" });
    expect(
      await run(executor, "js", "globalThis.kept = Buffer.alloc(2 ** 28, 1); setTimeout(() => {}, 30000)"),
    ).toEqual({
      exitCode: 137,
      output: "The code was stopped at its limit of 128 MB of memory.",
    });
  });

  const IMPORTS = "import mmap, os, time\nMB = 2 ** 20\n";

  test("one process cannot take more memory than the limit", async () => {
    const result = await run(sandboxed({ maxMemoryMb: 64 }), "python", "bytearray(100 * 2 ** 20)");
    expect(result).toEqual({ exitCode: 1, output: expect.stringContaining("MemoryError") });
  });

  test.each([
    ["several processes", "os.fork(); os.fork(); kept = b'x' * (30 * MB)"],
    ["shared memory", "kept = mmap.mmap(-1, 100 * MB)\nfor _ in range(100): kept.write(b'x' * MB)"],
  ])("nor can %s", async (_, code) => {
    expect(await run(sandboxed({ maxMemoryMb: 64 }), "python", `${IMPORTS}${code}\ntime.sleep(30)`)).toEqual({
      exitCode: 137,
      output: "The code was stopped at its limit of 64 MB of memory.",
    });
  });

  test("memory that forked processes share counts once", async () => {
    const code = `${IMPORTS}kept = b'x' * (30 * MB); os.fork(); os.fork(); time.sleep(0.2)`;
    expect(await run(sandboxed({ maxMemoryMb: 64 }), "python", code)).toEqual({ exitCode: 0, output: "" });
  });

  test("a file stops at the limit, /dev/shm holds no more in all, and there is nowhere else to write", async () => {
    const executor = sandboxed({ maxFileSizeMb: 1 });
    expect(await run(executor, "sh", "head -c 3000000 /dev/zero > big")).toMatchObject({
      exitCode: 153,
      output: expect.stringContaining("limit of 1 MB for a file"),
      artifact: { files: [{ name: "big", size: 2 ** 20 }] },
    });
    const fill = "for name in a b; do head -c 700000 /dev/zero > /dev/shm/$name; done";
    expect((await run(executor, "sh", fill)).output).toContain("No space left");
    const elsewhere = "for at in / /tmp /var/tmp /run /dev /usr; do touch $at/f 2> /dev/null && echo $at; done; true";
    expect((await run(executor, "sh", elsewhere)).output).toBe("");
  });

  test.each([
    ["processes", "import subprocess\nfor _ in range(30): subprocess.Popen(['sleep', '30'])"],
    [
      "threads",
      "import threading\nfor _ in range(30): threading.Thread(target=time.sleep, args=[30], daemon=True).start()",
    ],
  ])("%s stop at the limit, for root too", async (_, code) => {
    const result = await run(sandboxed({ maxProcesses: 10 }), "python", `${IMPORTS}${code}\ntime.sleep(30)`);
    expect(result.output).toMatch(/limit of 10 processes|temporarily unavailable|can't start new thread/);
  });

  test("a timeout ends even a child that left the process group", async () => {
    const workDir = scratch();
    const code = "echo early; setsid sh -c 'for i in $(seq 2000); do echo $i >> ticks; sleep 0.02; done' & sleep 50";
    const result = await timeOutWhen(
      () => run(sandboxed({ workDir, timeoutMs: HOUR }), "sh", code),
      () => readFileSync(join(workDir, "ticks")),
    );
    expect(result).toMatchObject({ exitCode: 124, output: expect.stringMatching(/^early\nTimeout/) });
    const ticks = readFileSync(join(workDir, "ticks"), "utf8");
    await sleep(150);
    expect(readFileSync(join(workDir, "ticks"), "utf8")).toBe(ticks);
  });
});

test("without bubblewrap, a sandbox is refused", () => {
  vi.stubEnv("PATH", scratch());
  expect(sandboxed).toThrow(/needs bubblewrap.*apt-get install bubblewrap.*quickJsExecutor.*sandbox: false/);
});

test("when bubblewrap cannot start, nothing runs", async () => {
  const [bin, workDir] = [join(scratch(), "bin"), scratch()];
  mkdirSync(bin);
  writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho 'no namespaces' >&2; exit 1", { mode: 0o755 });
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  await expect(run(sandboxed({ workDir }), "sh", "touch ran")).rejects.toThrow(
    /cannot make a sandbox.*no namespaces.*quickJsExecutor.*sandbox: false/,
  );
  expect(existsSync(join(workDir, "ran"))).toBe(false);
});
