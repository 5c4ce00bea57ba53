import { comparePositions, type Finished } from "../journal/format.ts";
import type { Message } from "../types/messages.ts";
import type { ModelReply } from "../types/model.ts";
import type { ChatResult, Usage } from "../types/result.ts";

/** The sum of some requests' usage. */
export class UsageTotal {
  #inputTokens = 0;
  #outputTokens = 0;
  #cachedInputTokens = 0;
  #reasoningTokens = 0;
  #requests = 0;
  #cost = 0;
  #priced = 0;
  #unreported = 0;

  get usage(): Usage {
    return {
      inputTokens: this.#inputTokens,
      outputTokens: this.#outputTokens,
      ...(this.#cachedInputTokens > 0 && { cachedInputTokens: this.#cachedInputTokens }),
      ...(this.#reasoningTokens > 0 && { reasoningTokens: this.#reasoningTokens }),
      requests: this.#requests,
      ...(this.#priced > 0 && this.#priced === this.#requests - this.#unreported && { cost: this.#cost }),
      ...(this.#unreported > 0 && { incomplete: true }),
    };
  }

  add(usage: ModelReply["usage"]): void {
    this.#requests++;
    this.#inputTokens += usage?.inputTokens ?? 0;
    this.#outputTokens += usage?.outputTokens ?? 0;
    this.#cachedInputTokens += usage?.cachedInputTokens ?? 0;
    this.#reasoningTokens += usage?.reasoningTokens ?? 0;
    this.#cost += usage?.cost ?? 0;
    if (usage?.cost !== undefined) this.#priced++;
    if (!usage) this.#unreported++;
  }
}

type Lists = Required<Pick<ChatResult, "artifacts" | "pending" | "unknownOutcomes" | "unrecordedCalls">>;

/** What a chat has used, made and left open. Whatever is added also counts for the chats around it. */
export class UsageTracker {
  readonly #parent: UsageTracker | undefined;
  readonly #total = new UsageTotal();
  readonly #byAgent = new Map<string, UsageTotal>();
  readonly #items: { list: keyof Lists; id: string; item: unknown }[] = [];

  constructor(parent?: UsageTracker) {
    this.#parent = parent;
  }

  get usage(): Usage {
    return this.#total.usage;
  }

  get usageByAgent(): Record<string, Usage> {
    return Object.fromEntries(Array.from(this.#byAgent, ([agent, { usage }]) => [agent, usage]));
  }

  addRequest(usage: ModelReply["usage"], agent = ""): void {
    this.#total.add(usage);
    if (!this.#byAgent.has(agent)) this.#byAgent.set(agent, new UsageTotal());
    this.#byAgent.get(agent)?.add(usage);
    this.#parent?.addRequest(usage, agent);
  }

  addRequestsIn(steps: Iterable<Pick<Finished, "kind" | "agent" | "outcome">>): this {
    for (const { kind, agent, outcome } of steps)
      if (kind === "model") this.addRequest((outcome as ModelReply).usage, agent);
    return this;
  }

  /** `id` is the position at which the item came about. */
  add<List extends keyof Lists>(list: List, id: string, item: Lists[List][number]): void {
    this.#items.push({ list, id, item });
    this.#parent?.add(list, id, item);
  }

  addArtifactsOf(message: Message, id: string): void {
    for (const { artifact } of [message, ...(message.toolResults ?? [])])
      if (artifact !== undefined) this.add("artifacts", id, artifact);
  }

  /** In the order of the chat, whichever of several branches got there first. */
  list<List extends keyof Lists>(wanted: List): Lists[List] {
    const items = this.#items.filter(({ list }) => list === wanted);
    return items.sort((a, b) => comparePositions(a.id, b.id)).map(({ item }) => item) as Lists[List];
  }
}
