// The one step between an agent's view and a model's wire format. It makes a history that the server will take.
import type { Attachment } from "../types/messages.ts";
import type { ModelReply, ModelRequest, RequestMessage } from "../types/model.ts";
import { hashOf } from "../util/hash.ts";
import { isRecord } from "../util/values.ts";

type User = Extract<RequestMessage, { role: "user" }>;
type Assistant = Extract<RequestMessage, { role: "assistant" }>;
type Result = Extract<RequestMessage, { role: "tool" }>;

/**
 * "openai" leaves the view's roles as they are. "portable" meets the strictest servers: a user comes first, no assistant
 * comes last, the two take turns, nothing is empty, and only the model's own calls are calls.
 */
export type MessageRules = "openai" | "portable";

export type HistoryOptions = {
  rules: MessageRules;
  /** The protocol takes only text in a tool's result, so attachments follow the results, in a user message. */
  hasTextResults?: boolean;
  /** Set by a wrapper, which leaves it to the model inside to tell whether signed reasoning still holds. */
  isWrapper?: boolean;
  /** Whatever else the provider reads before the messages, such as its own tools. */
  preamble?: unknown;
};

export type History = {
  /** An entry never changes, and is the same object in the next request, so it can key a cache. */
  messages: readonly RequestMessage[];
  /** Notes in a reply's signed reasoning, if it has any, that these messages came before it. */
  bind<Reply extends Pick<ModelReply, "providerData">>(reply: Reply): Reply;
};

const OPENING = "(The conversation begins.)";
const CONTINUE = "(Continue.)";
const ACKNOWLEDGEMENT = "I have the results.";
const NO_TEXT = "(no text)";
const NO_OUTPUT = "(no output)";

/**
 * Makes the function that gives one model its histories. A history depends only on the request, and nothing
 * that the model has answered is rewritten by what follows, so each request extends the last, also in another process.
 */
export function historyShaper(options: HistoryOptions): (request: ModelRequest) => History {
  const builders = new WeakMap<object, HistoryBuilder>();
  return (request) => {
    const key = request.messages[0] ?? request;
    const known = builders.get(key);
    const builder = known?.isExtendedBy(request) ? known : new HistoryBuilder(request, options);
    builders.set(key, builder);
    return builder.update(request.messages);
  };
}

class HistoryBuilder {
  readonly #options: HistoryOptions;
  readonly #isPortable: boolean;
  readonly #system: ModelRequest["system"];
  readonly #tools: ModelRequest["tools"];
  /** The entries taken in so far, and the text that each had then. */
  readonly #sources: RequestMessage[] = [];
  readonly #texts: (string | null)[] = [];
  readonly #messages: RequestMessage[] = [];
  /** The hash of everything up to and including a message, as far as it has been asked for. */
  readonly #digests = new WeakMap<RequestMessage, string>();
  /** Whether the latest calls were shown as text, as their results must then be. */
  #areCallsText = false;
  /** The attachments of the latest results, which wait for the last of them. */
  #held: User | undefined;

  constructor({ system, tools }: ModelRequest, options: HistoryOptions) {
    this.#options = options;
    this.#isPortable = options.rules === "portable";
    this.#system = system;
    this.#tools = [...tools];
  }

  isExtendedBy({ system, tools, messages }: ModelRequest): boolean {
    const [sources, texts] = [this.#sources, this.#texts];
    for (let at = 0; at < sources.length; at++)
      if (sources[at] !== messages[at] || sources[at]?.content !== texts[at]) return false;
    return (
      system === this.#system &&
      !areStrangers(sources.at(-1), messages[sources.length]) &&
      tools.length === this.#tools.length &&
      tools.every((tool, at) => tool === this.#tools[at])
    );
  }

  update(sources: readonly RequestMessage[]): History {
    for (let at = this.#sources.length; at < sources.length; at++) {
      const source = sources[at] as RequestMessage;
      this.#sources.push(source);
      this.#texts.push(source.content);
      if (source.role !== "tool") this.#releaseAttachments();
      if (source.role === "user") this.#addUser(this.#named(source, [sources[at - 1], sources[at + 1]]));
      else if (source.role === "assistant") this.#addAssistant(source);
      else this.#addResult(source);
    }
    this.#releaseAttachments();
    const messages = this.#messages.concat(this.#cue());
    return {
      messages,
      bind: (reply) =>
        isSigned(reply.providerData)
          ? { ...reply, providerData: { ...reply.providerData, prefix: this.#digest(messages) } }
          : reply,
    };
  }

  #named(source: User, neighbours: (RequestMessage | undefined)[]): User {
    const { name, speaker, content, attachments } = source;
    if (this.#isPortable) {
      const author = speaker ?? (neighbours.some((other) => areStrangers(source, other)) ? name : undefined);
      const text = content.trim() ? content : attachments?.length ? "" : NO_TEXT;
      if (!author) return userMessage(text, attachments);
      // Messages are joined, so the text must say whose each attachment is.
      const files = (attachments ?? []).map((file) => `(attached: ${file.name ?? file.mediaType})`);
      return userMessage(`${author}: ${lines([text, ...files])}`, attachments);
    }
    // The `name` field takes only ASCII.
    const text = speaker && /[^ -~]/.test(speaker) ? `${speaker}: ${content}` : content;
    return { ...userMessage(text, attachments), ...(name && { name }) };
  }

  #addUser(message: User): void {
    const messages = this.#messages;
    const last = this.#isPortable ? messages.at(-1) : undefined;
    if (last?.role === "user") {
      messages[messages.length - 1] = joined(last, message);
      return;
    }
    // Mistral's templates take a user's turn only after an assistant's that makes no call.
    if (last?.role === "tool") messages.push({ role: "assistant", content: ACKNOWLEDGEMENT });
    messages.push(message);
  }

  #addAssistant(source: Assistant): void {
    const { speaker, toolCalls = [], providerData } = source;
    const isStale = this.#isStale(providerData);
    const kept = providerData === undefined || isStale ? undefined : { providerData };
    const calls = toolCalls.length > 0 ? { toolCalls } : undefined;
    if (!this.#isPortable) {
      this.#messages.push({ role: "assistant", content: source.content, ...calls, ...kept });
      return;
    }
    const text = source.content?.trim() ? source.content : null;
    // Providers refuse a call that lacks their reasoning or their kind of id. Bedrock drops one if no tool is on offer.
    this.#areCallsText = Boolean(calls && (speaker || source.lacksReasoning || isStale || this.#tools.length === 0));
    if (!this.#areCallsText) {
      // Reasoning may record the length of the text that came with it.
      const content = text ?? (!calls ? NO_TEXT : kept ? source.content : null);
      this.#messages.push(...this.#cue(), { role: "assistant", content, ...calls, ...kept });
      return;
    }
    // Calls are told in the user's turn, since a model that finds such lines in its own goes on to write them.
    const told = toolCalls.map(({ name, args }) => `${speaker || "You"} called ${name}(${JSON.stringify(args)})`);
    if (!speaker) this.#messages.push(...this.#cue());
    if (text && speaker) told.unshift(`${speaker}: ${text}`);
    else if (text) this.#messages.push({ role: "assistant", content: text });
    this.#addUser(userMessage(lines(told)));
  }

  #addResult({ attachments, ...result }: Result): void {
    const content = this.#isPortable && !result.content.trim() ? NO_OUTPUT : result.content;
    if (this.#areCallsText) {
      this.#addUser(userMessage(`Result of ${result.name}: ${content}`, attachments));
    } else if (attachments?.length && this.#options.hasTextResults) {
      this.#messages.push({ ...result, content });
      const files = userMessage(`Attached to the result of ${result.name} (${result.toolCallId}):`, attachments);
      this.#held = this.#held ? joined(this.#held, files) : files;
    } else {
      this.#messages.push({ ...result, content, ...(attachments && { attachments }) });
    }
  }

  #releaseAttachments(): void {
    if (this.#held) this.#addUser(this.#held);
    this.#held = undefined;
  }

  /** The user message that must come before the assistant can speak, if any. */
  #cue(): User[] {
    const last = this.#messages.at(-1);
    if (!this.#isPortable || (last && last.role !== "assistant")) return [];
    return [userMessage(last ? CONTINUE : OPENING)];
  }

  /** Whether this is signed reasoning that was written after anything other than the history so far. */
  #isStale(providerData: unknown): boolean {
    if (this.#options.isWrapper || !isSigned(providerData)) return false;
    return providerData.prefix !== this.#digest(this.#messages.concat(this.#cue()));
  }

  #digest(messages: readonly RequestMessage[]): string {
    const known = messages.findLastIndex((message) => this.#digests.has(message));
    const last = messages[known];
    let digest = last ? this.#digests.get(last) : hashOf([this.#system ?? "", this.#tools, this.#options.preamble]);
    for (const message of messages.slice(known + 1)) {
      digest = hashOf([digest, { ...message, providerData: "providerData" in message }]);
      this.#digests.set(message, digest);
    }
    return digest as string;
  }
}

/**
 * Whether this holds Claude's thinking, by any route. Its signature covers the system message, the tools and every
 * earlier message. Other providers' reasoning, Gemini's thought signatures included, holds wherever it stands.
 */
function isSigned(providerData: unknown): providerData is Record<string, unknown> {
  return isRecord(providerData) && SIGNED.test(JSON.stringify(providerData));
}

const SIGNED = /"(signature|redactedData|redactedContent)":"[^"]|:"(redacted_thinking|anthropic-claude-v\d+)"/;

/** Whether these are two authors outside a group, as in a `history` from another chat. Once joined, they need names. */
function areStrangers(one: RequestMessage | undefined, other: RequestMessage | undefined): boolean {
  if (one?.role !== "user" || other?.role !== "user" || one.speaker) return false;
  return Boolean(one.name && other.name && one.name !== other.name);
}

function userMessage(content: string, attachments?: Attachment[]): User {
  return { role: "user", content, ...(attachments?.length && { attachments }) };
}

function joined(first: User, second: User): User {
  const content = first.content + (first.content && second.content && "\n\n") + second.content;
  return userMessage(content, [...(first.attachments ?? []), ...(second.attachments ?? [])]);
}

const lines = (parts: string[]): string => parts.filter(Boolean).join("\n");
