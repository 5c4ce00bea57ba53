import { checkOptions, type Model, type ModelRequest, rules } from "#core";
import { FILE_LEFT_OUT } from "../content.ts";
import { type Json, recordOf, recordsOf } from "../loose.ts";
import type { Attempt } from "../remote/attempt.ts";
import { Fault, tooLarge } from "../remote/fault.ts";
import {
  DEFAULT_MAX_REPLY_BYTES,
  type ProviderTools,
  providerToolsRule,
  REMOTE_RULES,
  type RemoteOptions,
} from "../remote/options.ts";
import { remoteModel } from "../remote/remote-model.ts";
import type { RemoteReply } from "../remote/reply.ts";
import { addTokens, type Tokens } from "../remote/tokens.ts";
import { accountOf } from "./account.ts";
import { promptOf, type Version } from "./prompt.ts";
import { withCacheMarks } from "./prompt-cache.ts";
import { byteLength, checked, fromProvider, gather, readUsage, replyOf, textOf, warnOf } from "./reply.ts";
import { providerToolOf, toolsOf } from "./tools.ts";

/** A language model of AI SDK 6 or 7. The type is structural, so that no version of the SDK is required. */
export type AiSdkModel = {
  readonly specificationVersion: Version;
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
};

/** The options of `fromAiSdk`. */
export type AiSdkOptions = RemoteOptions &
  ProviderTools & {
    /** The provider's own settings, such as `{ anthropic: { thinking: { type: "enabled", budgetTokens: 2000 } } }`. */
    providerOptions?: Record<string, Record<string, unknown>>;
  };

const MAX_PAUSES = 5;

/**
 * Makes a model of any AI SDK provider's language model, such as `anthropic("…")`.
 *
 * @example
 * const model = fromAiSdk(anthropic("claude-sonnet-4-5"), { maxTokens: 8000 });
 */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model {
  checkModel(model);
  checkOptions("fromAiSdk", options, {
    ...REMOTE_RULES,
    providerOptions: rules.object,
    providerTools: providerToolsRule,
  });
  const { stream = true, maxReplyBytes = DEFAULT_MAX_REPLY_BYTES, headers } = options;
  const { temperature, topP, maxTokens: maxOutputTokens, providerOptions } = options;
  const settings = { temperature, topP, maxOutputTokens, providerOptions };
  const providerTools = (options.providerTools ?? []).map(providerToolOf);

  async function call(request: ModelRequest, attempt: Attempt): Promise<Json> {
    const prompt = promptOf(request, model.specificationVersion);
    const marked = withCacheMarks({ ...settings, prompt, ...toolsOf(request, providerTools) }, model.provider);
    const given = { ...marked, headers, abortSignal: attempt.signal } as never;
    if (stream) {
      const started = await attempt.wait(() => fromProvider(() => model.doStream(given)));
      return gather(started.stream as ReadableStream<Json>, attempt, maxReplyBytes);
    }
    const result = recordOf(await attempt.wait(() => fromProvider(() => model.doGenerate(given))));
    if (byteLength(JSON.stringify(result.content ?? "")) > maxReplyBytes) throw tooLarge(maxReplyBytes);
    warnOf(result, attempt);
    attempt.onReasoning(textOf(result, "reasoning"));
    attempt.onText(textOf(result));
    return result;
  }

  async function send(request: ModelRequest, attempt: Attempt): Promise<RemoteReply> {
    const content: Json[] = [];
    let tokens: Tokens | undefined;
    let { messages } = request;
    try {
      for (let pauses = 0; ; pauses++) {
        const result = await call({ ...request, messages }, attempt);
        content.push(...recordsOf(result.content));
        tokens = addTokens(tokens, readUsage(recordOf(result.usage)));
        if (content.some(({ type }) => type === "file")) attempt.onWarning(FILE_LEFT_OUT);
        // Anthropic pauses a long run of its own tools, and goes on when it is sent the reply so far.
        const isPaused = recordOf(result.finishReason).raw === "pause_turn";
        const reply = replyOf(content);
        if (!isPaused) return { ...checked(reply, recordOf(result.finishReason)), tokens };
        if (pauses === MAX_PAUSES)
          throw new Fault("truncated", `the provider's tools were not done after ${MAX_PAUSES} pauses`);
        messages = [
          ...request.messages,
          { role: "assistant", content: reply.content, providerData: reply.providerData },
        ];
        attempt.progress();
      }
    } catch (fault) {
      if (fault instanceof Fault) fault.tokens = tokens;
      throw fault;
    }
  }

  const { address, credentials, ...account } = accountOf(model, headers);
  const provider = {
    ...account,
    id: `${model.modelId} at ${address ?? model.provider}`,
    settings: { ...settings, toolChoice: options.toolChoice },
    history: { rules: "portable", preamble: providerTools } as const,
    // A provider's tool may hold a key, as an MCP server's does.
    credentials: async () => [await credentials(), providerTools],
    send,
  };
  return remoteModel(provider, options);
}

function checkModel(model: unknown): void {
  const { specificationVersion: version, doStream } = recordOf(model);
  if (typeof doStream !== "function") {
    throw new TypeError(
      'fromAiSdk takes a language model, such as anthropic("…"): not the provider itself, or a name.',
    );
  }
  if (version !== "v3" && version !== "v4") {
    throw new TypeError(
      `fromAiSdk takes models of specification v3 or v4, not ${version}. Install the provider's package for AI SDK 6 or 7.`,
    );
  }
}
