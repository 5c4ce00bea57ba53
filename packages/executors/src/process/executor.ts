import { resolve } from "node:path";
import { type CodeBlock, type CodeExecutor, type CodeResult, checkOptions, isRecord, rules, type ToolRun } from "#core";
import { EXECUTOR_RULES, type ExecutorOptions, MAX_OUTPUT_CHARS } from "../options.ts";
import { ABORTED, type Outcome, timedOut } from "../outcome.ts";
import { Output } from "../output.ts";
import { openChatFolder, openFolder, runExclusively } from "./folder.ts";
import type { Limits } from "./limits.ts";
import { filesMadeSince, listFiles } from "./made-files.ts";
import { type BlockContext, runBlock } from "./run-block.ts";
import { Sandbox } from "./sandbox.ts";

/** The options of `processExecutor`. */
export type ProcessExecutorOptions = ExecutorOptions &
  Partial<Limits> & {
    /**
     * Where code runs; made if missing. A function can give each chat or user a folder of its own. The `chatId` that it
     * gets is escaped, so that it is always one name in a path.
     */
    workDir: string | { of(run: ToolRun): string }["of"];
    /** Code runs under bubblewrap, with no network and only `workDir` writable. `false` lets it do whatever you can. */
    sandbox?: boolean;
    /** Files and folders that the sandbox may also read. */
    readable?: string[];
    /** Variables to add to the few that code inherits. `undefined` removes one. */
    env?: Record<string, string | undefined>;
    /** The Python program, such as a virtual environment's. Default `python3`. */
    python?: string;
    /** How many bytes of the files that a run made come back with it. Default 10 MB. */
    maxArtifactBytes?: number;
  };

const isPath = (value: unknown): value is string => typeof value === "string" && value !== "";

const RULES = {
  ...EXECUTOR_RULES,
  workDir: rules.either(rules.rule("a folder's path", isPath), rules.callback),
  sandbox: rules.flag,
  readable: rules.rule("an array of paths", (value) => Array.isArray(value) && value.every(isPath)),
  env: rules.rule("an object of strings", (value) => {
    return isRecord(value) && Object.values(value).every((text) => text === undefined || typeof text === "string");
  }),
  python: rules.rule("a program's name or path", isPath),
  maxArtifactBytes: rules.wholeNumber(0),
  maxMemoryMb: rules.between(16, 2 ** 24),
  maxFileSizeMb: rules.between(1, 2 ** 24),
  maxProcesses: rules.between(4, 2 ** 22),
};

const SANDBOX_OPTIONS = ["readable", "maxMemoryMb", "maxFileSizeMb", "maxProcesses"] as const;

/** What programs need to start. Keys and tokens are in other variables. */
const INHERITED = /^(PATH|HOME|LANG|LC_(ALL|CTYPE)|TZ|TMPDIR|VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION))$/;

/**
 * Runs sh, Python and Node as child processes, in a sandbox unless `sandbox` is false.
 *
 * @example
 * const codeExecutor = processExecutor({ workDir: ({ chatId }) => `work/${chatId}`, needsApproval: true });
 */
export function processExecutor(options: ProcessExecutorOptions): CodeExecutor {
  checkOptions("processExecutor()", options, RULES, ["workDir"]);
  if (process.platform === "win32") {
    throw new Error("processExecutor() needs Linux or macOS. On Windows, use WSL or quickJsExecutor().");
  }
  const { timeoutMs = 60_000, maxOutputChars = MAX_OUTPUT_CHARS, maxArtifactBytes = 10_000_000 } = options;
  const sandbox = sandboxOf(options);
  const workDir = isPath(options.workDir) ? resolve(options.workDir) : options.workDir;
  const python = options.python?.includes("/") ? resolve(options.python) : (options.python ?? "python3");

  return {
    description: options.description,
    needsApproval: options.needsApproval,
    async execute(blocks, run) {
      const folder = await (typeof workDir === "string" ? openFolder(workDir) : openChatFolder(workDir, run));
      const signal = run?.signal ?? new AbortController().signal;
      const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
      const env = { ...Object.fromEntries(inherited), ...options.env };
      return runExclusively(folder, signal, async () => {
        await sandbox?.check(folder);
        const before = await listFiles(folder);
        const result = await runBlocks(blocks, { folder, env, python, sandbox, signal, maxOutputChars }, timeoutMs);
        const files = await filesMadeSince(before, folder, maxArtifactBytes);
        return files.length > 0 ? { ...result, artifact: { files } } : result;
      });
    },
  };
}

function sandboxOf(options: ProcessExecutorOptions): Sandbox | undefined {
  const { sandbox = true, readable = [], maxMemoryMb = 1024, maxFileSizeMb = 256, maxProcesses = 256 } = options;
  if (sandbox) return new Sandbox(readable, { maxMemoryMb, maxFileSizeMb, maxProcesses });
  const unused = SANDBOX_OPTIONS.find((name) => options[name] !== undefined);
  if (unused) throw new TypeError(`processExecutor(): "${unused}" limits nothing with sandbox: false. Remove one.`);
  return undefined;
}

async function runBlocks(blocks: CodeBlock[], context: BlockContext, timeoutMs: number): Promise<CodeResult> {
  const output = new Output(context.maxOutputChars);
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(timedOut(timeoutMs)), timeoutMs);
  const onAbort = () => stop.abort(ABORTED);
  context.signal.addEventListener("abort", onAbort);
  if (context.signal.aborted) onAbort();
  try {
    let outcome: Outcome = { exitCode: 0 };
    for (const block of blocks) {
      if (!stop.signal.aborted) outcome = await runBlock(block, { ...context, signal: stop.signal }, output);
      if (stop.signal.aborted) outcome = stop.signal.reason;
      if (outcome.exitCode !== 0) break;
    }
    return { exitCode: outcome.exitCode, output: output.text(outcome.notice) };
  } finally {
    clearTimeout(timer);
    context.signal.removeEventListener("abort", onAbort);
  }
}
