import type { Dispatcher } from "undici";

type HttpInit = RequestInit & {
  /** How long a silence the caller will sit out under a timer of its own, if that may be over five minutes. */
  timeoutMs?: number;
};

/** Node's `fetch` gives up after this much silence, unless it is given a dispatcher that does not. */
const NODE_TIMEOUT_MS = 300_000;
const dispatchers = new Map<string, Promise<Dispatcher>>();

/** The global `fetch`, through the environment's proxy. */
export async function httpFetch(input: string | URL | Request, options: HttpInit = {}): Promise<Response> {
  const { timeoutMs = 0, ...given } = options;
  const init = given.body instanceof Uint8Array ? withStreamedBody(given, given.body) : given;
  const [httpProxy, httpsProxy] = [proxyIn("HTTP_PROXY"), proxyIn("HTTPS_PROXY")];
  const waitsLong = timeoutMs > NODE_TIMEOUT_MS;
  if (!httpProxy && !httpsProxy && !waitsLong) return fetch(input, init);

  // The agent reads NO_PROXY itself. Plain HTTP is not tunnelled, since many proxies allow that only to port 443.
  const settings = {
    httpProxy,
    httpsProxy,
    proxyTunnel: false,
    ...(waitsLong && { headersTimeout: 0, bodyTimeout: 0 }),
  };
  const key = JSON.stringify(settings);
  const dispatcher = dispatchers.get(key) ?? import("undici").then((undici) => new undici.EnvHttpProxyAgent(settings));
  dispatchers.set(key, dispatcher);
  return fetch(input, Object.assign(init, { dispatcher: await dispatcher }));
}

/** Node's `fetch` copies bytes twice, and a stream not at all. In a long chat those copies are a third of the CPU. */
function withStreamedBody(init: RequestInit, bytes: Uint8Array): RequestInit & { duplex: "half" } {
  const headers = new Headers(init.headers);
  headers.set("content-length", String(bytes.length));
  const body = new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  // With credentials, `fetch` would want to send the body again after a 401, and fail because a stream is read once.
  return { ...init, headers, body, duplex: "half", credentials: "omit" };
}

/** As in curl, the lower-case name wins and the scheme may be left out. */
function proxyIn(name: string): string {
  const value = (process.env[name.toLowerCase()] || process.env[name] || "").trim();
  const url = !value || value.includes("://") ? value : `http://${value}`;
  // The value is not shown, since it may hold a password.
  if (url && !URL.canParse(url)) throw new TypeError(`${name} must be a URL, such as http://proxy.example.com:3128.`);
  return url;
}
