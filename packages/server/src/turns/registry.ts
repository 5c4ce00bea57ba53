// What this process knows of a store's threads beyond the store. All handlers over one store share it.
import type { Store } from "#core";
import type { Turn } from "./turn.ts";
import type { Watch } from "./watch.ts";

/** How many paused threads are watched with no client waiting. The oldest then wait for their user to come back. */
const MAX_UNATTENDED_WATCHES = 1000;
const MAX_REMEMBERED = 10_000;

/** A turn that this process runs, has queued, or follows in the store while another process runs it. */
export type ActiveTurn = {
  turn: Turn;
  stopper: AbortController;
  /** Resolves when the turns before it have paused or ended. */
  ready: Promise<unknown>;
  over: Promise<void>;
  isElsewhere: boolean;
};

/** A map that forgets its oldest keys. */
export class Recent<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    this.delete(key);
    if (this.size >= MAX_REMEMBERED) this.delete(this.keys().next().value as string);
    return super.set(key, value);
  }
}

/** Threads go by the id of the chat that they began in, and users by the prefix of those ids. */
export class Registry {
  /** For each thread, the latest turn whose end no client has been sent yet. */
  readonly undelivered: Map<string, string> = new Recent();
  /**
   * For each thread, its latest message as it was sent, and the key of its turn. The journal cannot tell a retry of one
   * that a hook rewrote from an edit, and keeps no id for one that answered a question.
   */
  readonly latestSent: Map<string, { id: string; hash: string; key: string }> = new Recent();
  /** The threads that are worth reading from their end. */
  readonly longThreads: Map<string, true> = new Recent();
  readonly watches: Map<string, Watch> = new Map();
  readonly #active = new Map<string, ActiveTurn[]>();
  readonly #counts = new Map<string, number>();
  readonly #queues = new Map<string, Promise<unknown>>();

  /** A thread's active turns, in the order in which they run. */
  activeIn(homeId: string): readonly ActiveTurn[] {
    return this.#active.get(homeId) ?? [];
  }

  countOf(user: string): number {
    return this.#counts.get(user) ?? 0;
  }

  /** Takes one of a user's places, until the function that it gives is called. */
  reserve(user: string): () => void {
    this.#counts.set(user, this.countOf(user) + 1);
    return () => (this.countOf(user) > 1 ? this.#counts.set(user, this.countOf(user) - 1) : this.#counts.delete(user));
  }

  add(homeId: string, active: ActiveTurn): void {
    this.#active.set(homeId, [...this.activeIn(homeId), active]);
    this.undelivered.set(homeId, active.turn.key);
    this.watches.get(homeId)?.end({ hasChanged: false });
  }

  remove(homeId: string, active: ActiveTurn): void {
    const rest = this.activeIn(homeId).filter((other) => other !== active);
    if (rest.length > 0) this.#active.set(homeId, rest);
    else this.#active.delete(homeId);
  }

  addWatch(homeId: string, watch: Watch): void {
    this.watches.get(homeId)?.end({ hasChanged: false });
    if (this.watches.size >= MAX_UNATTENDED_WATCHES)
      [...this.watches.values()].find(({ isAttended }) => !isAttended)?.end({ hasChanged: false });
    this.watches.set(homeId, watch);
  }

  /** Runs `decide` when earlier decisions about the thread are made, so that two requests cannot both start one turn. */
  inOrder<T>(homeId: string, decide: () => Promise<T>): Promise<T> {
    const decision = (this.#queues.get(homeId) ?? Promise.resolve()).then(decide);
    const leave = () => this.#queues.get(homeId) === end && this.#queues.delete(homeId);
    const end: Promise<unknown> = decision.then(leave, leave);
    this.#queues.set(homeId, end);
    return decision;
  }
}

const registries = new WeakMap<Store, Registry>();

export function registryOf(store: Store): Registry {
  const registry = registries.get(store) ?? new Registry();
  registries.set(store, registry);
  return registry;
}
