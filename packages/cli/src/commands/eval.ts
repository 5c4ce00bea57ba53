import { Console } from "node:console";
import { resolve } from "node:path";
import { messageOf, type Store } from "#core";
import { type EvalOptions, evaluate } from "../../../evals/src/index.ts";
import { showProgress } from "../eval/progress.ts";
import { printReport } from "../eval/report.ts";
import { loadAgents } from "../load-agent.ts";
import { printJson } from "../output.ts";
import { findChat, openReader, type StoreOptions, storeAt } from "../store.ts";

type Options = StoreOptions & {
  last?: number;
  budgetTokens?: number;
  budgetCost?: number;
  budgetRequests?: number;
  concurrency?: number;
  save?: string;
};

const EXIT = { failed: 1, interrupted: 130 };

export async function evalChats(file: string, chats: string[], options: Options): Promise<void> {
  const { last, concurrency, save, json } = options;
  if (last && chats.length > 0) throw new Error("Name the chats or give --last, not both.");
  const reader = await openReader(options.store);
  const { store } = reader;
  const chatIds: string[] = [];
  for (const given of chats) chatIds.push(await findChat(reader, given));
  const isSameStore = save !== undefined && resolve(save) === resolve(options.store);
  const saveTo = save === undefined ? undefined : isSameStore ? store : await storeToSaveIn(save);

  // What the file or its hooks log must not get into the JSON.
  if (json) globalThis.console = new Console(process.stderr);
  const { agents, named } = await loadAgents(file);
  const { checks, judge, mayChange, context, hooks } = named as Partial<EvalOptions>;

  const stop = new AbortController();
  const interrupt = () => stop.abort();
  process.once("SIGINT", interrupt);
  const progress = showProgress();
  const report = await evaluate(agents, {
    ...{ store, saveTo, last, concurrency, checks, judge, mayChange, context, hooks },
    chatIds: chatIds.length > 0 ? chatIds : undefined,
    budget: { tokens: options.budgetTokens, cost: options.budgetCost, requests: options.budgetRequests },
    signal: stop.signal,
    onProgress: progress.update,
  }).finally(() => {
    progress.clear();
    process.off("SIGINT", interrupt);
  });

  if (json) printJson(report);
  else printReport(report, { save, checks, judge });
  if (!report.passed) process.exitCode = stop.signal.aborted ? EXIT.interrupted : EXIT.failed;
}

/** Fails before any rerun is paid for, if the store is out of reach. */
async function storeToSaveIn(place: string): Promise<Store> {
  try {
    const store = storeAt(place);
    await store.list();
    return store;
  } catch (cause) {
    const problem = messageOf(cause).replace(/Give --store .*/, "Give --save a folder for the reruns.");
    throw new Error(problem.replace("--store", "--save"), { cause });
  }
}
