import type { Message } from "../types/messages.ts";

/** Half of the 128 tools that OpenAI takes in a request, which leaves room for an agent's others. */
const MAX_FOUND = 64;

/** The names of the deferred tools that a chat's searches have found most recently. */
export class FoundTools {
  readonly #names = new Set<string>();

  get names(): string[] {
    return [...this.#names];
  }

  has(name: string): boolean {
    return this.#names.has(name);
  }

  add(names: readonly string[]): this {
    for (const name of names) {
      this.#names.delete(name);
      this.#names.add(name);
    }
    for (const oldest of this.#names) if (this.#names.size > MAX_FOUND) this.#names.delete(oldest);
    return this;
  }

  addFrom({ toolResults }: Message): void {
    for (const { foundTools } of toolResults ?? []) if (foundTools) this.add(foundTools);
  }
}
