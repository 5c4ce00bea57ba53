// What the four handlers share of HTTP.
import { isRecord, messageOf, preview, warn } from "#core";
import type { Settings, User } from "./options.ts";
import { Refusal } from "./refusal.ts";

/** Takes a web `Request` and gives its `Response`, as Hono, Next.js, Bun and Deno expect. */
export type Handler = (request: Request) => Promise<Response>;

/** Proxies close a connection that has been silent for long, often after a minute. */
const HEARTBEAT_MS = 15_000;

export const PRIVATE: Record<string, string> = { "cache-control": "no-store" };

export const json = (body: unknown, status = 200): Response => Response.json(body, { status, headers: PRIVATE });

export const noContent = (): Response => new Response(null, { status: 204, headers: PRIVATE });

/** Begins to load a protocol's package, so that no request waits for it and a missing one is reported at the start. */
export function preload<T>(loading: Promise<T>, { logger }: Settings): Promise<T> {
  loading.catch((error) => warn(messageOf(error), logger));
  return loading;
}

/** What to tell a client of an error. Anything but a refusal is reported here, and stays here. */
export function refusalOf(error: unknown, { logger, showErrors }: Settings): Refusal {
  if (error instanceof Refusal) return error;
  warn(`A request failed: ${messageOf(error)}`, logger);
  return new Refusal(500, showErrors ? messageOf(error) : "Something went wrong on the server. Try again.");
}

export async function authenticate(request: Request, settings: Settings): Promise<User> {
  const user: unknown = await settings.authenticate(request);
  if (!user) throw new Refusal(401, "Sign in first.");
  // Users with no id would all share their threads.
  if (!isRecord(user) || typeof user.userId !== "string" || user.userId === "") {
    const given = isRecord(user) ? `a userId of ${preview(user.userId)}` : `a ${typeof user}`;
    throw new TypeError(
      `authenticate() must give { userId } with a string that is not empty, or nothing. It gave ${given}.`,
    );
  }
  return user as User;
}

/** A body that is no JSON at all, for which JSON-RPC has a code of its own. */
export class Unparsable extends Refusal {}

/** A refusal in JSON-RPC's form, for A2A and MCP. */
export function rpcError(refusal: Refusal, id: unknown = null): Response {
  const { status, message } = refusal;
  const invalid = status === 400 || status === 404 ? -32602 : -32000;
  const code = refusal instanceof Unparsable ? -32700 : status >= 500 ? -32603 : invalid;
  const response = json({ jsonrpc: "2.0", id, error: { code, message } }, status);
  if (status === 401) response.headers.set("www-authenticate", "Bearer");
  return response;
}

export async function readJson(request: Request, { maxBodyBytes }: Settings): Promise<unknown> {
  // Another site's form can post any other type with the user's cookies.
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(request.headers.get("content-type") ?? ""))
    throw new Refusal(415, 'Send JSON, with the header "content-type: application/json".');
  const tooLarge = () => new Refusal(413, `The request is too large. The limit is ${maxBodyBytes} bytes.`);
  if (Number(request.headers.get("content-length")) > maxBodyBytes) throw tooLarge();

  const decoder = new TextDecoder();
  let text = "";
  let size = 0;
  // Cancelling the body would make Node close the connection before the refusal is sent.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > maxBodyBytes) throw tooLarge();
    text += decoder.decode(chunk, { stream: true });
  }
  try {
    return JSON.parse(text + decoder.decode());
  } catch {
    throw new Unparsable(400, "The request's body is not valid JSON.");
  }
}

/** The last two segments of a request's path. A handler does not know where it is mounted. */
export function routeOf(request: Request): { id: string; action: string } {
  const [action = "", id = ""] = new URL(request.url).pathname.split("/").reverse();
  try {
    return { id: decodeURIComponent(id), action };
  } catch {
    throw new Refusal(400, "The path is not well encoded.");
  }
}

/**
 * Sends each batch of `events` as server-sent events. The next is made only when the client has taken the last, so
 * nothing piles up for a slow one. The signal aborts when the client has gone.
 */
export function eventStream(
  request: Request,
  events: (signal: AbortSignal) => AsyncGenerator<unknown[]>,
  headers?: Record<string, string>,
): Response {
  const encoder = new TextEncoder();
  const gone = new AbortController();
  const batches = events(gone.signal);
  let heartbeat: ReturnType<typeof setInterval>;
  const leave = () => {
    clearInterval(heartbeat);
    gone.abort();
    batches.return(undefined).catch(() => {});
  };
  let isCancelled = false;
  const body = new ReadableStream<Uint8Array>({
    start(stream) {
      heartbeat = setInterval(() => stream.desiredSize === 1 && stream.enqueue(encoder.encode(":\n\n")), HEARTBEAT_MS);
      heartbeat.unref?.();
      if (request.signal.aborted) leave();
      request.signal.addEventListener("abort", leave);
    },
    async pull(stream) {
      try {
        let next = await batches.next();
        while (!next.done && next.value.length === 0) next = await batches.next();
        if (isCancelled) return;
        if (next.done) {
          leave();
          return stream.close();
        }
        const lines = next.value.map(
          (event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`,
        );
        stream.enqueue(encoder.encode(lines.join("")));
      } catch (error) {
        leave();
        throw error;
      }
    },
    cancel() {
      isCancelled = true;
      leave();
    },
  });
  const unbuffered = { "cache-control": "no-store, no-transform", "x-accel-buffering": "no" };
  return new Response(body, { headers: { ...headers, "content-type": "text/event-stream", ...unbuffered } });
}
