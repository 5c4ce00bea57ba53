import { httpFetch } from "#core";
import { fromEnv } from "../env.ts";
import { type Json, recordOf } from "../loose.ts";
import { readDisconnection } from "../quirks/failures.ts";
import { Fault } from "../remote/fault.ts";
import { secretsIn } from "../remote/redact.ts";
import { addressOf, baseURLFromEnv, baseURLVariable, isOpenAI, OPENAI_URL } from "./address.ts";
import { createClient, credentialsOf, postWithClient, secretsOf } from "./client.ts";
import { isKey, KEY_FORM, type OpenAIClient, type OpenAIOptions } from "./options.ts";
import { bodyText, withBody } from "./serialize.ts";

export type Endpoint = {
  address: string;
  /** The rest of what picks the model that answers: an API version, or the deployment of an Azure client. */
  variant: Json;
  isOpenAI: boolean;
  credentials(): Promise<unknown>;
  secrets(): string[];
  prepare(): Promise<unknown>;
  post(path: string, body: Json, signal: AbortSignal): Promise<Response>;
};

const MAX_REDIRECTS = 5;

export function openEndpoint(options: OpenAIOptions): Endpoint {
  const url = new URL(options.client?.baseURL ?? (options.baseURL || baseURLFromEnv() || OPENAI_URL));
  const address = addressOf(url);
  const apiKey = options.client ? undefined : keyFor(url, options);
  const { timeoutMs } = options;
  const send = guardRedirects(options.fetch ?? ((input, init) => httpFetch(input, { ...init, timeoutMs })));

  // A compatible server is spoken to directly, since the client would discard the errors that such servers write.
  let client: OpenAIClient | Promise<OpenAIClient> | undefined = options.client;
  const prepare = async (): Promise<OpenAIClient | undefined> =>
    (client ??= address === OPENAI_URL ? createClient(url, apiKey, send) : undefined);
  const headers = new Headers({ "content-type": "application/json", accept: "application/json" });
  if (apiKey) headers.set("authorization", `Bearer ${apiKey}`);
  for (const [name, value] of Object.entries(options.headers ?? {})) headers.set(name, value);
  const plainHeaders = Object.fromEntries(headers);

  return {
    address,
    variant: {
      apiVersion: url.searchParams.get("api-version") ?? recordOf(options.client).apiVersion,
      deployment: recordOf(options.client).deploymentName,
    },
    isOpenAI: isOpenAI(url),
    async credentials() {
      const ready = await prepare();
      return [headers, url.search, ready && (await credentialsOf(ready))];
    },
    secrets: () => [
      ...(options.client ? secretsOf(options.client) : apiKey ? [apiKey] : []),
      ...secretsIn(options.headers),
      ...secretsIn(Object.fromEntries(url.searchParams)),
    ],
    prepare,
    async post(path, body, signal) {
      try {
        // The user's own client may read the body, as Azure's does for the deployment.
        if (options.client)
          return await postWithClient(options.client, path, { headers: options.headers, body, signal });
        const post = async (json: RequestInit["body"]): Promise<Response> =>
          client
            ? postWithClient(await client, path, { headers, body: json, signal })
            : send(address + path + url.search, { method: "POST", headers: plainHeaders, body: json, signal });
        // The user's own `fetch` may read it too.
        return await (options.fetch ? post(bodyText(body)) : withBody(body, post));
      } catch (error) {
        throw error instanceof Fault ? error : readDisconnection("the connection failed", error);
      }
    },
  };
}

/** The key in the environment goes only to the endpoint that the environment names. */
function keyFor(url: URL, { apiKey, headers }: OpenAIOptions): string | undefined {
  const variable = baseURLVariable();
  const home = (variable && fromEnv(variable)) ?? OPENAI_URL;
  const isHome = URL.canParse(home) && new URL(home).origin === url.origin;
  const key = apiKey?.trim() ?? (isHome ? fromEnv("OPENAI_API_KEY") : undefined);
  if (key && !isKey(key)) throw new TypeError(`OPENAI_API_KEY must be ${KEY_FORM}.`);
  if (!key && addressOf(url) === OPENAI_URL && secretsIn(headers).length === 0) {
    const fix = isHome
      ? "Set OPENAI_API_KEY or pass apiKey"
      : `Pass apiKey, since OPENAI_API_KEY goes only to ${variable}`;
    throw new TypeError(`OpenAI needs an API key. ${fix}. For a local server, set OPENAI_BASE_URL or pass baseURL.`);
  }
  return key || undefined;
}

/** Left to itself, `fetch` would carry a key in any header but `Authorization` to another origin. */
function guardRedirects(send: typeof fetch): typeof fetch {
  return async (input, init) => {
    let [url, headers] = [String(input), init?.headers];
    for (let hops = 0; ; hops++) {
      const response = await send(url, { ...init, headers, redirect: "manual" });
      // Only these two redirects keep a POST. Any other is reported by its status.
      const location = [307, 308].includes(response.status) && response.headers.get("location");
      if (!location || hops === MAX_REDIRECTS) return response;
      await response.body?.cancel();
      const target = new URL(location, url);
      if (target.origin !== new URL(url).origin) headers = { "content-type": "application/json" };
      url = target.href;
    }
  };
}
