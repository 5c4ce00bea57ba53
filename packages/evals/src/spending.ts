import { type Budget, type Chat, type Usage, UsageTracker } from "#core";

/** Holds all the runs of an eval to one budget. As in one run, it is checked before each model request. */
export class Spending {
  readonly #budget: Budget;
  readonly #tracker = new UsageTracker();
  /** Requests on their way count too, or all the reruns would pass the same check. */
  #inFlight = 0;

  constructor(budget: Budget = {}) {
    this.#budget = budget;
  }

  get usage(): Usage {
    return this.#tracker.usage;
  }

  /** Counts a chat that has just been started, and aborts it before a request that the budget does not allow. */
  async watch<T>(chat: Chat<T>): Promise<T> {
    let own = 0;
    const begin = (count: number) => {
      own += count;
      this.#inFlight += count;
    };
    chat.on("stepStart", ({ kind }) => {
      if (kind !== "model") return;
      if (this.#admits()) begin(1);
      else chat.abort(new OutOfBudget());
    });
    chat.on("stepEnd", ({ kind, usage, error }) => {
      if (kind !== "model") return;
      begin(-1);
      if (usage || error === undefined) this.#tracker.addRequest(usage);
    });
    try {
      return await chat;
    } finally {
      // An abort cut these off, at a price that nobody was told.
      for (; own > 0; begin(-1)) this.#tracker.addRequest(undefined);
    }
  }

  #admits(): boolean {
    const { tokens = Infinity, cost = Infinity, requests = Infinity } = this.#budget;
    const used = this.usage;
    return (
      used.inputTokens + used.outputTokens < tokens &&
      (used.cost ?? 0) < cost &&
      used.requests + this.#inFlight < requests
    );
  }
}

export class OutOfBudget extends Error {
  constructor() {
    super("The budget ran out.");
  }
}
