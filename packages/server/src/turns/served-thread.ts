// The turn service: all that a client can do to a thread, in no protocol's words.
import { type Answer, hashOf, type Input, messageOf, type Question, type StoredTurn, warn } from "#core";
import { checkMessageId, checkThreadId } from "../input.ts";
import type { Settings, User } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { type ActiveTurn, type Registry, registryOf } from "./registry.ts";
import { runTurn, type Work } from "./run.ts";
import { currentChatId, isBusy, journalsOf, prefixOf, StoredThread, stopStoredTurn } from "./stored-thread.ts";
import { keyOf, Turn } from "./turn.ts";
import { Watch } from "./watch.ts";

const runsElsewhere = (): Refusal => new Refusal(409, "Another server is running this turn, and only it can stop it.");

const questionsOf = ({ steps }: StoredTurn): Question[] =>
  steps.flatMap(({ kind, outcome }) => (kind === "question" ? (outcome as Question) : []));

/** One user's thread, for the length of one request. */
export class ServedThread {
  readonly settings: Settings;
  readonly user: User;
  readonly threadId: string;
  readonly #prefix: string;
  readonly #homeId: string;
  readonly #registry: Registry;
  readonly #verdicts = new Map<string, boolean>();

  constructor(settings: Settings, user: User, threadId: unknown) {
    this.settings = settings;
    this.user = user;
    this.threadId = checkThreadId(threadId);
    this.#prefix = prefixOf(settings.namespace, user.userId);
    this.#homeId = this.#prefix + this.threadId;
    this.#registry = registryOf(settings.store);
  }

  /** Starts a turn. A `key` that the thread has had gives that turn, which is tried again only if it got no reply. */
  send(key: unknown, message: Input): Promise<Turn> {
    const id = checkMessageId(key);
    return this.#inOrder(async () => this.#activeTurn(id) ?? this.#send(await this.#readFor(id), id, message));
  }

  /** For a client that gives no ids: the latest message again is a retry, until a client has had that turn's end. */
  sendUnlessRepeated(key: string, message: Input): Promise<Turn> {
    return this.#inOrder(async () => {
      const thread = await this.#read();
      const stored = thread.latest && thread.turnOf(thread.latest);
      const latest = this.#active.at(-1)?.turn ?? stored;
      const isOpen = latest && (["running", "waiting"].includes(latest.outcome.status) || this.isUndelivered(latest));
      const isRepeat = isOpen && this.#isSentAs(latest.key, latest.message, message);
      return this.#send(thread, isRepeat ? latest.key : key, message);
    });
  }

  /** Drops a turn and all after it, and runs it again: with an `edit`, or else with the message that it had. */
  redo(key: unknown, sent: Input, { isEdit }: { isEdit: boolean }): Promise<Turn> {
    const id = checkMessageId(key);
    const differs = (message: Input) => isEdit && !this.#isSentAs(id, message, sent);
    return this.#inOrder(async () => {
      const active = this.#activeTurn(id);
      if (active && !differs(active.message)) return active;
      const thread = await this.#read();
      const stored = thread.find(id);
      const edit = stored && differs(stored.entry.message) ? sent : undefined;
      const status = stored && thread.outcomeOf(stored).status;
      const hasReply = status === "done" || status === "waiting";
      const isRetry = stored === thread.latest && edit === undefined && (isEdit || !hasReply);
      if (!active && (!stored || isRetry)) return this.#send(thread, id, sent);

      if (this.#active.length === 0) this.#checkLimit();
      await this.#stop();
      const stopped = await this.#read();
      const turn = stopped.find(id);
      if (turn) await stopped.rewind(this.settings.store, this.#homeId, turn, { edit });
      // A message that a hook blocked was not kept.
      const message = edit ?? (stored && status !== "blocked" ? stored.entry.message : sent);
      return this.#send(await this.#read(), id, message, { isAdmitted: true });
    });
  }

  /** Answers a turn's questions, and goes on with it. A repeated answer only tries the turn again if it has failed. */
  async answer(answers: ReadonlyMap<string, Answer>): Promise<Turn> {
    while (true) {
      const next = await this.#inOrder(() => this.#answer(answers));
      if (next instanceof Turn) return next;
      await next.over;
    }
  }

  /** The turn with this key, or the latest. If it was cut off, or staff have answered it, it goes on. */
  rejoin(key?: string): Promise<Turn | undefined> {
    return this.#inOrder(async () => {
      const active = key === undefined ? this.#active.at(-1)?.turn : this.#activeTurn(key);
      if (active) return active;
      const thread = await this.#read();
      const stored = key === undefined ? thread.latest : thread.find(key);
      return stored && this.#takeUp(thread, stored);
    });
  }

  /** Every turn as it stands now, or with `endsOnly` at least the first and the last. It runs nothing. */
  async turns({ endsOnly }: { endsOnly?: boolean } = {}): Promise<Turn[]> {
    // A turn that ends during the read is then complete in memory, if not in what was read.
    const active = this.#active.map(({ turn }) => turn);
    const thread = await this.#read();
    const rest = thread.turns.filter((stored) => !active.some(({ key }) => key === keyOf(stored)));
    if (endsOnly) rest.splice(1, rest.length - 2);
    return [...rest.map((stored) => thread.turnOf(stored)), ...active];
  }

  /** Stops the turn with this key, or all that run, are queued or wait for an answer. */
  stop(key?: string): Promise<void> {
    return this.#inOrder(() => this.#stop(key));
  }

  delete(): Promise<void> {
    const { agent, store } = this.settings;
    return this.#inOrder(async () => {
      await this.#stop();
      const { chats, forkList } = await journalsOf(store, this.#homeId);
      for (const chatId of chats) await agent.thread({ store, chatId }).delete();
      if (chats.length > 1) await store.delete(forkList);
    });
  }

  async mayAnswer(question: Question): Promise<boolean> {
    const { mayAnswer, logger } = this.settings;
    try {
      const verdict = this.#verdicts.get(question.id) ?? (await mayAnswer?.(this.user, question)) === true;
      this.#verdicts.set(question.id, verdict);
      return verdict;
    } catch (error) {
      warn(`mayAnswer failed, so the question is left to staff: ${messageOf(error)}`, logger);
      this.#verdicts.set(question.id, false);
      return false;
    }
  }

  /** Resolves when a waiting turn may have changed, or `signal` aborts. */
  async whenChanged(turn: Turn, signal: AbortSignal): Promise<void> {
    if (!this.#activeTurn(turn.key)) await this.#watch(turn)?.wait(signal);
  }

  /** Whether this process has run the turn, and no client has been sent its end. */
  isUndelivered({ key }: Turn): boolean {
    return this.#registry.undelivered.get(this.#homeId) === key;
  }

  markDelivered(turn: Turn): void {
    if (this.isUndelivered(turn)) this.#registry.undelivered.delete(this.#homeId);
  }

  async #send(thread: StoredThread, key: string, message: Input, { isAdmitted = false } = {}): Promise<Turn> {
    const { latestSent } = this.#registry;
    const known = latestSent.get(this.#homeId)?.id === key ? (latestSent.get(this.#homeId)?.key ?? key) : key;
    const active = this.#activeTurn(known);
    if (active) return active;
    const stored = thread.find(known);
    const status = stored && thread.outcomeOf(stored).status;
    if (stored && (stored.isSettled || known !== key || status === "running" || status === "waiting"))
      return this.#takeUp(thread, stored);

    const asked = stored ? undefined : await this.#inputAsked(thread);
    if (!isAdmitted) this.#checkLimit();
    const answered = asked && thread.latest;
    if (answered && typeof message !== "string") throw new Refusal(400, "A question waits for text alone.");
    latestSent.set(this.#homeId, { id: key, hash: hashOf(message), key: answered ? keyOf(answered) : key });
    if (answered) return this.#goOn(thread, answered, { type: "answer", answers: { [asked.id]: message as string } });
    if (stored && stored === thread.latest && !stored.recording.end)
      return this.#goOn(thread, stored, { type: "send", message });
    return this.#start(new Turn(thread.chatId, key, message), { type: "send", message });
  }

  /** Whether the message with this key, which is `stored` so, was sent as `sent`. */
  #isSentAs(key: string, stored: Input, sent: Input): boolean {
    const latest = this.#registry.latestSent.get(this.#homeId);
    return hashOf(sent) === (latest?.id === key ? latest.hash : hashOf(stored));
  }

  /** A question for text that this user may answer, which their next message then does. */
  async #inputAsked(thread: StoredThread): Promise<Question | undefined> {
    const outcome = this.#active.length === 0 && thread.latest && thread.outcomeOf(thread.latest);
    for (const question of outcome && outcome.status === "waiting" ? outcome.questions : [])
      if (question.kind === "input" && (await this.mayAnswer(question))) return question;
    return undefined;
  }

  /** Gives an active turn if the answers must wait until it is over. */
  async #answer(given: ReadonlyMap<string, Answer>): Promise<Turn | ActiveTurn> {
    const thread = await this.#read();
    const [first = ""] = given.keys();
    const stored = thread.turns.findLast((turn) => questionsOf(turn).some(({ id }) => id === first));
    const answers: Record<string, Answer> = {};
    for (const [id, answer] of given) {
      const question = stored && questionsOf(stored).find((asked) => asked.id === id);
      if (!question) throw new Refusal(404, "This thread has asked no such question.");
      if (!(await this.mayAnswer(question))) throw new Refusal(403, "You may not answer this question.");
      if (question.kind !== "approval" || typeof answer === "string")
        throw new Refusal(400, "This question is no approval. Answer it with a message.");
      if (stored.openQuestions.some(({ outcome }) => outcome === question))
        answers[id] = { ...answer, by: this.user.userId };
    }
    if (!stored) throw new Refusal(400, "The request holds no answer.");
    const active = this.#active.at(-1);
    if (Object.keys(answers).length === 0) {
      const hasFailed =
        stored === thread.latest && !stored.recording.end && thread.outcomeOf(stored).status === "failed";
      if (active || !hasFailed) return this.#activeTurn(keyOf(stored)) ?? this.#takeUp(thread, stored);
    }
    if (active) return active;
    this.#checkLimit();
    return this.#goOn(thread, stored, { type: "answer", answers });
  }

  async #stop(key?: string): Promise<void> {
    const stopping = this.#active.filter(({ turn }) => (key ?? turn.key) === turn.key);
    if (stopping.some(({ isElsewhere }) => isElsewhere)) throw runsElsewhere();
    for (const { stopper } of stopping) stopper.abort();
    await Promise.all(stopping.map(({ over }) => over));

    const thread = await this.#read();
    const { latest } = thread;
    if (!latest || this.#active.length > 0 || (key ?? keyOf(latest)) !== keyOf(latest)) return;
    if (thread.outcomeOf(latest).status !== "running" && latest.openQuestions.length === 0) return;
    await stopStoredTurn(this.settings.store, thread.chatId, keyOf(latest), this.user.userId).catch((error) => {
      throw isBusy(error) ? runsElsewhere() : error;
    });
    this.#registry.watches.get(this.#homeId)?.end({ hasChanged: false });
  }

  /** A stored turn that is not active here. It was admitted once, so the user's limit does not hold it up. */
  #takeUp(thread: StoredThread, stored: StoredTurn): Turn {
    if (thread.outcomeOf(stored).status === "running") {
      // A newer message is about to take its place.
      if (this.#active.length === 0) return this.#goOn(thread, stored, { type: "recover" });
      const turn = thread.turnOf(stored);
      turn.settle({ status: "stopped" });
      return turn;
    }
    const turn = thread.turnOf(stored);
    this.#watch(turn);
    return turn;
  }

  #goOn(thread: StoredThread, stored: StoredTurn, work: Work): Turn {
    const turn = new Turn(thread.chatId, keyOf(stored), stored.entry.message);
    turn.load(stored);
    if (work.type === "answer") turn.reply.addAnswers(work.answers);
    const outcome = thread.outcomeOf(stored);
    return this.#start(turn, work, outcome.status === "waiting" ? outcome.questions : []);
  }

  #start(turn: Turn, work: Work, announced: Question[] = []): Turn {
    const release = this.#registry.reserve(this.#prefix);
    const active: ActiveTurn = { turn, stopper: new AbortController(), over: Promise.resolve(), isElsewhere: false };
    this.#registry.add(this.#homeId, active);
    active.over = (async () => {
      let outcome = await runTurn(this, active, work, announced);
      // Staff can answer between the pause and the read that follows it.
      while (outcome.status === "running") outcome = await runTurn(this, active, { type: "recover" }, []);
      this.#registry.remove(this.#homeId, active);
      release();
      turn.settle(outcome);
      this.#watch(turn);
    })();
    return turn;
  }

  /** Has a waiting turn go on once it is answered, whether or not a client is there to see it. */
  #watch({ chatId, outcome }: Turn): Watch | undefined {
    if (outcome.status !== "waiting") return undefined;
    const { watches } = this.#registry;
    const known = watches.get(this.#homeId);
    if (known?.chatId === chatId && known.length === outcome.journalLength) return known;
    const watch = new Watch(this.settings.store, chatId, outcome.journalLength, (hasChanged) => {
      watches.delete(this.#homeId);
      if (!hasChanged) return;
      this.rejoin().catch((error) => warn(`Chat "${chatId}" cannot go on: ${messageOf(error)}`, this.settings.logger));
    });
    this.#registry.addWatch(this.#homeId, watch);
    return watch;
  }

  #checkLimit(): void {
    const { maxTurnsPerUser } = this.settings;
    if (this.#registry.countOf(this.#prefix) < maxTurnsPerUser) return;
    throw new Refusal(
      429,
      `Too many replies are in progress. The limit is ${maxTurnsPerUser}: wait for one, or stop it.`,
    );
  }

  get #active(): readonly ActiveTurn[] {
    return this.#registry.activeIn(this.#homeId);
  }

  #activeTurn(key: string): Turn | undefined {
    return this.#active.find(({ turn }) => turn.key === key)?.turn;
  }

  async #read(): Promise<StoredThread> {
    const { store } = this.settings;
    const thread = await StoredThread.read(store, await currentChatId(store, this.#homeId));
    if (thread.isLong) this.#registry.longThreads.set(this.#homeId, true);
    return thread;
  }

  /**
   * Enough of the thread to send a message. A new one after a turn that has ended needs only the end, and if it is no
   * new one after all, `thread.send` gives its turn back.
   */
  async #readFor(key: string): Promise<StoredThread> {
    const { store } = this.settings;
    const { longThreads, latestSent } = this.#registry;
    if (!longThreads.has(this.#homeId) || this.#active.length > 0 || latestSent.get(this.#homeId)?.id === key)
      return this.#read();
    const end = await StoredThread.readEnd(store, await currentChatId(store, this.#homeId));
    return end?.latest?.recording.end && !end.find(key) ? end : this.#read();
  }

  #inOrder<T>(decide: () => Promise<T>): Promise<T> {
    return this.#registry.inOrder(this.#homeId, decide);
  }
}
