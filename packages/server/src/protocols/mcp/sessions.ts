// MCP's 2025 revisions need a session to ask the user anything, or to cancel a call. Here a session's id holds all that
// must be known of it, so it outlives a restart, and it takes memory only while one of its requests is open.
import type { AuthInfo, Server, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { hashOf, isRecord } from "#core";
import type { User } from "../../options.ts";
import type { McpSdk } from "../../peers.ts";
import { Refusal } from "../../refusal.ts";

type Session = { transport: WebStandardStreamableHTTPServerTransport; ready: Promise<void>; openRequests: number };

/** Whether a client with these capabilities can show its user a form. */
export function canAsk(capabilities: unknown): boolean {
  const elicitation = isRecord(capabilities) && capabilities.elicitation;
  return isRecord(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}

const idOf = (nonce: string, user: User, asks: boolean): string =>
  `${nonce}.${hashOf([nonce, user.userId])}.${asks ? "form" : "none"}`;

export class Sessions {
  readonly #sdk: McpSdk;
  readonly #newServer: (isOpen: () => boolean) => Server;
  readonly #open = new Map<string, Session>();

  /** `isOpen` is false once every connection of the server's session has ended. */
  constructor(sdk: McpSdk, newServer: (isOpen: () => boolean) => Server) {
    this.#sdk = sdk;
    this.#newServer = newServer;
  }

  async handle(request: Request, parsedBody: unknown, user: User, authInfo: AuthInfo): Promise<Response> {
    const opening = this.#sdk.isInitializeRequest(parsedBody) ? parsedBody : undefined;
    const id = opening
      ? idOf(crypto.randomUUID(), user, canAsk(opening.params.capabilities))
      : sessionIdIn(request, user);
    const session = this.#open.get(id) ?? this.#start(id, request.url, { isInitialized: !opening });
    session.openRequests++;
    const release = () => {
      if (--session.openRequests > 0) return;
      this.#open.delete(id);
      void session.transport.close();
    };
    try {
      await session.ready;
      const response = await session.transport.handleRequest(request, { parsedBody, authInfo });
      if (!response.body) {
        // A notification is acted on a moment after it is accepted.
        setTimeout(release);
        return response;
      }
      const { readable, writable } = new TransformStream();
      response.body.pipeTo(writable, { signal: request.signal }).then(release, release);
      return new Response(readable, response);
    } catch (error) {
      release();
      throw error;
    }
  }

  #start(id: string, url: string, { isInitialized }: { isInitialized: boolean }): Session {
    const transport = new this.#sdk.WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    const ready = this.#newServer(() => session.openRequests > 0)
      .connect(transport)
      .then(() => this.#offsetRequestIds(transport))
      .then(() => (isInitialized ? this.#repeatOpening(transport, url, id.endsWith(".form")) : undefined));
    const session: Session = { transport, ready, openRequests: 0 };
    this.#open.set(id, session);
    return session;
  }

  /**
   * A server numbers its requests from 0. Were that so each time that a session is set up again, the answer to a form
   * that was left open would be taken for the answer to a later one.
   */
  #offsetRequestIds(transport: Session["transport"]): void {
    const { isJSONRPCNotification, isJSONRPCRequest, isJSONRPCResponse } = this.#sdk;
    const offset = Number.parseInt(crypto.randomUUID().slice(-12), 16);
    const [send, receive] = [transport.send.bind(transport), transport.onmessage];
    transport.send = (message, options) => {
      if (isJSONRPCRequest(message)) return send({ ...message, id: Number(message.id) + offset }, options);
      if (!isJSONRPCNotification(message) || message.method !== "notifications/cancelled")
        return send(message, options);
      const params = { ...message.params, requestId: Number(message.params?.requestId) + offset };
      return send({ ...message, params }, options);
    };
    transport.onmessage = (message, extra) =>
      receive?.(isJSONRPCResponse(message) ? { ...message, id: Number(message.id) - offset } : message, extra);
  }

  /** The SDK learns of a session only from its first request. */
  async #repeatOpening(transport: Session["transport"], url: string, asks: boolean): Promise<void> {
    const params = {
      protocolVersion: this.#sdk.LATEST_PROTOCOL_VERSION,
      capabilities: asks ? { elicitation: { form: {} } } : {},
      clientInfo: { name: "unknown", version: "0" },
    };
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const parsedBody = { jsonrpc: "2.0", id: crypto.randomUUID(), method: "initialize", params };
    await (await transport.handleRequest(new Request(url, { method: "POST", headers }), { parsedBody })).text();
  }
}

function sessionIdIn(request: Request, user: User): string {
  const id = request.headers.get("mcp-session-id");
  if (!id) throw new Refusal(400, "Send initialize first, and its Mcp-Session-Id header with each later request.");
  if (id !== idOf(id.split(".")[0] ?? "", user, id.endsWith(".form")))
    throw new Refusal(404, "There is no such session.");
  return id;
}
