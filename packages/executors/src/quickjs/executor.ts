import { setMaxListeners } from "node:events";
import { type CodeBlock, type CodeExecutor, checkOptions, defineTool, rules, type Tool } from "#core";
import { EXECUTOR_RULES, type ExecutorOptions, MAX_OUTPUT_CHARS } from "../options.ts";
import { type Outcome, unknownLanguage } from "../outcome.ts";
import { Output } from "../output.ts";
import { bindingOf, describeRuntime } from "./describe.ts";
import type { Script } from "./protocol.ts";
import { callToolDirectly, ScriptTools } from "./script-tools.ts";
import { runInThread } from "./thread.ts";

/** The options of `quickJsExecutor`. */
export type QuickJsExecutorOptions = ExecutorOptions & {
  /** Async functions for the code to call. */
  tools?: readonly Tool[];
  /** The whole memory of the engine, its own needs included. Default 64. */
  maxMemoryMb?: number;
  /** In one run. Default 1,000. */
  maxToolCalls?: number;
};

const RULES = {
  ...EXECUTOR_RULES,
  tools: rules.list,
  maxMemoryMb: rules.between(16, 2048),
  maxToolCalls: rules.wholeNumber(0),
};

/**
 * Runs JavaScript and TypeScript in QuickJS, where code can reach nothing but the tools that you give it.
 *
 * @example
 * const analyst = new ConversableAgent({ name: "Analyst", model, codeExecutor: quickJsExecutor() });
 * const { summary } = await analyst.run("Which weekday was 29 February 2000?");
 */
export function quickJsExecutor(options: QuickJsExecutorOptions = {}): CodeExecutor {
  checkOptions("quickJsExecutor()", options, RULES);
  const { timeoutMs = 10_000, maxOutputChars = MAX_OUTPUT_CHARS, maxMemoryMb = 64, maxToolCalls = 1000 } = options;
  const tools = [...(options.tools ?? [])];
  const names = tools.map((tool) => defineTool(tool).name);
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated) throw new TypeError(`quickJsExecutor() has two tools named "${repeated}". Rename one.`);
  const bindings = tools.map(bindingOf);

  return {
    description: describeRuntime(tools, options.description),
    needsApproval: options.needsApproval,
    tools,
    async execute(blocks, run) {
      const signal = run?.signal ?? new AbortController().signal;
      signal.throwIfAborted();
      const { scripts, foreign } = scriptsOf(blocks);
      const output = new Output(maxOutputChars);
      // Tools that are still running when the code ends are told to stop.
      const over = new AbortController();
      setMaxListeners(0, over.signal);
      const calls = new ScriptTools(run?.callTool ?? callToolDirectly(tools, run), over.signal);
      const setting = { timeoutMs, maxOutputChars, signal, output, answer: calls.answer.bind(calls) };
      const ran: Outcome =
        scripts.length === 0
          ? { exitCode: 0 }
          : await runInThread({ scripts, bindings, maxMemoryMb, maxToolCalls }, setting).finally(() => over.abort());
      const { exitCode, notice } = ran.exitCode === 0 && foreign ? unknownLanguage(foreign.language, "js or ts") : ran;
      const artifact = calls.withExtras.length > 0 && { artifact: { toolResults: [...calls.withExtras] } };
      return { exitCode, output: output.text(notice), ...artifact };
    },
  };
}

/** The blocks that come before the first in another language. */
function scriptsOf(blocks: CodeBlock[]): { scripts: Script[]; foreign?: CodeBlock } {
  const scripts: Script[] = [];
  for (const block of blocks) {
    const isTypeScript = /^(ts|mts|typescript)$/i.test(block.language);
    if (!isTypeScript && !/^([cm]?js|javascript|node|nodejs|)$/i.test(block.language))
      return { scripts, foreign: block };
    scripts.push({ code: block.code, isTypeScript });
  }
  return { scripts };
}
