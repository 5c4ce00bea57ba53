/** Beyond this many requests in flight, more start in batches, so that a refusal is read before a whole crowd is sent. */
const FREE_BURST = 32;
const BATCH = 16;
/** Where the limit may fall to at the first refusal, if few requests were in flight. */
const FIRST_FLOOR = 8;
/** After this long with no refusal, an idle model forgets its limit. */
const CALM_MS = 10_000;
/** After that, and this many rounds of replies, a busy one doubles it with each round. */
const CALM_ROUNDS = 8;
/** Providers count by the minute, so one that has taken a request this recently will soon take another. */
const LONGEST_WINDOW_MS = 65_000;
/** A request was taken if it is still in flight when one that was sent this much later is refused. */
const HEAD_START_MS = 200;
/** After this many refusals, a request that rests alone lets another by, to learn whether the fault is its own. */
const REFUSALS_BEFORE_PROBE = 3;
/** A request that later ones have passed this often is refused for what it is, such as its size. */
const MAX_OVERTAKEN = 6;

/** One request's place among those in flight. */
export type Slot = {
  /** Whether other requests were under way at any time since it came. */
  isInCrowd: boolean;
  sentAt: number;
  /** The limit at that time. */
  sentUnder: number;
  refusals: number;
  refusedAt: number;
  /** How often it was refused again after a request that was sent meanwhile had been answered. */
  overtaken: number;
  /** Set once its refusals seem to be about the request, and not about the load. */
  isSingledOut?: boolean;
};

type Queue = Map<Slot, () => void>;

/**
 * Sends freely until the provider refuses a request. From then on it keeps about as many in flight as the provider
 * took, and tries a few more as replies come. Requests wait in order, and those that are tried again go first.
 */
export class Throttle {
  readonly #max: number;
  /** The oldest first. */
  readonly #inFlight = new Set<Slot>();
  /** Those that wait out a refusal. They keep their places, so a provider that says to wait gets a rest. */
  readonly #resting = new Set<Slot>();
  readonly #retrying: Queue = new Map();
  readonly #waiting: Queue = new Map();
  #limit = Infinity;
  #batchLeft = BATCH;
  #refusedAt = -Infinity;
  #limitThen = 0;
  #answersSince = 0;
  #takenAt = -Infinity;
  /** When the latest request that has been answered was sent. */
  #newestAnswered = -Infinity;
  /** When a request last had its first refusal. */
  #newestRefused = -Infinity;

  constructor(max: number) {
    this.#max = max;
  }

  /** Runs `work` when there is room. An abort takes it out of the queue. */
  async run<T>(signal: AbortSignal, work: (slot: Slot) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#running === 0 && this.#isCalm) this.#limit = Infinity;
    const slot = {
      isInCrowd: this.#running > 0,
      sentAt: 0,
      sentUnder: 0,
      refusals: 0,
      refusedAt: Infinity,
      overtaken: 0,
    };
    try {
      if (this.#hasQueue || !this.#admit(slot)) await this.#turn(slot, this.#waiting, signal);
      return await work(slot);
    } finally {
      this.#inFlight.delete(slot);
      this.#startWaiting();
    }
  }

  answered({ sentAt }: Slot): void {
    this.#newestAnswered = Math.max(this.#newestAnswered, sentAt);
    this.#takenAt = performance.now();
    const isClear = ++this.#answersSince > CALM_ROUNDS * this.#limitThen && this.#isCalm;
    if (this.#hasQueue && this.#resting.size === 0) this.#limit += isClear ? 1 : 0.02 + 0.5 / this.#limit;
  }

  /** Lowers the limit. Gives whether the request only lost to others, and so need not count this against its retries. */
  refused(slot: Slot): boolean {
    const isOvertaken = this.#newestAnswered >= slot.refusedAt;
    const areOthersRefused = this.#newestRefused > slot.refusedAt;
    slot.refusedAt = performance.now();
    if (slot.refusals++ === 0) this.#newestRefused = slot.refusedAt;
    if (isOvertaken) slot.overtaken++;
    slot.isSingledOut ||= slot.overtaken > (areOthersRefused ? 2 : 0);
    // One request that will never be served must not slow the others down, nor be tried for ever.
    if (slot.isSingledOut) return slot.overtaken < MAX_OVERTAKEN && (isOvertaken || this.#isTakingSome);

    const [oldest = slot] = this.#inFlight;
    this.#refusedAt = performance.now();
    if (oldest.sentAt < slot.sentAt - HEAD_START_MS) this.#takenAt = this.#refusedAt;
    const isTakingSome = this.#isTakingSome;
    const isFirst = slot.sentUnder === Infinity;
    const floor = isFirst ? FIRST_FLOOR : slot.sentUnder / 2;
    // If the provider takes nothing, slowing down would only make a crowd wait longer to fail.
    this.#limit =
      isTakingSome || isFirst ? Math.min(this.#limit, Math.max(this.#inFlight.size - 1, floor, 1)) : FREE_BURST;
    [this.#limitThen, this.#answersSince] = [this.#limit, 0];
    slot.isInCrowd ||= this.#running > 1 || this.#hasQueue;
    return slot.isInCrowd && isTakingSome;
  }

  /** Sits out a refusal, and then waits until the request fits under the new limit. */
  async rest(slot: Slot, wait: Promise<void>, signal: AbortSignal): Promise<void> {
    this.#inFlight.delete(slot);
    if (!slot.isSingledOut) this.#resting.add(slot);
    this.#startWaiting();
    await wait;
    this.#resting.delete(slot);
    signal.throwIfAborted();
    const turn = this.#turn(slot, this.#retrying, signal);
    this.#startWaiting();
    await turn;
  }

  get #running(): number {
    return this.#inFlight.size + this.#resting.size;
  }

  get #hasQueue(): boolean {
    return this.#waiting.size + this.#retrying.size > 0;
  }

  get #isCalm(): boolean {
    return performance.now() - this.#refusedAt > CALM_MS;
  }

  get #isTakingSome(): boolean {
    return performance.now() - this.#takenAt < LONGEST_WINDOW_MS;
  }

  get #mayProbe(): boolean {
    const [resting] = this.#resting;
    return this.#running === 1 && resting !== undefined && resting.refusals >= REFUSALS_BEFORE_PROBE;
  }

  #admit(slot: Slot): boolean {
    if (this.#running + 1 > Math.min(this.#mayProbe ? 2 : this.#limit, this.#max)) return false;
    if (this.#running >= FREE_BURST) {
      if (this.#batchLeft === 0) return false;
      if (this.#batchLeft-- === BATCH) setTimeout(() => this.#nextBatch());
    }
    this.#inFlight.add(Object.assign(slot, { sentAt: performance.now(), sentUnder: this.#limit }));
    return true;
  }

  #nextBatch(): void {
    this.#batchLeft = BATCH;
    this.#startWaiting();
  }

  #startWaiting(): void {
    for (const queue of [this.#retrying, this.#waiting])
      for (const [slot, start] of queue) {
        if (!this.#admit(slot)) return;
        start();
      }
  }

  #turn(slot: Slot, queue: Queue, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        queue.delete(slot);
        reject(signal.reason);
      };
      queue.set(slot, () => {
        queue.delete(slot);
        signal.removeEventListener("abort", leave);
        resolve();
      });
      signal.addEventListener("abort", leave, { once: true });
    });
  }
}
