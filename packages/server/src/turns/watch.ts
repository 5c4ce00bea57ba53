// Notices that a paused thread has changed. Staff may answer from any process, and a store announces nothing.
import { isRetryable, type Store } from "#core";

const POLL_MS = 500;
/** However many threads wait, a process reads no more than about this many a second. */
const MAX_POLLS_A_SECOND = 500;
/** With no client waiting, the polls grow rarer with the question's age, up to this interval. */
const SLOWEST_POLL_MS = 30_000;
/** After this long with no client waiting, the turn goes on only when its user comes back. */
const UNATTENDED_MS = 24 * 60 * 60 * 1000;

let watchCount = 0;

export class Watch {
  readonly chatId: string;
  readonly length: number;
  readonly #store: Store;
  readonly #onEnd: (hasChanged: boolean) => void;
  readonly #clients = new Set<() => void>();
  #attendedAt = Date.now();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isOver = false;

  /** Watches until the journal no longer has `length` entries. */
  constructor(store: Store, chatId: string, length: number, onEnd: (hasChanged: boolean) => void) {
    this.#store = store;
    this.chatId = chatId;
    this.length = length;
    this.#onEnd = onEnd;
    watchCount++;
    this.#schedule();
  }

  get isAttended(): boolean {
    return this.#clients.size > 0;
  }

  /** Resolves when the watch ends, or `signal` aborts. */
  wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (this.#isOver || signal.aborted) return resolve();
      const leave = () => {
        this.#clients.delete(leave);
        this.#attendedAt = Date.now();
        signal.removeEventListener("abort", leave);
        resolve();
      };
      signal.addEventListener("abort", leave);
      this.#clients.add(leave);
      if (this.#clients.size === 1) this.#schedule();
    });
  }

  end({ hasChanged }: { hasChanged: boolean }): void {
    if (this.#isOver) return;
    this.#isOver = true;
    watchCount--;
    clearTimeout(this.#timer);
    this.#onEnd(hasChanged);
    for (const leave of this.#clients) leave();
  }

  #schedule(): void {
    const idleMs = this.isAttended ? 0 : Date.now() - this.#attendedAt;
    if (idleMs > UNATTENDED_MS) this.end({ hasChanged: false });
    if (this.#isOver) return;
    clearTimeout(this.#timer);
    const wanted = Math.max(POLL_MS, idleMs / 10, (1000 * watchCount) / MAX_POLLS_A_SECOND);
    this.#timer = setTimeout(() => this.#poll(), Math.min(wanted, SLOWEST_POLL_MS));
    // A question that waits must not keep a process alive.
    if (!this.isAttended) this.#timer.unref?.();
  }

  async #poll(): Promise<void> {
    try {
      // Reading the last known entry too shows a deletion.
      if ((await this.#store.read(this.chatId, this.length - 1)).length !== 1) this.end({ hasChanged: true });
    } catch (error) {
      if (!isRetryable(error)) this.end({ hasChanged: false });
    }
    this.#schedule();
  }
}
