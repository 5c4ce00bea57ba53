// The work on one chat: read, rerun, compare, check, judge, save.
import { type Chat, ChatError, type ChatResult, type ConversableAgent, ModelError, messageOf } from "#core";
import { compare, failedChecks } from "./compare.ts";
import { askJudge } from "./judge.ts";
import type { EvalOptions } from "./options.ts";
import { type Original, readOriginal, Skip } from "./original.ts";
import { type ChatReport, sumOf, type TurnReport } from "./report.ts";
import { Rerun } from "./rerun.ts";
import { appendMissing } from "./save.ts";
import { OutOfBudget, Spending } from "./spending.ts";

const ABORTED = "The eval was stopped.";

export class Evaluation {
  readonly spending: Spending;
  readonly #agents: ReadonlyMap<string, ConversableAgent>;
  readonly #options: EvalOptions;
  #stop: string | undefined;

  constructor(agents: ReadonlyMap<string, ConversableAgent>, options: EvalOptions) {
    this.spending = new Spending(options.budget);
    this.#agents = agents;
    this.#options = options;
  }

  /** Why some chats were not evaluated, through no fault of theirs. */
  get stop(): string | undefined {
    return this.#stop ?? (this.#options.signal?.aborted ? ABORTED : undefined);
  }

  /** It never rejects, so that one chat's trouble costs no other its report. */
  async evaluate(chatId: string): Promise<ChatReport> {
    const turns: TurnReport[] = [];
    let [original, rerun]: [Original?, Rerun?] = [];
    let trouble: Pick<ChatReport, "status" | "problem"> | undefined;
    try {
      if (this.stop) throw new Skip(this.stop);
      original = await readOriginal(chatId, this.#options.store, this.#agents);
      rerun = await Rerun.of(original);
      await this.#rerun(chatId, rerun, turns);
    } catch (error) {
      trouble = this.#troubleOf(error);
    }
    let rerunId: string | undefined;
    try {
      if (original && rerun && (turns.length > 0 || trouble?.status !== "skipped"))
        rerunId = await this.#save(original, rerun);
    } catch (error) {
      trouble = { status: "failed", problem: trouble?.problem ?? `Its rerun was not saved. ${messageOf(error)}` };
    }

    const hasRegressed = turns.some(({ regressions }) => regressions.length > 0);
    const status = hasRegressed
      ? "regressed"
      : (trouble?.status ?? (turns.some(({ isChanged }) => isChanged) ? "changed" : "same"));
    const usageOf = (side: "before" | "after") => sumOf(turns.map((turn) => turn[side].usage));
    return {
      chatId,
      status,
      ...(trouble && { problem: trouble.problem }),
      turns,
      skippedTurns: original?.skippedTurns ?? [],
      usage: { before: usageOf("before"), after: usageOf("after") },
      ...(rerunId && { rerunId }),
    };
  }

  /** Adds each turn as it is compared, so that an error in a later one loses none. */
  async #rerun(chatId: string, rerun: Rerun, turns: TurnReport[]): Promise<void> {
    const { checks = {}, mayChange = [], judge, context: given, hooks, logger, signal, budget } = this.#options;
    const context: unknown = typeof given === "function" ? await given(chatId) : given;
    // Each run is given the whole budget too, so that it refuses a model whose spending cannot be counted.
    const shared = { logger, signal, budget };
    const watch = <T extends ChatResult>(chat: Chat<T>) => this.#watch(chat);

    for await (const [before, after] of rerun.run({
      agents: this.#agents,
      options: { ...shared, context, hooks },
      watch,
    })) {
      const turn = compare(chatId, before, after, mayChange);
      turn.regressions.push(...(await failedChecks(checks, turn)));
      turns.push(turn);
      if (!judge || !turn.isChanged || turn.regressions.length > 0) continue;
      const { output } = await watch(askJudge(judge, turn, turns.slice(0, -1), shared)).catch((cause) => {
        throw cause instanceof OutOfBudget
          ? cause
          : new Error(`The judge gave no verdict: ${messageOf(cause)}`, { cause });
      });
      turn.verdict = output as NonNullable<TurnReport["verdict"]>;
      if (turn.verdict.isWorse) turn.regressions.push(`The judge finds it worse: ${turn.verdict.reason}`);
    }
  }

  async #watch<T extends ChatResult>(chat: Chat<T>): Promise<T> {
    const result = await this.spending.watch(chat).catch((error: unknown) => {
      const cause = error instanceof ChatError ? error.cause : undefined;
      if (cause instanceof ModelError && (cause.code === "auth" || cause.code === "quota"))
        this.#stop ??= "A model refused its key or is out of credit, so the eval was stopped.";
      throw cause instanceof OutOfBudget ? cause : error;
    });
    // Without a budget, that is a run's default limit on requests, and so a regression.
    const hasBudget = Object.values(this.#options.budget ?? {}).some((limit) => limit !== undefined);
    if (result.stopReason === "budget" && hasBudget) throw new OutOfBudget();
    return result;
  }

  #troubleOf(error: unknown): Pick<ChatReport, "status" | "problem"> {
    if (error instanceof OutOfBudget) this.#stop ??= error.message;
    if (error instanceof Skip || error instanceof OutOfBudget) return { status: "skipped", problem: error.message };
    if (this.#options.signal?.aborted) return { status: "skipped", problem: ABORTED };
    return { status: "failed", problem: messageOf(error) };
  }

  async #save({ chatId, entries }: Original, rerun: Rerun): Promise<string | undefined> {
    const { store, saveTo } = this.#options;
    if (!saveTo) return undefined;
    if (saveTo !== store) await appendMissing(saveTo, chatId, entries);
    await appendMissing(saveTo, rerun.id, await rerun.entries());
    return rerun.id;
  }
}
