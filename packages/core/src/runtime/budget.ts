import type { Finished } from "../journal/format.ts";
import type { Model, ModelReply } from "../types/model.ts";
import type { Budget } from "../types/options.ts";
import { UsageTotal } from "./usage.ts";

/** Limits multiply when agents call agents, so a run whose author set none stops here. */
export const DEFAULT_MAX_REQUESTS = 1000;

export type Billed = Pick<Model, "id" | "priced">;

/** Holds a whole run, at every depth and in every branch, to its budget. */
export class BudgetKeeper {
  /** The requests that no limit of the author's has covered since a person last typed. */
  unlimitedRequests = 0;
  /** Whether it has refused a request. */
  isSpent = false;
  readonly isGiven: boolean;
  readonly #budget: Budget;
  readonly #outer: BudgetKeeper | undefined;
  readonly #spent = new UsageTotal();
  /** Requests on their way count too, or branches would all pass the same check. */
  #inFlight = 0;

  /**
   * The `recorded` requests count from the start, since one branch may go on before another has read its own back.
   * `outer` is the budget of the run around this one, which must admit each request too.
   */
  constructor(budget?: Budget, recorded: Iterable<Pick<Finished, "kind" | "outcome">> = [], outer?: BudgetKeeper) {
    this.#budget = budget ?? {};
    this.#outer = outer;
    this.isGiven = Object.values(this.#budget).some((limit) => limit !== undefined);
    for (const { kind, outcome } of recorded) if (kind === "model") this.#spent.add((outcome as ModelReply).usage);
  }

  checkPriced(model: Billed): void {
    this.#outer?.checkPriced(model);
    if (this.#budget.cost === undefined || model.priced) return;
    throw new Error(
      `A cost budget needs prices, and ${model.id} has none. Give the model price: [input, output], or budget tokens.`,
    );
  }

  /** Whether another request may be made. One that is `unlimited` has been counted already. */
  admits(model: Billed, { isUnlimited }: { isUnlimited: boolean }): boolean {
    const hasRoom = this.#hasRoom(model, isUnlimited);
    this.isSpent ||= !hasRoom;
    return hasRoom;
  }

  #hasRoom(model: Billed, isUnlimited: boolean): boolean {
    if (this.#outer?.admits(model, { isUnlimited: false }) === false) return false;
    if (!this.isGiven) return !isUnlimited || this.unlimitedRequests <= DEFAULT_MAX_REQUESTS;
    this.checkPriced(model);
    const { tokens = Infinity, cost = Infinity, requests = Infinity } = this.#budget;
    const used = this.#spent.usage;
    return (
      used.inputTokens + used.outputTokens < tokens &&
      (used.cost ?? 0) < cost &&
      used.requests + this.#inFlight < requests
    );
  }

  begin(): void {
    this.#inFlight++;
    this.#outer?.begin();
  }

  /** Ends a request that was begun. `billed` is missing if it failed and cost nothing. */
  end(billed: Pick<ModelReply, "usage"> | undefined): void {
    this.#inFlight--;
    if (billed) this.#spent.add(billed.usage);
    this.#outer?.end(billed);
  }

  checkReported(model: Model, usage: ModelReply["usage"]): void {
    this.#outer?.checkReported(model, usage);
    if (usage || (this.#budget.tokens ?? this.#budget.cost) === undefined) return;
    throw new Error(
      `${model.id} reported no usage, so a token or cost budget cannot be kept. Budget requests instead.`,
    );
  }
}
