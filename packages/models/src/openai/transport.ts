// Sends a request. On plain Node that is done with node:http, which costs a fraction of what fetch does.
import type { ClientRequest, IncomingMessage, RequestOptions } from "node:http";
import type { Readable } from "node:stream";
import type { Json } from "../loose.ts";
import type { Attempt } from "../remote/attempt.ts";

/** The little that is needed of a response. */
export type Reply = {
  status: number;
  headers(): Headers;
  /** The next bytes, or nothing at the end. */
  read(): Promise<Uint8Array | undefined>;
  /** Whether the whole body has arrived, where that is known. Its connection then serves the next request. */
  isComplete(): boolean;
  close(): void;
};

export function replyOf(response: Response): Reply {
  const reader = response.body?.getReader();
  return {
    status: response.status,
    headers: () => response.headers,
    read: async () => (await reader?.read())?.value,
    isComplete: () => false,
    close: () => void reader?.cancel().catch(() => {}),
  };
}

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const hasProxy = PROXY_VARIABLES.some((name) => globalThis.process?.env[name]);
let inspected: { fetch: unknown; dispatcher: unknown; areNodes: boolean } | undefined;

/** False behind a proxy, on another runtime, or once a mock, a tracer or a dispatcher has been put in fetch's way. */
export function canSendDirectly(): boolean {
  const { fetch } = globalThis;
  const dispatcher = Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.1"));
  if (!inspected || inspected.fetch !== fetch || inspected.dispatcher !== dispatcher) {
    const areNodes = String(fetch).includes("internal/deps/undici") && (!dispatcher || isNodesAgent(dispatcher));
    inspected = { fetch, dispatcher, areNodes };
  }
  return !hasProxy && inspected.areNodes;
}

/** An `Agent` from the undici package may hold certificates. Only Node's bundled copy names itself in this way. */
function isNodesAgent({
  constructor: type,
  dispatch,
}: {
  constructor: { prototype?: Json };
  dispatch?: unknown;
}): boolean {
  return String(type).includes('__name(this, "Agent")') && dispatch === type.prototype?.dispatch;
}

/** As long as fetch waits. A host that drops packets would otherwise hold each attempt for minutes. */
const CONNECT_SECONDS = 10;
const MAX_REDIRECTS = 5;
/** Below this, to copy the pieces of a body into one costs less than to write each. */
const SMALL_BODY = 2 ** 15;

type Requester = { request(options: RequestOptions, onReply: (incoming: IncomingMessage) => void): ClientRequest };
/** Loaded on first use, since to import node:http is to load all of fetch too. */
let http: Requester | undefined;
let https: Requester | undefined;

export async function sendDirectly(
  url: URL,
  given: Iterable<[string, string]>,
  body: Buffer[],
  attempt: Attempt,
  hops = 0,
): Promise<Reply> {
  if (url.protocol === "https:") https ??= await import("node:https");
  else http ??= await import("node:http");
  const { request } = (url.protocol === "https:" ? https : http) as Requester;
  const length = body.reduce((sum, piece) => sum + piece.length, 0);
  const headers: Record<string, string | number> = { "content-type": "application/json" };
  for (const [name, value] of given) headers[name] = value;
  headers["content-length"] = length;
  if (attempt.stopped) throw attempt.stopped.reason;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    let hasReply = false;
    let isClosed = false;
    // Given a URL, Node would copy each of its parts several times over.
    const { protocol, hostname, port, pathname, search } = url;
    const outgoing = request(
      { protocol, host: hostname.replace(/^\[|\]$/g, ""), port, path: pathname + search, method: "POST", headers },
      (incoming) => {
        // A server that answers early may never read the rest.
        incoming.on("end", () => outgoing.writableFinished || outgoing.destroy());
        hasReply = true;
        resolve(incoming);
      },
    ).on("error", reject);
    // With no error, which could reach the socket after the agent has taken its listeners off, and go uncaught.
    attempt.onStop(() => isClosed || outgoing.destroy());
    outgoing.on("close", () => {
      // The socket may now serve another request, which an abort must leave alone.
      isClosed = true;
      if (!hasReply) reject(new Error("it closed with no reply"));
    });
    limitConnecting(outgoing);
    for (const piece of length < SMALL_BODY ? [Buffer.concat(body, length)] : body) outgoing.write(piece);
    outgoing.end();
  });

  // Only these two redirects keep a POST. Any other is reported by its status.
  const {
    statusCode: status = 0,
    headers: { location },
  } = response;
  if ((status === 307 || status === 308) && location && hops < MAX_REDIRECTS) {
    response.destroy();
    const target = new URL(location, url);
    // Any header may hold a key, so another origin gets none of them.
    return sendDirectly(target, target.origin === url.origin ? given : [], body, attempt, hops + 1);
  }
  const encoding = response.headers["content-encoding"]?.toLowerCase() ?? "";
  const stream = /^((x-)?gzip|deflate|br)$/.test(encoding) ? await decompressed(response, encoding) : response;
  return {
    status,
    headers: () =>
      new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)] as [string, string])),
    read: readerOf(stream),
    isComplete: () => response.complete && stream === response,
    close: () => void (stream.readableEnded || stream.destroy()),
  };
}

function limitConnecting(outgoing: ClientRequest): void {
  outgoing.on("socket", (socket) => {
    if (!socket.connecting) return;
    const giveUp = () => outgoing.destroy(new Error(`no connection within ${CONNECT_SECONDS} s`));
    const timer = setTimeout(giveUp, CONNECT_SECONDS * 1000);
    const stop = () => clearTimeout(timer);
    socket.once("encrypted" in socket ? "secureConnect" : "connect", stop);
    outgoing.on("close", stop);
  });
}

/** None is asked for, but some proxies compress regardless. */
async function decompressed(response: IncomingMessage, encoding: string): Promise<Readable> {
  const [zlib, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  return pipeline(response, encoding === "br" ? zlib.createBrotliDecompress() : zlib.createUnzip(), () => {});
}

/** Gives everything that arrived before it gives a failure, which a stream's own iterator does not. */
function readerOf(stream: Readable): Reply["read"] {
  const chunks: Uint8Array[] = [];
  let ending: { error?: unknown } | undefined;
  let waiting: (() => void) | undefined;
  const wake = () => {
    waiting?.();
    waiting = undefined;
  };
  const end = (error?: unknown) => {
    ending ??= { error };
    wake();
  };
  stream
    .on("end", end)
    .on("error", end)
    .on("data", (chunk: Uint8Array) => {
      chunks.push(chunk);
      wake();
    });
  return async () => {
    if (chunks.length === 0 && !ending)
      await new Promise<void>((resolve) => {
        waiting = resolve;
      });
    if (chunks.length > 0) return chunks.length === 1 ? chunks.pop() : Buffer.concat(chunks.splice(0));
    if (ending?.error) throw ending.error;
    return undefined;
  };
}
