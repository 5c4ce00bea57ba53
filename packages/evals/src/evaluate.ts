import { type ContextOf, type ConversableAgent, forEachLimited, type ListOf } from "#core";
import { agentsByName } from "./agents.ts";
import { Evaluation } from "./evaluation.ts";
import { checkEvalOptions, type EvalOptions } from "./options.ts";
import { type ChatReport, type EvalReport, sumOf } from "./report.ts";
import { listOriginals } from "./select.ts";

const DEFAULT_CONCURRENCY = 4;

/** Makes `context` a required option if the agents need one. */
type OptionsFor<Context> = EvalOptions<Context> &
  (undefined extends Context ? unknown : Required<Pick<EvalOptions<Context>, "context">>);

/**
 * Reruns stored chats and threads with today's agents, and reports what changed. Models are live, no tool runs, and no
 * original is changed. It is a regression if a turn runs other calls, loses its answer, stops at a limit, gives another
 * typed value, fails a check or is judged worse. Other wording alone is none.
 *
 * @example
 * const report = await evaluate(support, { store, last: 100, budget: { tokens: 500_000 } });
 * if (!report.passed) throw new Error(report.failures.join("\n"));
 */
export function evaluate<Agents extends ConversableAgent>(
  agents: Agents | ListOf<Agents>,
  options: NoInfer<OptionsFor<ContextOf<Agents>>>,
): Promise<EvalReport>;
export async function evaluate(agents: unknown, options: EvalOptions): Promise<EvalReport> {
  const byName = agentsByName(agents);
  checkEvalOptions(options);
  const { store, chatIds, last, concurrency = DEFAULT_CONCURRENCY, signal, onProgress } = options;
  const ids = chatIds ? [...new Set(chatIds)] : (await listOriginals(store, signal)).slice(0, last);
  const evaluation = new Evaluation(byName, options);

  const reports = new Map<string, ChatReport>();
  let failure: { error: unknown } | undefined;
  await forEachLimited(ids, concurrency, async (chatId) => {
    if (failure) return;
    const chat = await evaluation.evaluate(chatId);
    reports.set(chatId, chat);
    try {
      onProgress?.({ done: reports.size, total: ids.length, chat, spent: evaluation.spending.usage });
    } catch (error) {
      // No request may go on after the promise has rejected.
      failure ??= { error };
    }
  });
  if (failure) throw failure.error;

  const chats = ids.map((id) => reports.get(id) as ChatReport);
  const failures = failuresOf(chats, { stop: evaluation.stop, areNamed: chatIds !== undefined });
  const usageOf = (side: "before" | "after") => sumOf(chats.map(({ usage }) => usage[side]));
  const usage = { before: usageOf("before"), after: usageOf("after"), spent: evaluation.spending.usage };
  return { passed: failures.length === 0, failures, chats, usage };
}

function failuresOf(chats: ChatReport[], { stop, areNamed }: { stop?: string; areNamed: boolean }): string[] {
  const failures = chats.flatMap(({ chatId, status, problem, turns }) => {
    const isOnly = turns.length === 1 && turns[0]?.number === 1;
    const regressions = turns.flatMap(({ number, regressions }) =>
      regressions.map((regression) => `${chatId}${isOnly ? "" : `, turn ${number}`}: ${regression}`),
    );
    const counts = problem !== undefined && problem !== stop && (status !== "skipped" || areNamed);
    return counts ? [...regressions, `${chatId}: ${problem}`] : regressions;
  });
  const left = stop ? chats.filter(({ problem }) => problem === stop).length : 0;
  if (left > 0) return [...failures, `${stop} ${left} of ${chats.length} chats were not evaluated to their end.`];
  if (failures.length > 0 || chats.some(({ status }) => status !== "skipped")) return failures;
  const [first] = chats;
  const cause = first ? `Every chat was skipped, such as ${first.chatId}: ${first.problem}` : "There are no chats.";
  return [`Nothing was evaluated. ${cause}`];
}
