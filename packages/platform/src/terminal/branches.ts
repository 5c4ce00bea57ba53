const parentOf = (id: string): string => id.replace(/\.?[^.]*$/, "");

/** Numbers the chats that overlap, so that a reader can follow one of them through a transcript. */
export class Branches {
  /** For each open chat, the open chats directly inside it. The run itself is at "". */
  readonly #inside = new Map<string, Set<string>>([["", new Set()]]);
  readonly #numbers = new Map<string, number>();

  start(id: string): void {
    if (id === "") return;
    const siblings = this.#siblingsOf(id).add(id);
    this.#inside.set(id, new Set());
    if (siblings.size === 1) return;
    for (const each of siblings) if (!this.#numbers.has(each)) this.#numbers.set(each, this.#numbers.size + 1);
  }

  end(id: string): void {
    if (id === "") return;
    this.#inside.delete(id);
    this.#siblingsOf(id).delete(id);
  }

  /** The mark for what happens at a position, which is empty unless that is in a branch. */
  labelOf(id: string): string {
    if (this.#numbers.has(id)) return ` #${this.#numbers.get(id)}`;
    return id === "" || this.#numbers.size === 0 ? "" : this.labelOf(parentOf(id));
  }

  #siblingsOf(id: string): Set<string> {
    return this.#inside.get(parentOf(id)) ?? this.#siblingsOf(parentOf(id));
  }
}
