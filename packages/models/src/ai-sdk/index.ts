import { checkOptions, type Model, type ModelRequest, rules } from "#core";
import { type Json, recordOf } from "../loose.ts";
import { type Attempt, signalOf } from "../remote/attempt.ts";
import { tooLarge } from "../remote/fault.ts";
import { DEFAULT_MAX_REPLY_BYTES, REMOTE_RULES, type RemoteOptions } from "../remote/options.ts";
import { secretsIn } from "../remote/redact.ts";
import { type RemoteReply, remoteModel } from "../remote/remote-model.ts";
import { promptOf, type Version } from "./prompt.ts";
import { fromProvider, gather, replyOf, textOf } from "./reply.ts";

/** A language model of AI SDK 6 or 7. The type is structural, so that no version of the SDK is required. */
export type AiSdkModel = {
  readonly specificationVersion: Version;
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
};

export type AiSdkOptions = RemoteOptions & {
  /** The provider's own settings, such as `{ anthropic: { thinking: { type: "enabled", budgetTokens: 2000 } } }`. */
  providerOptions?: Record<string, Record<string, unknown>>;
};

/** Makes a model of any AI SDK provider's language model, such as `anthropic("…")`. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model {
  checkModel(model);
  checkOptions("fromAiSdk", options, { ...REMOTE_RULES, providerOptions: rules.object });
  const { stream = true, maxReplyBytes = DEFAULT_MAX_REPLY_BYTES, headers } = options;
  const { temperature, topP, maxTokens: maxOutputTokens, providerOptions } = options;
  const settings = { temperature, topP, maxOutputTokens, providerOptions };

  async function send(request: ModelRequest, attempt: Attempt): Promise<RemoteReply> {
    const { tools, toolChoice } = request;
    const call = {
      ...settings,
      prompt: promptOf(request, model.specificationVersion),
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, parameters }) => ({
          type: "function",
          name,
          description,
          inputSchema: parameters,
        })),
        toolChoice:
          typeof toolChoice === "object" ? { type: "tool", toolName: toolChoice.name } : { type: toolChoice ?? "auto" },
      }),
      headers,
      abortSignal: signalOf(attempt),
    } as never;
    if (stream) {
      const started = await attempt.wait(() => fromProvider(() => model.doStream(call)));
      return replyOf(await gather(started.stream as ReadableStream<Json>, attempt, maxReplyBytes));
    }
    const result = recordOf(await attempt.wait(() => fromProvider(() => model.doGenerate(call))));
    if (Buffer.byteLength(JSON.stringify(result.content ?? "")) > maxReplyBytes) throw tooLarge(maxReplyBytes);
    attempt.onText(textOf(result));
    return replyOf(result);
  }

  // The interface shows neither endpoint nor key, but most providers keep both in `config`.
  const config = recordOf(recordOf(model).config);
  const url = typeof config.baseURL === "string" && URL.canParse(config.baseURL) ? new URL(config.baseURL) : undefined;
  const id = `${model.modelId} at ${url ? url.origin + url.pathname : model.provider}`;
  const secrets = (): string[] => [...secretsIn(headers), ...secretsIn(headersOf(config))];
  return remoteModel({ id, settings: { ...settings, toolChoice: options.toolChoice }, secrets, send }, options);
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

function headersOf({ headers }: Json): Record<string, string> {
  try {
    const value: unknown = typeof headers === "function" ? headers() : headers;
    if (value instanceof Promise) value.catch(() => {});
    return recordOf(value) as Record<string, string>;
  } catch {
    // The provider has no key, so there is none to hide.
    return {};
  }
}
