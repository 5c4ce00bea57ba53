// Starts, queues and stops one thread's turns in this process, and has a paused one go on once it is answered.
import { messageOf, type Question, type StoredTurn, warn } from "#core";
import { Refusal } from "../refusal.ts";
import { type ActiveTurn, type Registry, registryOf } from "./registry.ts";
import { type Caller, runTurn, type Work } from "./run.ts";
import type { StoredThread } from "./stored-thread.ts";
import { keyOf, Turn } from "./turn.ts";
import { Watch } from "./watch.ts";

export const runsElsewhere = (): Refusal =>
  new Refusal(409, "Another server is running this turn, and only it can stop it.");

/** `prefix` stands for the user and `homeId` for the thread. `rejoin` is called when a paused turn's journal grows. */
type Owner = Caller & { prefix: string; homeId: string; rejoin(): Promise<unknown> };

export class Runner {
  readonly #owner: Owner;
  readonly #registry: Registry;

  constructor(owner: Owner) {
    this.#owner = owner;
    this.#registry = registryOf(owner.settings.store);
  }

  /** The turns that run or are queued, in their order. */
  get active(): readonly ActiveTurn[] {
    return this.#registry.activeIn(this.#owner.homeId);
  }

  get isIdle(): boolean {
    return this.active.length === 0;
  }

  find(key: string): Turn | undefined {
    return this.active.find(({ turn }) => turn.key === key)?.turn;
  }

  checkLimit(): void {
    const { maxTurnsPerUser: limit } = this.#owner.settings;
    if (this.#registry.countOf(this.#owner.prefix) < limit) return;
    throw new Refusal(429, `Too many replies are in progress. The limit is ${limit}: wait for one, or stop it.`);
  }

  /** Runs `turn` when those before it have paused or ended. `announced` are the questions that staff have been told of. */
  start(turn: Turn, work: Work, announced: Question[] = []): Turn {
    const { prefix, homeId } = this.#owner;
    const release = this.#registry.reserve(prefix);
    const ready = Promise.all(this.active.map(({ over }) => over));
    const stopper = new AbortController();
    const active: ActiveTurn = { turn, stopper, ready, over: Promise.resolve(), isElsewhere: false };
    this.#registry.add(homeId, active);
    active.over = (async () => {
      let outcome = await runTurn(this.#owner, active, work, announced);
      // Staff can answer between the pause and the read that follows it.
      while (outcome.status === "running") outcome = await runTurn(this.#owner, active, { type: "recover" }, []);
      this.#registry.remove(homeId, active);
      release();
      turn.settle(outcome);
      this.watch(turn);
    })();
    return turn;
  }

  /** Starts a stored turn again, from where its journal ends. */
  resume(thread: StoredThread, stored: StoredTurn, work: Work): Turn {
    const turn = new Turn(thread.chatId, keyOf(stored), stored.entry.message);
    turn.load(stored);
    if (work.type === "answer") turn.reply.addAnswers(work.answers);
    const outcome = thread.outcomeOf(stored);
    return this.start(turn, work, outcome.status === "waiting" ? outcome.questions : []);
  }

  /**
   * Gives a stored turn that is not active here. It is resumed if it was cut off or has been answered, and watched if it
   * waits. It was admitted once, so the user's limit does not hold it up.
   */
  adopt(thread: StoredThread, stored: StoredTurn): Turn {
    const isUnfinished = thread.outcomeOf(stored).status === "running";
    if (isUnfinished && this.isIdle) return this.resume(thread, stored, { type: "recover" });
    const turn = thread.turnOf(stored);
    // A newer message is about to take its place.
    if (isUnfinished) turn.settle({ status: "stopped" });
    this.watch(turn);
    return turn;
  }

  /** Aborts the active turn with this key, or all of them, and resolves when they are over. */
  async abort(key?: string): Promise<void> {
    const stopping = this.active.filter(({ turn }) => key === undefined || turn.key === key);
    if (stopping.some(({ isElsewhere }) => isElsewhere)) throw runsElsewhere();
    for (const { stopper } of stopping) stopper.abort();
    await Promise.all(stopping.map(({ over }) => over));
  }

  /** Has a waiting turn go on once it is answered, whether or not a client is there to see it. */
  watch({ chatId, outcome }: Turn): Watch | undefined {
    if (outcome.status !== "waiting") return undefined;
    const { homeId, settings, rejoin } = this.#owner;
    const { watches } = this.#registry;
    const known = watches.get(homeId);
    if (known?.chatId === chatId && known.length === outcome.journalLength) return known;
    const watch = new Watch(settings.store, chatId, outcome.journalLength, (hasChanged) => {
      watches.delete(homeId);
      if (!hasChanged) return;
      rejoin().catch((error) => warn(`Chat "${chatId}" cannot go on: ${messageOf(error)}`, settings.logger));
    });
    this.#registry.addWatch(homeId, watch);
    return watch;
  }
}
