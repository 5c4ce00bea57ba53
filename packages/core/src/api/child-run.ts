// A run with a `parent`: one that a tool starts, and that is part of the chat around that tool.
import { BudgetKeeper } from "../runtime/budget.ts";
import type { ChildRuns } from "../runtime/child-runs.ts";
import { applyHooks, HOOK_NAMES } from "../runtime/hooks.ts";
import type { Run, Scope } from "../runtime/run.ts";
import { UsageTracker } from "../runtime/usage.ts";
import { CHILD_RUNS } from "../tools/run.ts";
import type { Hook, HookName, RunHooks } from "../types/hooks.ts";
import type { RunOptions } from "../types/options.ts";
import type { ChatResult } from "../types/result.ts";
import type { RunConfig } from "./opening.ts";

/** Nothing if there is no parent, or if that is a tool outside any chat. */
export function siblingsOf({ parent }: RunOptions): ChildRuns | undefined {
  return (parent as { [CHILD_RUNS]?: ChildRuns } | undefined)?.[CHILD_RUNS];
}

/** The options with the parent's signal and context, which even a tool outside a chat has. */
export function withParent(options: RunOptions): RunOptions {
  const { parent, signal, context = parent?.context } = options;
  if (!parent) return options;
  return { ...options, context, signal: signal ? AbortSignal.any([signal, parent.signal]) : parent.signal };
}

/**
 * It reads whatever it does not have from the run around it, such as the state. A failure is not shared: when another
 * branch fails, the tool in hand is finished, with its runs.
 */
export function childRun({ chat }: ChildRuns, own: Pick<Run, "options" | "signal" | "emit" | "wrapStep">): Run {
  const outer = chat.run;
  const { context, hooks, parent, logger } = own.options;
  return Object.assign(Object.create(outer), {
    options: { ...outer.options, context, parent, hooks: bothHooks(hooks, outer.options.hooks) },
    signal: own.signal,
    logger: logger?.child({ chatId: outer.chatId }) ?? outer.logger,
    emit(type, payload) {
      own.emit(type, payload);
      outer.emit(type, payload);
    },
    wrapStep: (id, work) => outer.wrapStep(id, () => own.wrapStep(id, work)),
    depth: chat.depth + 1,
    tracker: new UsageTracker(chat.tracker),
    results: [],
    interrupt: undefined,
    failure: undefined,
    failedTranscript: undefined,
  } satisfies Partial<Run>);
}

export async function executeChild(
  siblings: ChildRuns,
  run: Run,
  { config, budget }: { config: RunConfig } & Pick<RunOptions, "budget">,
  runChats: (scope: Scope, opened: { config: RunConfig }) => Promise<ChatResult[]>,
): Promise<ChatResult[]> {
  const scope = await siblings.scopeFor(run, config.configs);
  if (budget) run.budget = new BudgetKeeper(budget, scope.steps.recorded(), run.budget);
  const configs = config.configs.map((each) => ({ ...each, isComputed: true }));
  const results = await runChats(scope, { config: { ...config, configs } });
  // A result that is made of cut-off runs would stand for good, so a tool that can start again waits for more budget.
  if (run.interrupt?.stopReason === "budget" && siblings.chat.run.budget.isSpent && scope.steps.canPause)
    siblings.pause ??= run.interrupt;
  if (run.interrupt?.stopReason !== "paused") return results;
  siblings.pause = run.interrupt;
  throw new Error("The chat has paused. When it resumes, this tool starts again and this run goes on.");
}

function bothHooks(inner: RunHooks | undefined, outer: RunHooks | undefined): RunHooks | undefined {
  if (!inner || !outer) return inner ?? outer;
  const joined = (HOOK_NAMES as HookName[]).flatMap((name) => {
    const hooks = [inner[name], outer[name]].filter(Boolean) as Hook<HookName>[];
    const hook: Hook<HookName> = (value, state) => applyHooks(name, hooks, value, state);
    return hooks.length > 0 ? [[name, hook]] : [];
  });
  return Object.fromEntries(joined);
}
