// The turn service: all that a client can do to a thread, in no protocol's words.
import { type Answer, hashOf, type Input, messageOf, type Question, type StoredTurn, warn } from "#core";
import { checkMessageId, checkThreadId } from "../input.ts";
import type { Settings, User } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { type ActiveTurn, type Registry, registryOf } from "./registry.ts";
import type { Work } from "./run.ts";
import { Runner, runsElsewhere } from "./runner.ts";
import {
  currentChatId,
  deleteThread,
  hasCutOffCall,
  isBusy,
  isDamaged,
  prefixOf,
  StoredThread,
  stopStoredTurn,
} from "./stored-thread.ts";
import { keyOf, Turn } from "./turn.ts";

const questionsOf = ({ steps }: StoredTurn): Question[] =>
  steps.flatMap(({ kind, outcome }) => (kind === "question" ? (outcome as Question) : []));

/** Goes on as far as the stored answers allow, although other questions are still open. */
const AS_ANSWERED: Work = { type: "answer", answers: {} };

const CUT_OFF =
  "A call for this reply was cut off and may have taken effect, so it cannot be regenerated. Send a new message.";

/** One user's thread, for the length of one request. */
export class ServedThread {
  readonly settings: Settings;
  readonly user: User;
  readonly threadId: string;
  /** The id of the chat that the thread began in. Regenerating moves it on to a fork. */
  readonly homeId: string;
  readonly #prefix: string;
  readonly #registry: Registry;
  readonly #runner: Runner;
  readonly #verdicts = new Map<string, boolean>();

  constructor(settings: Settings, user: User, threadId: unknown) {
    this.settings = settings;
    this.user = user;
    this.threadId = checkThreadId(threadId);
    this.#prefix = prefixOf(settings.namespace, user.userId);
    this.homeId = this.#prefix + this.threadId;
    this.#registry = registryOf(settings.store);
    const ids = { threadId: this.threadId, prefix: this.#prefix, homeId: this.homeId };
    this.#runner = new Runner({ settings, user, ...ids, rejoin: () => this.rejoin() });
  }

  /** Starts a turn. A `key` that the thread has had gives that turn, which is tried again only if it got no reply. */
  send(key: unknown, message: Input): Promise<Turn> {
    const id = checkMessageId(key);
    return this.#inOrder(async () => this.#runner.find(id) ?? this.#send(await this.#readFor(id), id, message));
  }

  /** For a client that gives no ids: the latest message again is a retry, until a client has had that turn's end. */
  sendUnlessRepeated(key: string, message: Input): Promise<Turn> {
    return this.#inOrder(async () => {
      const thread = await this.#read();
      const stored = thread.latest && thread.turnOf(thread.latest);
      const latest = this.#runner.active.at(-1)?.turn ?? stored;
      const isOpen = latest && (["running", "waiting"].includes(latest.outcome.status) || this.isUndelivered(latest));
      const isRepeat = isOpen && this.#isSentAs(latest.key, latest.message, message);
      return this.#send(thread, isRepeat ? latest.key : key, message);
    });
  }

  /** Drops a turn and all after it, and runs it again: with an `edit`, or else with the message that it had. */
  redo(key: unknown, sent: Input, { isEdit }: { isEdit: boolean }): Promise<Turn> {
    const id = checkMessageId(key);
    const changes = (message: Input) => isEdit && !this.#isSentAs(id, message, sent);
    return this.#inOrder(async () => {
      const active = this.#runner.find(id);
      if (active && !changes(active.message)) return active;
      const thread = await this.#read();
      const stored = thread.find(id);
      if (!stored) return active ? this.#replace(id, sent, { keepsTools: false }) : this.#send(thread, id, sent);
      if (changes(stored.entry.message)) return this.#replace(id, sent, { keepsTools: false });

      const { status } = thread.outcomeOf(stored);
      const hasReply = status === "done" || status === "waiting";
      // An edit that changes nothing is a repeated request, and a turn with no reply has nothing to drop.
      if (!active && stored === thread.latest && (isEdit || !hasReply)) return this.#send(thread, id, sent);
      if (hasCutOffCall(stored)) throw new Refusal(409, CUT_OFF);
      // A message that a hook blocked was not kept.
      return this.#replace(id, status === "blocked" ? sent : stored.entry.message, { keepsTools: true });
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
      const active = key === undefined ? this.#runner.active.at(-1)?.turn : this.#runner.find(key);
      if (active) return active;
      const thread = await this.#read();
      const stored = key === undefined ? thread.latest : thread.find(key);
      return stored && this.#runner.adopt(thread, stored);
    });
  }

  /** Every turn as it stands now. It runs nothing. */
  async turns(): Promise<Turn[]> {
    // A turn that ends during the read is then complete in memory, if not in what was read.
    const active = this.#runner.active.map(({ turn }) => turn);
    const thread = await this.#read();
    const rest = thread.turns.filter((stored) => !active.some(({ key }) => key === keyOf(stored)));
    return [...rest.map((stored) => thread.turnOf(stored)), ...active];
  }

  /** Every turn, for a user who has come back. The latest goes on as with `rejoin`, or it would show as running for ever. */
  async history(): Promise<Turn[]> {
    const turns = await this.turns();
    const status = turns.at(-1)?.outcome.status;
    if (status === "running" || status === "waiting") await this.rejoin();
    return turns;
  }

  /** Stops the turn with this key, or all that run, are queued or wait for an answer. */
  stop(key?: string): Promise<void> {
    return this.#inOrder(() => this.#stop(key));
  }

  delete(): Promise<void> {
    return this.#inOrder(async () => {
      await this.#stop().catch((error) => {
        if (!isDamaged(error)) throw error;
      });
      await deleteThread(this.settings, this.homeId);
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
    if (!this.#runner.find(turn.key)) await this.#runner.watch(turn)?.wait(signal);
  }

  /** Whether this process has run the turn, and no client has been sent its end. */
  isUndelivered({ key }: Turn): boolean {
    return this.#registry.undelivered.get(this.homeId) === key;
  }

  markDelivered(turn: Turn): void {
    if (this.isUndelivered(turn)) this.#registry.undelivered.delete(this.homeId);
  }

  /** A message is a retry, the answer to a question for text, another try at a turn with no reply, or a new turn. */
  async #send(thread: StoredThread, id: string, message: Input, { isAdmitted = false } = {}): Promise<Turn> {
    const retried = this.#retried(thread, id);
    if (retried) return retried;
    const { latest } = thread;
    const stored = thread.find(id);
    const asked = stored ? undefined : await this.#inputAsked(thread);
    if (!isAdmitted) this.#runner.checkLimit();
    const remember = (key: string) => this.#registry.latestSent.set(this.homeId, { id, hash: hashOf(message), key });

    if (asked && latest) {
      if (typeof message !== "string") throw new Refusal(400, "A question waits for text alone.");
      remember(keyOf(latest));
      return this.#runner.resume(thread, latest, { type: "answer", answers: { [asked.id]: message } });
    }
    remember(id);
    if (stored && stored === latest && !stored.recording.end)
      return this.#runner.resume(thread, stored, { type: "send", message });
    // What staff have decided is carried out first, since a new message would drop it.
    if (latest && thread.isAnswered && this.#runner.isIdle)
      this.#runner.resume(thread, latest, latest.openQuestions.length > 0 ? AS_ANSWERED : { type: "recover" });
    return this.#runner.start(new Turn(thread.chatId, id, message), { type: "send", message });
  }

  /** The turn that a message with this id began or answered, unless it ended with no reply. */
  #retried(thread: StoredThread, id: string): Turn | undefined {
    const sent = this.#registry.latestSent.get(this.homeId);
    const key = sent?.id === id ? sent.key : id;
    const active = this.#runner.find(key);
    const stored = thread.find(key);
    if (active || !stored) return active;
    const { status } = thread.outcomeOf(stored);
    const wasAnswer = key !== id;
    const stands = stored.isSettled || wasAnswer || status === "running" || status === "waiting";
    return stands ? this.#runner.adopt(thread, stored) : undefined;
  }

  /** Stops the thread, takes it back to the turn with this key, and sends `message` in its place. */
  async #replace(key: string, message: Input, { keepsTools }: { keepsTools: boolean }): Promise<Turn> {
    // Nothing is dropped unless the new turn may run, so its place is held from here on.
    if (this.#runner.isIdle) this.#runner.checkLimit();
    const release = this.#registry.reserve(this.#prefix);
    try {
      await this.#stop();
      const thread = await this.#read();
      const turn = thread.find(key);
      if (turn) await thread.rewind(this.settings.store, this.homeId, turn, { keepsTools });
      return await this.#send(await this.#read(), key, message, { isAdmitted: true });
    } finally {
      release();
    }
  }

  /** Whether the message with this key, which is `stored` so, was sent as `sent`. */
  #isSentAs(key: string, stored: Input, sent: Input): boolean {
    const latest = this.#registry.latestSent.get(this.homeId);
    return hashOf(sent) === (latest?.id === key ? latest.hash : hashOf(stored));
  }

  /** A question for text that this user may answer, which their next message then does. */
  async #inputAsked(thread: StoredThread): Promise<Question | undefined> {
    if (!this.#runner.isIdle || !thread.latest) return undefined;
    const outcome = thread.outcomeOf(thread.latest);
    for (const question of outcome.status === "waiting" ? outcome.questions : [])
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
    const active = this.#runner.active.at(-1);
    if (Object.keys(answers).length === 0) {
      const hasFailed =
        stored === thread.latest && !stored.recording.end && thread.outcomeOf(stored).status === "failed";
      if (active || !hasFailed) return this.#runner.find(keyOf(stored)) ?? this.#runner.adopt(thread, stored);
    }
    if (active) return active;
    this.#runner.checkLimit();
    return this.#runner.resume(thread, stored, { type: "answer", answers });
  }

  async #stop(key?: string): Promise<void> {
    await this.#runner.abort(key);
    const thread = await this.#read();
    const { latest } = thread;
    if (!latest || !this.#runner.isIdle || (key ?? keyOf(latest)) !== keyOf(latest)) return;
    if (thread.outcomeOf(latest).status !== "running" && latest.openQuestions.length === 0) return;
    await stopStoredTurn(this.settings.store, thread.chatId, keyOf(latest), this.user.userId).catch((error) => {
      throw isBusy(error) ? runsElsewhere() : error;
    });
    this.#registry.watches.get(this.homeId)?.end({ hasChanged: false });
  }

  async #read(): Promise<StoredThread> {
    const { store } = this.settings;
    const thread = await StoredThread.read(store, await currentChatId(store, this.homeId));
    if (thread.isLong) this.#registry.longThreads.set(this.homeId, true);
    return thread;
  }

  /**
   * Enough of the thread to send a message. A new one after a turn that has ended needs only the end, and if it is no
   * new one after all, `thread.send` gives its turn back.
   */
  async #readFor(key: string): Promise<StoredThread> {
    const { store } = this.settings;
    const { longThreads, latestSent } = this.#registry;
    if (!longThreads.has(this.homeId) || !this.#runner.isIdle || latestSent.get(this.homeId)?.id === key)
      return this.#read();
    const end = await StoredThread.readEnd(store, await currentChatId(store, this.homeId));
    return end?.latest?.recording.end && !end.find(key) ? end : this.#read();
  }

  #inOrder<T>(decide: () => Promise<T>): Promise<T> {
    return this.#registry.inOrder(this.homeId, decide);
  }
}
