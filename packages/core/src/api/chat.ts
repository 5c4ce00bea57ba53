import { EventEmitter } from "eventemitter3";
import { platform } from "#platform";
import type { ChatEvent, ChatEvents, Emit, StepWrapper } from "../types/events.ts";

type Listeners = { [Type in keyof ChatEvents]: (event: ChatEvents[Type]) => void };

const EVENT_TYPES = [
  "message",
  "textDelta",
  "textDiscarded",
  "reasoningDelta",
  "toolProgress",
  "outcomeUnknown",
  "retry",
  "start",
  "end",
  "stepStart",
  "stepEnd",
] as const satisfies (keyof ChatEvents)[];

/** Stops a chat because one of its listeners threw, which is a failure and not an abort. */
export class ListenerFailure {
  readonly error: unknown;

  constructor(error: unknown) {
    this.error = error;
  }
}

const stepWrappers = new WeakMap<object, StepWrapper>();

/** Has every step of a chat that has just been started run inside `wrapper`. */
export function wrapSteps(chat: Chat<unknown>, wrapper: StepWrapper): void {
  const inner = stepWrapperOf(chat);
  stepWrappers.set(chat, (id, work) => wrapper(id, () => inner(id, work)));
}

export function stepWrapperOf(chat: object): StepWrapper {
  return stepWrappers.get(chat) ?? ((_id, work) => work());
}

/** A running chat. Await it for its result, listen to it, or iterate over its events. */
export class Chat<T> extends EventEmitter<Listeners> implements PromiseLike<T>, AsyncIterable<ChatEvent> {
  /** The chat's id, which is known at once. */
  readonly id: string;
  /** The promise that `await chat` waits for. */
  readonly result: Promise<T>;
  readonly #stop = new AbortController();

  constructor(id: string, outer: AbortSignal | undefined, run: (signal: AbortSignal, emit: Emit) => Promise<T>) {
    super();
    this.id = id;
    const { signal } = this.#stop;
    const passOn = () => this.#stop.abort(outer?.reason);
    // Many calls share this chat's signal, and many chats may share the caller's.
    platform.allowManyListeners(signal);
    if (outer) platform.allowManyListeners(outer);
    if (outer?.aborted) passOn();
    outer?.addEventListener("abort", passOn);

    const emit: Emit = (type, payload) => {
      if (signal.aborted) return;
      try {
        (this as EventEmitter).emit(type, payload);
      } catch (error) {
        this.#stop.abort(new ListenerFailure(error));
      }
    };
    // Starting a tick later lets listeners added right after the call miss nothing.
    this.result = Promise.resolve()
      .then(() => run(signal, emit))
      .finally(() => outer?.removeEventListener("abort", passOn));
  }

  /** Stops requests and tools, and makes the chat reject with an `AbortError`. */
  abort(reason?: unknown): void {
    // Whoever aborts knows how it ends, and need not await it.
    this.result.catch(() => {});
    this.#stop.abort(reason);
  }

  // biome-ignore lint/suspicious/noThenProperty: a chat is meant to be awaited
  then<Value = T, Recovered = never>(
    onResult?: ((result: T) => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Recovered | PromiseLike<Recovered>) | null,
  ): Promise<Value | Recovered> {
    return this.result.then(onResult, onError);
  }

  catch<Recovered = never>(onError: (error: unknown) => Recovered | PromiseLike<Recovered>): Promise<T | Recovered> {
    return this.result.catch(onError);
  }

  finally(onEnd: () => void): Promise<T> {
    return this.result.finally(onEnd);
  }

  /** Events from now on. A failure is thrown after the last of them, and leaving early aborts the chat. */
  [Symbol.asyncIterator](): AsyncIterator<ChatEvent> {
    let queue: ChatEvent[] = [];
    let wake = () => {};
    let isOver = false;
    for (const type of EVENT_TYPES) {
      this.on(type, (payload: object) => {
        queue.push({ type, ...payload } as ChatEvent);
        wake();
      });
    }
    const over = this.result
      .catch(() => {})
      .then(() => {
        isOver = true;
        wake();
      });

    return (async function* (chat: Chat<T>) {
      try {
        while (!isOver || queue.length > 0) {
          if (queue.length === 0)
            await new Promise<void>((resolve) => {
              wake = resolve;
            });
          const batch = queue;
          queue = [];
          yield* batch;
        }
        await chat.result;
      } finally {
        if (!isOver) chat.abort();
        await over;
      }
    })(this);
  }
}
