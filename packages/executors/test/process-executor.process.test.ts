import { spawn } from "node:child_process";
import { existsSync, linkSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { processExecutor } from "conversable/executors";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { eventually, HOUR, isRunning, run, runOf, scratch, timeOutWhen } from "./support.ts";

function setUp(options = {}) {
  const workDir = join(scratch(), "work");
  return { workDir, executor: processExecutor({ workDir, sandbox: false, ...options }) };
}

const pidIn = (file) => eventually(() => Number(/^(\d+)\n/.exec(readFileSync(file, "utf8"))[1]));

afterEach(() => vi.unstubAllEnvs());

describe("blocks", () => {
  test("run in order in one folder and stop at the first failure", async () => {
    const { executor, workDir } = setUp();
    const result = await executor.execute(
      [
        { language: "sh", code: "echo apple > f.txt; echo saved" },
        { language: "python", code: "print(open('f.txt').read().strip()); raise SystemExit(3)" },
        { language: "sh", code: "touch late" },
      ],
      runOf(),
    );
    expect(result).toMatchObject({ exitCode: 3, output: "saved\napple\n" });
    expect(readdirSync(workDir)).toEqual(["f.txt"]);
  });

  test.each([
    ["bash", "[[ -n a ]] && echo 42"],
    ["sh", "printf 4 > /dev/stderr; echo 2 > /dev/stdout"],
    ["sh", "#!/usr/bin/env bash\nx=(1 42); echo $((x[1]))"],
    ["sh", "x=42\r\necho $x\r\n"],
    ["js", "if (require.main === module) console.log(require('node:path').basename('/42'))"],
    ["javascript", "import { basename } from 'node:path'; console.log(await basename('/42'))"],
    ["js", "console.log(await require('node:path').basename('/42'))"],
    ["", "print(6 * 7)"],
    ["", "#!/bin/sh\necho 42"],
    ["", "// filename: a.js\nconsole.log(42)"],
  ])("labelled %j run: %j", async (language, code) => {
    expect(await run(setUp().executor, language, code)).toMatchObject({ exitCode: 0, output: "42\n" });
  });

  test("that start with pip and have no label go to the shell", async () => {
    const bin = scratch();
    writeFileSync(join(bin, "pip"), '#!/bin/sh\necho "pip got $1"', { mode: 0o755 });
    const { executor } = setUp({ env: { PATH: `${bin}:/bin` } });
    expect((await run(executor, "", "pip list")).output).toBe("pip got list\n");
  });

  test.each([["cobol"], ["constructor"], [""]])("in the unknown language %j fail and say what runs", async (label) => {
    const result = await run(setUp().executor, label, "these are only words");
    expect(result).toEqual({
      exitCode: 1,
      output: expect.stringMatching(/Unknown language.*sh, python or javascript/),
    });
  });

  test("give standard error first, and read an empty input", async () => {
    expect((await run(setUp().executor, "sh", "cat; echo out; echo err >&2")).output).toBe("err\nout\n");
  });

  test("report a missing interpreter and a fatal signal", async () => {
    const { executor } = setUp({ python: "no-such-python" });
    expect(await run(executor, "py", "1")).toEqual({
      exitCode: 127,
      output: expect.stringContaining("no-such-python"),
    });
    expect(await run(executor, "sh", "kill $$")).toEqual({ exitCode: 143, output: "The code was killed by SIGTERM." });
  });

  test("inherit only allowed variables, and those given", async () => {
    vi.stubEnv("SERVICE_TOKEN", "secret");
    const { executor } = setUp({ env: { GIVEN: "yes", HOME: undefined } });
    const { output } = await run(executor, "sh", "env");
    expect(output).toMatch(/^GIVEN=yes$/m);
    expect(output).toMatch(/^PATH=/m);
    expect(output).not.toMatch(/secret|^HOME=/m);
  });
});

describe("limits", () => {
  test("a timeout ends an endless loop and keeps earlier output", async () => {
    const { executor, workDir } = setUp({ timeoutMs: HOUR });
    const result = await timeOutWhen(
      () => run(executor, "python", "print('early'); open('.began', 'w')\nwhile True: pass"),
      () => readFileSync(join(workDir, ".began")),
    );
    expect(result).toEqual({ exitCode: 124, output: `early\nTimeout: the code was stopped after ${HOUR} ms.` });
  });

  test("a timeout comes by the real clock", async () => {
    expect((await run(setUp({ timeoutMs: 50 }).executor, "sh", "sleep 50")).exitCode).toBe(124);
  });

  test("an abort kills children that ignore SIGTERM and keeps earlier output", async () => {
    const { executor, workDir } = setUp();
    const stop = new AbortController();
    const result = run(executor, "sh", "trap '' TERM; echo early; sleep 50 & echo $! > pid; wait", {
      signal: stop.signal,
    });
    const pid = await pidIn(join(workDir, "pid"));
    expect(isRunning(pid)).toBe(true);
    stop.abort();
    expect(await result).toMatchObject({ exitCode: 130, output: "early\nThe run was aborted." });
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });

  test("a background child ends with its block", async () => {
    const result = await run(setUp().executor, "sh", "sleep 50 & echo $!");
    expect(result.exitCode).toBe(0);
    await eventually(() => expect(isRunning(Number(result.output))).toBe(false));
  });

  test("a child that leaves the group and holds the output open does not hang the run", async () => {
    const code = `const child = require("node:child_process").spawn("sleep", ["50"], { detached: true, stdio: "inherit" });
      child.unref(); console.log(child.pid);`;
    const pid = Number((await run(setUp().executor, "js", code)).output);
    expect(isRunning(pid)).toBe(true);
    process.kill(pid);
  });

  test("code ends when the host is killed", async () => {
    const workDir = scratch();
    const program = fileURLToPath(new URL("fixtures/host.ts", import.meta.url));
    const host = spawn(process.execPath, ["--import", "tsx", program, workDir], { stdio: "inherit" });
    onTestFinished(() => void host.kill("SIGKILL"));
    const pid = await pidIn(join(workDir, "pid"));
    expect(isRunning(pid)).toBe(true);
    host.kill("SIGKILL");
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });

  test("a flood keeps its start and its end, and counts the rest", async () => {
    const { executor } = setUp({ maxOutputChars: 12 });
    const { output } = await run(executor, "sh", "echo start >&2; yes | head -c 5000000; echo final");
    expect(output).toBe("start\n\n[5000000 characters of output left out]\nfinal\n");
  });

  test("a cut never splits a character", async () => {
    const { output } = await run(setUp({ maxOutputChars: 6 }).executor, "sh", "printf 😀😀😀😀😀");
    expect(output).toBe("😀\n[6 characters of output left out]\n😀");
  });
});

describe("files", () => {
  test("made or changed by a run are its artifact", async () => {
    const { executor } = setUp({ maxArtifactBytes: 10 });
    await run(executor, "sh", "echo 1 > same; echo 1 > changed");
    const code =
      "echo 22 > changed; mkdir sub; printf '\\377' > sub/b; seq 100 > big; touch .hidden; ln -s same link; mkfifo pipe";
    expect((await run(executor, "sh", code)).artifact).toEqual({
      files: [
        { name: "big", size: 292 },
        { name: "changed", size: 3, data: new TextEncoder().encode("22\n") },
        { name: "sub/b", size: 1, data: new Uint8Array([255]) },
      ],
    });
    expect(await run(executor, "sh", "true")).toEqual({ exitCode: 0, output: "" });
  });

  test("are named by a filename comment and by no other", async () => {
    const { executor, workDir } = setUp();
    await run(executor, "sh", "# say hello\ntrue");
    expect((await run(executor, "sh", "# filename: -new/dir/a b.sh\necho ran")).output).toBe("ran\n");
    expect(readdirSync(workDir, { recursive: true })).toEqual(["-new", "-new/dir", "-new/dir/a b.sh"]);
  });

  test("that were named can be run by a later block", async () => {
    const { executor } = setUp();
    await run(executor, "sh", "# filename: greet.sh\necho hello $1");
    expect(await run(executor, "sh", "./greet.sh you")).toEqual({ exitCode: 0, output: "hello you\n" });
  });

  test.each(["../out.sh", "a/../../out.sh", "$ROOT/out.sh", "../work2/out.sh", "up/out.sh", "dangling", "."])(
    "named %s cannot leave the folder",
    async (name) => {
      const { executor, workDir } = setUp();
      const root = join(workDir, "..");
      await run(executor, "sh", "true");
      symlinkSync(root, join(workDir, "up"));
      symlinkSync(join(root, "out.sh"), join(workDir, "dangling"));
      const result = await run(executor, "sh", `# filename: ${name.replace("$ROOT", root)}\necho ran`);
      expect(result).toEqual({ exitCode: 1, output: expect.stringContaining("outside the work folder") });
      expect(readdirSync(root)).toEqual(["work"]);
    },
  );

  test("are not written through a hard link", async () => {
    const [workDir, outside] = [scratch(), join(scratch(), "kept")];
    writeFileSync(outside, "kept");
    linkSync(outside, join(workDir, "a.sh"));
    expect((await run(processExecutor({ workDir, sandbox: false }), "sh", "# filename: a.sh\ntrue")).exitCode).toBe(0);
    expect(readFileSync(outside, "utf8")).toBe("kept");
  });

  test("of runs that share a folder are kept apart", async () => {
    const { executor } = setUp();
    const results = await Promise.all(["a", "b", "c"].map((name) => run(executor, "sh", `touch ${name}; sleep 0.05`)));
    expect(results.map(({ artifact }) => artifact.files.map(({ name }) => name))).toEqual([["a"], ["b"], ["c"]]);
  });

  test("can have a folder for each chat, which no id leaves or shares", async () => {
    const root = scratch();
    const { executor } = setUp({ workDir: ({ chatId }) => `${root}/work/${chatId}` });
    const plain = ["Order-17", "ann@example.com", "곱 a"];
    const odd = [
      "",
      ".",
      "..",
      "../x",
      "a",
      "a/",
      "a/b",
      "a%2fb",
      "b/../a",
      "a\0",
      "\ud800",
      "\ud801",
      "x".repeat(300),
    ];
    for (const chatId of [...plain, ...odd]) {
      expect((await run(executor, "sh", "ls -A | grep -v block_; touch f", { chatId })).output).toBe("");
    }
    expect((await run(executor, "sh", "ls f", { chatId: "a/b" })).output).toBe("f\n");
    expect(readdirSync(root)).toEqual(["work"]);
    expect(readdirSync(join(root, "work"))).toHaveLength(plain.length + odd.length);
    for (const chatId of plain) expect(existsSync(join(root, "work", chatId, "f"))).toBe(true);
  });
});

test("bad options are refused by name", async () => {
  expect(() => processExecutor({})).toThrow(/"workDir" must be a folder's path/);
  expect(() => processExecutor({ work_dir: "x" })).toThrow(/Did you mean "workDir"/);
  expect(() => processExecutor({ workDir: "x", timeoutMs: 0 })).toThrow(/"timeoutMs" must be/);
  expect(() => setUp({ readable: ["."] })).toThrow(/"readable" limits nothing with sandbox: false/);
  expect(() => setUp({ maxMemoryMb: 64 })).toThrow(/"maxMemoryMb" limits nothing with sandbox: false/);
  const file = join(scratch(), "file");
  writeFileSync(file, "");
  await expect(run(processExecutor({ workDir: file, sandbox: false }), "sh", "true")).rejects.toThrow(
    /cannot use .* as its workDir/,
  );
});
