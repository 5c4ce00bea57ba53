import { AbstractChat, type ChatState, type ChatStatus, DefaultChatTransport, isToolUIPart } from "ai";
import { useEffect, useMemo, useReducer } from "preact/hooks";
import { API, isOffline, type Message, pathOf, readThread, stopTurn } from "./api.ts";

const RECONNECT_MS = 1000;

/** What `useChat` keeps in React's state. */
class State implements ChatState<Message> {
  status: ChatStatus = "ready";
  error: Error | undefined;
  messages: Message[] = [];

  pushMessage(message: Message): void {
    this.messages = [...this.messages, this.snapshot(message)];
  }

  popMessage(): void {
    this.messages = this.messages.slice(0, -1);
  }

  /** A message after a reply that goes on was the answer to its question. As in the history, only the reply stays. */
  replaceMessage(index: number, message: Message): void {
    this.messages = [...this.messages.slice(0, index), this.snapshot(message)];
  }

  snapshot<T>(value: T): T {
    return structuredClone(value);
  }
}

const transport = new DefaultChatTransport<Message>({
  api: API,
  // The server has the history, and old attachments would count against its limit.
  prepareSendMessagesRequest: ({ id, messages, trigger, messageId }) => ({
    body: { id, message: messages.at(-1), trigger, messageId },
  }),
  prepareReconnectToStreamRequest: ({ id }) => ({ api: `${pathOf(id, "stream")}?replay` }),
});

/** One thread, on the engine of `useChat`. It follows the server through reloads and restarts until it is closed. */
export class Thread extends AbstractChat<Message> {
  isLoaded = false;
  #isClosed = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(id: string, onChange: () => void) {
    const state = new Proxy(new State(), {
      set(target, key, value) {
        onChange();
        return Reflect.set(target, key, value);
      },
    });
    super({
      id,
      state,
      transport,
      onError: (error) => isOffline(error) && this.#reconnectSoon(),
      onFinish: ({ finishReason, isAbort, isError }) => {
        // A stream that just stops is no success.
        if (!finishReason && !isAbort && !isError) this.#reconnectSoon();
        // A new message refuses an earlier reply's calls, even one that was approved here and not yet sent.
        const hasOvertaken = this.messages.slice(0, -1).some(({ metadata }) => metadata?.status === "asking");
        if (finishReason && hasOvertaken) void this.load();
      },
    });
  }

  get isBusy(): boolean {
    return this.status === "submitted" || this.status === "streaming";
  }

  /** Reads the history, and joins a turn that is not over. */
  async load(): Promise<void> {
    const before = this.messages;
    try {
      const messages = await readThread(this.id);
      if (this.#isClosed || this.isBusy || this.messages !== before) return;
      this.isLoaded = true;
      this.messages = messages;
      this.clearError();
      const last = messages.at(-1);
      if (last?.role === "user" || last?.metadata?.status === "running") await this.resumeStream();
    } catch (error) {
      this.setStatus({ status: "error", error: error as Error });
      if (isOffline(error)) this.#reconnectSoon();
    }
  }

  /** Takes in what has happened elsewhere, such as in the inspector, unless that would drop something of the user's. */
  refresh(): void {
    const isHalfAnswered = this.#calls().some(({ state }) => state === "approval-responded");
    if (this.status === "ready" && !isHalfAnswered) void this.load();
  }

  /** The answers are sent together, once no question is left. */
  async answer(id: string, approved: boolean, reason?: string): Promise<void> {
    await this.addToolApprovalResponse({ id, approved, reason });
    if (!this.#calls().some(({ state }) => state === "approval-requested")) await this.sendMessage();
  }

  /** The stream then ends by itself, with how far the turn got. */
  async cancel(): Promise<void> {
    await stopTurn(this.id).catch(() => this.stop());
  }

  /** Leaves the turn running on the server. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    void this.stop();
  }

  #calls() {
    return this.lastMessage?.parts.filter(isToolUIPart) ?? [];
  }

  /** A message that may not have arrived stays on the page, for the user to send again. */
  #reconnectSoon(): void {
    clearTimeout(this.#timer);
    if (this.#isClosed || this.lastMessage?.role === "user") return;
    this.#timer = setTimeout(() => this.lastMessage?.role === "user" || this.load(), RECONNECT_MS);
  }
}

export function useThread(id: string): Thread {
  const [, render] = useReducer<number, void>((count) => count + 1, 0);
  const thread = useMemo(() => {
    let frame = 0;
    // However fast text arrives, it is drawn once a frame.
    return new Thread(id, () => {
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => render());
    });
  }, [id]);
  useEffect(() => {
    const refresh = () => thread.refresh();
    void thread.load();
    addEventListener("focus", refresh);
    return () => {
      removeEventListener("focus", refresh);
      thread.close();
    };
  }, [thread]);
  return thread;
}
