import { distinctLegalName, legalName } from "../tools/definition.ts";
import type { Message, ToolCall, ToolMessage } from "../types/messages.ts";
import type { RequestMessage } from "../types/model.ts";
import { hashOf } from "../util/hash.ts";
import { truncate } from "../util/text.ts";
import { isRecord, sharedLength } from "../util/values.ts";

const NOT_RUN = "Error: this call was not run, or was stopped before it finished.";

export type Viewer = {
  name: string;
  modelId: string;
  isInGroup?: boolean;
  maxToolResultLength?: number;
  /** Reasoning that was kept out of the transcript, by the `key` that stands for it there. */
  privateReasoning?: ReadonlyMap<unknown, unknown>;
  handleOf?(result: ToolMessage): string | undefined;
};

/**
 * A transcript as one agent's model sees it. This alone guarantees a valid request, whatever the transcript holds:
 * every call answered, no orphan result, legal names, and reasoning only for the model that wrote it.
 */
export class View {
  readonly #viewer: Viewer;
  readonly #messages: RequestMessage[] = [];
  /** The running hash after each of `#messages`, as far as it has been asked for. */
  readonly #digests: string[] = [];
  /** The messages taken in so far, and the length of `#messages` before each. -1 if calls were open there. */
  readonly #sources: Message[] = [];
  readonly #offsets: number[] = [];
  #transcript: readonly Message[] | undefined;
  /** Calls that await a result, by the id that the transcript gave them. */
  #open: { givenId: string; call: ToolCall }[] = [];

  constructor(viewer: Viewer) {
    this.#viewer = viewer;
  }

  /** The request messages for `transcript`. Those that it shares with the last one are not built again. */
  update(transcript: readonly Message[]): readonly RequestMessage[] {
    this.#rewindFor(transcript);
    for (let at = this.#sources.length; at < transcript.length; at++) {
      const message = transcript[at] as Message;
      this.#sources.push(message);
      this.#offsets.push(this.#open.length > 0 ? -1 : this.#messages.length);
      this.#add(message);
    }
    this.#closeCalls();
    return this.#messages;
  }

  /** A fingerprint of the messages, which hashes each only once. */
  digest(): string {
    const digests = this.#digests;
    while (digests.length < this.#messages.length) {
      // Reasoning is left out, so that a recording replays on a stand-in for its model.
      const message = { ...this.#messages[digests.length], providerData: undefined, lacksReasoning: undefined };
      digests.push(hashOf([digests.at(-1) ?? "", message]));
    }
    return digests.at(-1) ?? "";
  }

  /** Forgets everything from the first message that `transcript` does not share. */
  #rewindFor(transcript: readonly Message[]): void {
    const sources = this.#sources;
    const hasOnlyGrown = transcript === this.#transcript && transcript[sources.length - 1] === sources.at(-1);
    this.#transcript = transcript;
    if (hasOnlyGrown) return;
    let shared = sharedLength(sources, transcript);
    if (shared === sources.length) return;
    while (this.#offsets[shared] === -1) shared--;
    this.#messages.length = this.#offsets[shared] as number;
    this.#digests.length = Math.min(this.#digests.length, this.#messages.length);
    sources.length = shared;
    this.#offsets.length = shared;
  }

  #add(message: Message): void {
    const { from, attachments, toolCalls, toolResults } = message;
    const content = message.content?.toWellFormed() ?? "";
    for (const result of toolResults ?? []) this.#addResult(result);
    if (toolResults?.length && !content && !toolCalls?.length && !attachments?.length) return;
    this.#closeCalls();

    const name = from ? distinctLegalName(from) : undefined;
    const isOwn = from === this.#viewer.name;
    const attached = attachments?.length ? { attachments } : undefined;
    if (toolCalls?.length) {
      // Only an assistant may call tools on the wire, so a partner's calls take that role too.
      this.#messages.push({
        role: "assistant",
        name,
        ...(!isOwn && { speaker: from }),
        content: content || null,
        toolCalls: this.#openCalls(toolCalls),
        ...this.#reasoningOf(message),
      });
    } else if (!isOwn) {
      const speaker = this.#viewer.isInGroup && from ? { speaker: from } : undefined;
      this.#messages.push({ role: "user", name, ...speaker, content, ...attached });
    } else {
      this.#messages.push({ role: "assistant", name, content, ...this.#reasoningOf(message) });
      if (attached)
        this.#messages.push({ role: "user", content: "(You attached this to your last message.)", ...attached });
    }
  }

  #openCalls(calls: ToolCall[]): ToolCall[] {
    const taken = new Set<string>();
    this.#open = calls.map((call, at) => {
      let id = call.id || `call_${at}`;
      while (taken.has(id)) id += "_";
      taken.add(id);
      return {
        givenId: call.id,
        call: {
          type: "tool_call",
          id,
          name: legalName(call.name),
          args: isRecord(call.args) ? call.args : {},
          ...(call.rawArgs !== undefined && { rawArgs: call.rawArgs }),
        },
      };
    });
    return this.#open.map(({ call }) => call);
  }

  #addResult(result: ToolMessage): void {
    const at = this.#open.findIndex(({ givenId }) => givenId === result.toolCallId);
    const [open] = at < 0 ? [] : this.#open.splice(at, 1);
    if (!open) return;
    const handle = result.artifact === undefined ? undefined : this.#viewer.handleOf?.(result);
    const content = capped(result.content, this.#viewer.maxToolResultLength);
    this.#messages.push({
      role: "tool",
      toolCallId: open.call.id,
      name: open.call.name,
      content: handle ? `${content}\n[Artifact handle: ${handle}]` : content,
      ...(result.isError && { isError: true }),
      ...(result.attachments?.length && { attachments: result.attachments }),
    });
  }

  #closeCalls(): void {
    for (const { call } of this.#open.splice(0)) {
      this.#messages.push({ role: "tool", toolCallId: call.id, name: call.name, content: NOT_RUN, isError: true });
    }
  }

  #reasoningOf({ providerData }: Message): { providerData: unknown } | { lacksReasoning: true } | undefined {
    if (!isRecord(providerData)) return undefined;
    const value = providerData.value ?? this.#viewer.privateReasoning?.get(providerData.key);
    return providerData.model === this.#viewer.modelId && value !== undefined
      ? { providerData: value }
      : { lacksReasoning: true };
  }
}

/** A tool's result as a model is shown it. */
function capped(text: string, limit = 100_000): string {
  if (text.length <= limit) return text.toWellFormed();
  const kept = truncate(text, limit).toWellFormed();
  return `${kept}\n[This result was cut: only the first ${kept.length} of its ${text.length} characters are shown.]`;
}

/** A message as lines of text, which is how a model is asked about a chat rather than to take part in it. */
export function render(
  { from, content, attachments, toolCalls, toolResults }: Message,
  maxToolResultLength?: number,
): string {
  return [
    ...(toolResults ?? []).map((result) => `Result of ${result.name}: ${capped(result.content, maxToolResultLength)}`),
    ...(content ? [from ? `${from}: ${content}` : content] : []),
    ...(attachments ?? []).map(({ name, mediaType }) => `${from} attached ${name ?? mediaType}.`),
    ...(toolCalls ?? []).map(({ name, args }) => `${from} called ${name}(${JSON.stringify(args)})`),
  ]
    .join("\n")
    .toWellFormed();
}
