export const DEFAULT_MAX_CHATS_AT_ONCE = 32;

type List = { usesOwnSlot: boolean };

/**
 * Bounds how many chats of a run's lists work at once. The chat that waits for a list lends it its own slot, so every
 * list can go on, however deeply lists are nested.
 */
export class ChatSlots {
  #shared: number;
  readonly #waiting: { list: List; start(isOwnSlot: boolean): void }[] = [];

  constructor(limit: number = DEFAULT_MAX_CHATS_AT_ONCE) {
    this.#shared = limit - 1;
  }

  /** Gives a function that starts one list's work in order, as slots come free. */
  forList(): (work: () => Promise<void>) => Promise<void> {
    const list: List = { usesOwnSlot: false };
    return async (work) => {
      const isOwnSlot = await this.#take(list);
      try {
        await work();
      } finally {
        this.#release(list, isOwnSlot);
      }
    };
  }

  #take(list: List): boolean | Promise<boolean> {
    if (!list.usesOwnSlot) {
      list.usesOwnSlot = true;
      return true;
    }
    if (this.#shared === 0) return new Promise((start) => this.#waiting.push({ list, start }));
    this.#shared--;
    return false;
  }

  #release(list: List, isOwnSlot: boolean): void {
    const at = this.#waiting.findIndex((next) => !isOwnSlot || next.list === list);
    if (at >= 0) this.#waiting.splice(at, 1)[0]?.start(isOwnSlot);
    else if (isOwnSlot) list.usesOwnSlot = false;
    else this.#shared++;
  }
}
