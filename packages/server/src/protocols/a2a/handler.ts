import type { AgentCard } from "@a2a-js/sdk";
import { type ContextOf, type ConversableAgent, isRecord, rules } from "#core";
import { authenticate, eventStream, type Handler, json, preload, readJson, refusalOf, rpcError } from "../../http.ts";
import { type HandlerOptions, type Settings, settingsOf } from "../../options.ts";
import { type A2aSdk, loadA2aSdk } from "../../peers.ts";
import { Refusal } from "../../refusal.ts";
import { Methods } from "./methods.ts";

/** What `a2aHandler` takes. */
export type A2aHandlerOptions<Context = unknown> = HandlerOptions<Context> & {
  /** The address that the card tells clients to post to. By default `a2a`, beside the card's `.well-known` folder. */
  url?: string;
  /** Fields of the agent card in A2A's JSON form, such as `description`, `skills` or `securitySchemes`. Anyone can read them. */
  card?: Record<string, unknown>;
};

const OWN_RULES = {
  url: rules.rule(
    'a whole URL, such as "https://example.com/a2a"',
    (url) => typeof url === "string" && URL.canParse(url),
  ),
  card: rules.object,
};

/**
 * Serves an agent to other agents over A2A 1.0, with JSON-RPC. Mount it on the card's path and on the path that the
 * card names. It needs the package `@a2a-js/sdk`.
 *
 * @example
 * const usersByToken = new Map<string | null, { userId: string }>();
 * const a2a = a2aHandler(agent, {
 *   store: fileStore("chats"),
 *   authenticate: (request) => usersByToken.get(request.headers.get("authorization")),
 *   card: { description: "Answers questions about orders." },
 * });
 */
export function a2aHandler<Agent extends ConversableAgent>(
  agent: Agent,
  options: A2aHandlerOptions<ContextOf<Agent>>,
): Handler {
  const given = settingsOf("a2aHandler()", agent, options, OWN_RULES);
  // A client that joins an artifact's chunks would keep a withdrawn draft in its answer.
  const settings = { ...given, holdDrafts: given.holdDrafts ?? !given.showTools };
  const loading = preload(loadA2aSdk(), settings);

  function cardOf(sdk: A2aSdk, request: Request): AgentCard {
    const url = options.url ?? new URL("../a2a", request.url).href;
    const description = options.card?.description ?? `Talk with ${agent.name}.`;
    return sdk.AgentCard.fromJSON({
      name: agent.name,
      description,
      version: "1.0.0",
      defaultInputModes: ["text/plain"],
      defaultOutputModes: ["text/plain"],
      skills: [{ id: "chat", name: agent.name, description, tags: ["chat"] }],
      capabilities: { streaming: true, pushNotifications: false },
      supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
      ...options.card,
    });
  }

  async function route(request: Request): Promise<Response> {
    // The card says how to sign in, so it needs no user.
    if (request.method === "GET" && new URL(request.url).pathname.endsWith("/agent-card.json")) {
      const sdk = await loading;
      return json(sdk.AgentCard.toJSON(cardOf(sdk, request)));
    }
    const user = await authenticate(request, settings);
    if (request.method !== "POST") throw new Refusal(405, "Post JSON-RPC here, or get /.well-known/agent-card.json.");
    const body = await readJson(request, settings);
    if (!isRecord(body) || body.jsonrpc !== "2.0" || typeof body.method !== "string")
      return json(
        { jsonrpc: "2.0", id: null, error: { code: -32600, message: "The body is no JSON-RPC request." } },
        400,
      );

    const sdk = await loading;
    const gone = new AbortController();
    request.signal.addEventListener("abort", () => gone.abort());
    const methods = new Methods(sdk, settings, user, cardOf(sdk, request), gone.signal);
    return respond(sdk, settings, { request, body, methods, gone }).catch((error) =>
      errorOf(sdk, settings, error, body.id),
    );
  }

  return (request) => route(request).catch((error) => rpcError(refusalOf(error, settings)));
}

type Call = { request: Request; body: Record<string, unknown>; methods: Methods; gone: AbortController };

async function respond(sdk: A2aSdk, settings: Settings, { request, body, methods, gone }: Call): Promise<Response> {
  const version = request.headers.get("a2a-version");
  if (version) sdk.validateVersion(version, await methods.getAgentCard(), "JSONRPC");
  checkMessage(isRecord(body.params) && body.params.message);
  const result = await new sdk.JsonRpcTransportHandler(methods).handle(body, new sdk.ServerCallContext());
  if (methods.failure) throw methods.failure.error;
  if (!(Symbol.asyncIterator in result)) {
    // No method has failed, so the SDK has tripped while it read the parameters.
    const isUnread = isRecord(result.error) && result.error.code === sdk.A2A_ERROR_CODE.INTERNAL_ERROR;
    if (isUnread) throw new Refusal(400, 'The "params" are not as A2A defines them.');
    return json(result);
  }

  // A refusal comes before the first event, and should have its HTTP status.
  const first = await result.next();
  return eventStream(request, async function* (signal) {
    signal.addEventListener("abort", () => gone.abort());
    try {
      if (!first.done) yield [first.value];
      for await (const event of result) yield [event];
    } catch (error) {
      yield [await errorOf(sdk, settings, error, body.id).json()];
    } finally {
      await result.return();
    }
  });
}

/** The SDK makes a string of whatever stands where one should, and the model would be sent "[object Object]". */
function checkMessage(message: unknown): void {
  if (!isRecord(message)) return;
  const { messageId, contextId, taskId, parts } = message;
  const texts = Array.isArray(parts) ? parts.filter(isRecord).map(({ text }) => text) : [];
  if ([messageId, contextId, taskId, ...texts].some((value) => typeof (value ?? "") !== "string"))
    throw new Refusal(400, 'A message\'s ids, and the "text" of its parts, must be strings.');
}

function errorOf(sdk: A2aSdk, settings: Settings, error: unknown, id: unknown = null): Response {
  if (error instanceof sdk.A2AError) return json({ jsonrpc: "2.0", id, error: sdk.toJsonRpcError(error) });
  return rpcError(refusalOf(error, settings), id);
}
