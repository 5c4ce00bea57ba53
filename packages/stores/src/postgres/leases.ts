import { type Claim, LEASE_MS, type Tables } from "./tables.ts";

/** Keeps a store's claims alive, all with one statement. A lease only keeps others out: the epoch is what fences. */
export class Leases {
  readonly #tables: Tables;
  readonly #held = new Set<Claim>();
  #isRenewing = false;

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  keep(claim: Claim): void {
    this.#held.add(claim);
    if (!this.#isRenewing) this.#schedule();
  }

  has(claim: Claim): boolean {
    return this.#held.has(claim);
  }

  /** It never fails, since a claim that cannot be released runs out. */
  async release(claim: Claim): Promise<void> {
    if (this.#held.delete(claim)) await this.#tables.release(claim).catch(() => {});
  }

  async releaseAll(): Promise<void> {
    await Promise.all([...this.#held].map((claim) => this.release(claim)));
  }

  #schedule(): void {
    this.#isRenewing = this.#held.size > 0;
    if (!this.#isRenewing) return;
    setTimeout(async () => {
      if (this.#held.size > 0) await this.#tables.renew([...this.#held]).catch(() => {});
      this.#schedule();
    }, LEASE_MS / 4).unref();
  }
}
