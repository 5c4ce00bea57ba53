import type { AgentCard } from "@a2a-js/sdk";
import type { Client } from "@a2a-js/sdk/client";
import { abortable, httpFetch, ModelError, type ModelErrorCode, messageOf } from "#core";
import { loadA2aClient } from "../peers.ts";

type HeaderValues = Record<string, string>;

export type RemoteOptions = {
  /** Its name in your chats. */
  name: string;
  /** The address under which `.well-known/agent-card.json` is found, or that of the card itself. */
  url: string | URL;
  /** Sent with each request, and only to the origin of `url`. A function is called for each reply. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>);
  /** How long one reply may take. Ten minutes by default. */
  timeoutMs?: number;
};

/** Many agents still speak A2A 0.3. */
const legacyCompat = { enabled: true };
const CREDENTIALS = 'Check the credentials in "headers".';
const REFUSALS: Record<number, [ModelErrorCode, string]> = {
  401: ["auth", CREDENTIALS],
  403: ["auth", CREDENTIALS],
  429: ["rateLimit", "Try again later."],
};

/** A remote agent's server: its card, the clients that reach it, and its failures in plain words. */
export class Remote {
  readonly id: string;
  readonly timeoutMs: number;
  readonly #options: RemoteOptions;
  readonly #cardUrl: URL;
  #card: AgentCard | undefined;
  #secrets: string[] = [];

  constructor(options: RemoteOptions) {
    const url = new URL(options.url);
    this.id = `a2a:${url.origin}${url.pathname.replace(/\/$/, "")}`;
    this.timeoutMs = options.timeoutMs ?? 600_000;
    if (!url.pathname.endsWith(".json")) url.pathname = url.pathname.replace(/\/?$/, "/.well-known/agent-card.json");
    this.#cardUrl = url;
    this.#options = options;
  }

  /** A client for one reply. `signal` covers getting ready, and not the client's requests. */
  async connect(signal: AbortSignal): Promise<{ client: Client; canStream: boolean }> {
    const [, sdk] = await loadA2aClient();
    const { headers: given = {} } = this.#options;
    const headers = typeof given === "function" ? await abortable(signal, async () => given()) : given;
    const values = [...Object.values(headers), ...this.#cardUrl.searchParams.values()];
    this.#secrets = values
      .map((value) => String(value).trim().replace(/^\w+ /, ""))
      .filter(({ length }) => length >= 8);

    const fetchCard: typeof fetch = (url, init) => this.#fetch(url, { ...init, signal }, headers);
    const cardResolver = new sdk.DefaultAgentCardResolver({ fetchImpl: fetchCard, legacyCompat });
    const fetchImpl: typeof fetch = (url, init) => this.#fetch(url, init, headers);
    const transports = [sdk.JsonRpcTransportFactory, sdk.RestTransportFactory].map(
      (Factory) => new Factory({ fetchImpl, legacyCompat }),
    );
    try {
      const card = this.#card ?? (await cardResolver.resolve(this.#cardUrl.href, ""));
      const client = await new sdk.ClientFactory({ transports, cardResolver }).createFromAgentCard(card);
      this.#card = card;
      return { client, canStream: card.capabilities?.streaming === true };
    } catch (cause) {
      if (cause instanceof ModelError) throw cause;
      const problem = `has no card for JSON-RPC or HTTP+JSON at ${this.#cardUrl.pathname} (${messageOf(cause)})`;
      throw this.error("badReply", `${problem}. Check "url".`);
    }
  }

  /** The card is read again after a failure, since the agent may have moved. */
  error(code: ModelErrorCode, problem: string, status?: number): ModelError {
    this.#card = undefined;
    const who = `The remote agent ${this.#options.name} at ${this.#cardUrl.origin}`;
    return new ModelError(`${who} ${this.redact(problem).slice(0, 1000)}`, { code, model: this.id, status });
  }

  redact(text: string): string {
    return this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
  }

  async #fetch(url: string | URL | Request, init: RequestInit | undefined, own: HeaderValues): Promise<Response> {
    const hasHeaders = Object.keys(own).length > 0;
    const { origin } = new URL(String(url));
    if (hasHeaders && origin !== this.#cardUrl.origin) {
      const fix = 'Use that origin in "url", or have the card corrected.';
      throw this.error("auth", `has a card that points to ${origin}, where "headers" are not sent. ${fix}`);
    }
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    // A redirect would take the credentials along.
    const redirect = hasHeaders ? "manual" : "follow";
    const response = await httpFetch(url, { ...init, headers, redirect, timeoutMs: this.timeoutMs }).catch((error) => {
      throw this.error("connection", `cannot be reached: ${messageOf(error.cause ?? error)}.`);
    });
    const [code, fix] = REFUSALS[response.status] ?? [];
    if (!code) return response;
    await response.body?.cancel();
    throw this.error(code, `refused the request with status ${response.status}. ${fix}`, response.status);
  }
}
