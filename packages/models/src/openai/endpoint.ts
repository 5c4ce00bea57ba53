import { isRecord, messageOf } from "#core";
import { type Json, recordOf } from "../loose.ts";
import { readDisconnection, readFailure } from "../quirks/failures.ts";
import { type Attempt, LONGEST_TIMER_MS, signalOf } from "../remote/attempt.ts";
import type { Fault } from "../remote/fault.ts";
import { secretsIn } from "../remote/redact.ts";
import { serialiseBody } from "./bytes.ts";
import { isBaseURL, isKey, KEY_FORM, type OpenAIClient, type OpenAIOptions, URL_FORM } from "./options.ts";
import { canSendDirectly, type Reply, replyOf, sendDirectly } from "./transport.ts";

export type Endpoint = {
  /** With no query, since that may hold a key. */
  address: string;
  /** The rest of what picks the model that answers: an API version, or the deployment of an Azure client. */
  variant: Json;
  /** Whether this is OpenAI's or Azure's own service, rather than a compatible server. */
  isOpenAI: boolean;
  secrets(): string[];
  prepare(): Promise<unknown>;
  post(path: string, body: Json, attempt: Attempt): Promise<Reply>;
};

const OPENAI_URL = "https://api.openai.com/v1";

export function fromEnv(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export function openEndpoint(options: OpenAIOptions): Endpoint {
  const url = new URL(options.client?.baseURL ?? (options.baseURL || defaultURL()));
  const address = addressOf(url);
  const apiKey = options.client ? undefined : keyFor(url, options);
  let client: Promise<OpenAIClient> | undefined = options.client && Promise.resolve(options.client);
  const prepare = (): Promise<OpenAIClient> => (client ??= createClient(url, apiKey));
  return {
    address,
    variant: {
      apiVersion: url.searchParams.get("api-version") ?? recordOf(options.client).apiVersion,
      deployment: recordOf(options.client).deploymentName,
    },
    isOpenAI: /(^|\.)(openai\.com|openai\.azure\.com|cognitiveservices\.azure\.com)$/.test(url.hostname),
    secrets: () =>
      [
        apiKey,
        options.client?.apiKey,
        ...secretsIn(options.headers),
        ...secretsIn(Object.fromEntries(url.searchParams)),
      ].filter((secret) => typeof secret === "string"),
    prepare,
    async post(path, body, attempt) {
      // Retries and the timeout are ours: the client retries a spent quota, and its timeout ends with the headers.
      const request: Json = { headers: options.headers, maxRetries: 0, timeout: LONGEST_TIMER_MS };
      try {
        if (options.client) {
          const response = await options.client
            .post(path, { ...request, body, signal: signalOf(attempt) })
            .asResponse();
          return replyOf(response as Response);
        }
        const pieces = !options.fetch && canSendDirectly() && serialiseBody(body);
        if (!pieces) request.body = body;
        let reply: Reply | undefined;
        const send: Send = async (target, init) => {
          if (attempt.stopped) throw attempt.stopped.reason;
          reply = pieces
            ? await sendDirectly(new URL(target), init.headers as Headers, pieces, attempt)
            : replyOf(await (options.fetch ?? fetch)(target, { ...init, signal: signalOf(attempt) }));
        };
        request.fetchOptions = { send };
        await (await prepare()).post(path, request).asResponse();
        return reply as Reply;
      } catch (error) {
        throw faultOf(error);
      }
    },
  };
}

function defaultURL(): string {
  const url = fromEnv("OPENAI_BASE_URL") ?? OPENAI_URL;
  if (!isBaseURL(url)) throw new TypeError(`OPENAI_BASE_URL must be ${URL_FORM}.`);
  return url;
}

/** People paste the whole URL of a request as often as its base. */
function addressOf({ origin, pathname }: URL): string {
  return origin + pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, "");
}

/** The key in the environment goes only to the endpoint that the environment names. */
function keyFor(url: URL, { apiKey, headers }: OpenAIOptions): string | undefined {
  const home = fromEnv("OPENAI_BASE_URL") ?? OPENAI_URL;
  const isHome = URL.canParse(home) && new URL(home).origin === url.origin;
  const key = apiKey?.trim() ?? (isHome ? fromEnv("OPENAI_API_KEY") : undefined);
  if (key && !isKey(key)) throw new TypeError(`OPENAI_API_KEY must be ${KEY_FORM}.`);
  if (!key && addressOf(url) === OPENAI_URL && secretsIn(headers).length === 0) {
    const fix = isHome
      ? "Set OPENAI_API_KEY or pass apiKey"
      : "Pass apiKey, since OPENAI_API_KEY goes only to OPENAI_BASE_URL";
    throw new TypeError(`OpenAI needs an API key. ${fix}. For a local server, set OPENAI_BASE_URL or pass baseURL.`);
  }
  return key || undefined;
}

/** Sends what the client has made of a request, and keeps the reply. */
type Send = (url: string, init: RequestInit) => Promise<void>;

async function createClient(url: URL, apiKey: string | undefined): Promise<OpenAIClient> {
  const { OpenAI } = await import("openai");
  // The client keeps only the `error` field of a refusal, so it is always shown a blank success.
  const blank = new Response();
  return new OpenAI({
    baseURL: addressOf(url),
    defaultQuery: Object.fromEntries(url.searchParams),
    // The client insists on a key, even when the header is left out.
    apiKey: apiKey ?? "none",
    ...(!apiKey && { defaultHeaders: { Authorization: null } }),
    ...(addressOf(url) !== OPENAI_URL && { organization: null, project: null }),
    adminAPIKey: null,
    // Its log would show custom headers and the query, which may hold keys.
    logLevel: "off",
    async fetch(input, given) {
      const { send, ...init } = given as RequestInit & { send: Send };
      await send(String(input), init);
      return blank;
    },
  });
}

function faultOf(error: unknown): Fault {
  if (isRecord(error) && typeof error.status === "number") {
    const body = error.error ? { error: error.error } : messageOf(error).replace(/^\d+ /, "");
    return readFailure(body, error.status, error.headers as Headers | undefined);
  }
  return readDisconnection("the connection failed", error);
}
