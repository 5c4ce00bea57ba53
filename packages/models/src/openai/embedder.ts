import { checkOptions, type Embedder, rules } from "#core";
import { type Json, parseJson, recordOf, recordsOf } from "../loose.ts";
import { isFailure, readDisconnection, readFailure } from "../quirks/failures.ts";
import { runAttempt } from "../remote/attempt.ts";
import { CAUSES, Fault } from "../remote/fault.ts";
import { DEFAULT_TIMEOUT_MS } from "../remote/options.ts";
import { sleep, waitBefore } from "../remote/remote-model.ts";
import { errorOf } from "../remote/report.ts";
import { type Endpoint, openEndpoint } from "./endpoint.ts";
import { OPENAI_RULES, type OpenAIOptions } from "./options.ts";

/** Options of `openaiEmbedder`. Those that it shares with `openaiChat` mean the same. */
export type OpenAIEmbedderOptions = Pick<
  OpenAIOptions,
  "baseURL" | "apiKey" | "headers" | "fetch" | "timeoutMs" | "maxRetries"
> & {
  /** Default "text-embedding-3-small". */
  model?: string;
  /** Asks for shorter vectors, of a model that can give them. */
  dimensions?: number;
  /** The most texts in one request. Default 32. */
  batchSize?: number;
};

const { model, baseURL, apiKey, headers, fetch, timeoutMs, maxRetries } = OPENAI_RULES;
const RULES: Record<keyof OpenAIEmbedderOptions, rules.Rule> = {
  ...{ model, baseURL, apiKey, headers, fetch, timeoutMs, maxRetries },
  dimensions: rules.between(1, 16_000),
  batchSize: rules.between(1, 2048),
};
const LONGEST_WAIT_MS = 60_000;

/**
 * An embedder that calls the `/embeddings` of OpenAI or of a compatible server, such as Ollama or llama-server. It
 * fails with a `ModelError`.
 *
 * @example
 * const embedder = await openaiEmbedder({ model: "nomic-embed-text", baseURL: "http://localhost:11434/v1" });
 * const index = await fileIndex("index", { embedder });
 */
export async function openaiEmbedder(options: OpenAIEmbedderOptions = {}): Promise<Embedder> {
  checkOptions("openaiEmbedder()", options, RULES);
  const { model = "text-embedding-3-small", dimensions, batchSize = 32 } = options;
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxRetries = 3 } = options;
  const baseURL = options.baseURL?.replace(/\/embeddings\/*(?=\?|$)/, "");
  const endpoint = openEndpoint({ ...options, model, baseURL });
  const id = dimensions ? `${model} (${dimensions} dimensions)` : model;

  async function embedBatch(input: readonly string[], signal: AbortSignal): Promise<number[][]> {
    await endpoint.prepare();
    const run = { signal, onText() {}, onReasoning() {}, onWarning() {} };
    for (let attempts = 1; ; attempts++) {
      try {
        return await runAttempt(run, timeoutMs, ({ wait, signal }) =>
          wait(() => post(endpoint, { model, input, dimensions }, input.length, signal)),
        );
      } catch (fault) {
        signal.throwIfAborted();
        if (!(fault instanceof Fault)) throw fault;
        const { shouldRetry = attempts <= CAUSES[fault.code].retries, retryAfterMs = 0 } = fault.details;
        if (!shouldRetry || attempts > maxRetries || retryAfterMs > LONGEST_WAIT_MS) {
          // As a request's messages, the texts are kept out of the error.
          const request = { messages: input.map((content) => ({ role: "user" as const, content })), tools: [] };
          const failure = { fault, request, text: "", secrets: endpoint.secrets() };
          throw errorOf(failure, `The embedder ${model} at ${endpoint.address}`, attempts, undefined);
        }
        await sleep(waitBefore(attempts, retryAfterMs), signal);
      }
    }
  }

  return {
    id,
    async embed(texts, { signal = new AbortController().signal } = {}) {
      const vectors: number[][] = [];
      for (let at = 0; at < texts.length; at += batchSize)
        vectors.push(...(await embedBatch(texts.slice(at, at + batchSize), signal)));
      return vectors;
    },
  };
}

async function post(endpoint: Endpoint, body: Json, count: number, signal: AbortSignal): Promise<number[][]> {
  const response = await endpoint.post("/embeddings", body, signal);
  const text = await response.text().catch((error) => {
    throw readDisconnection("the reply was cut off", error);
  });
  if (!response.ok) throw readFailure(text, response.status, response.headers);
  const payload = recordOf(parseJson(text));
  if (!payload.data && isFailure(payload)) throw readFailure(payload);
  // The order is that of `index`, which some servers leave out.
  const items = recordsOf(payload.data).toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0));
  const vectors = items.map(({ embedding }) => embedding);
  if (vectors.length === count && vectors.every(Array.isArray)) return vectors;
  throw new Fault("badReply", `the reply does not have an embedding for each of the ${count} texts`);
}
