import type { Server } from "@modelcontextprotocol/server";
import { type ContextOf, type ConversableAgent, rules } from "#core";
import { authenticate, type Handler, preload, readJson, refusalOf, rpcError } from "../../http.ts";
import { type HandlerOptions, type Settings, settingsOf, type User } from "../../options.ts";
import { loadMcpSdk, type McpSdk } from "../../peers.ts";
import { Refusal } from "../../refusal.ts";
import { chat, chatTool } from "./chat-tool.ts";
import { canAsk, Sessions } from "./sessions.ts";

/** What `mcpHandler` takes. */
export type McpHandlerOptions<Context = unknown> = HandlerOptions<Context> & {
  /** Tells the client's model what the `chat` tool is good for. */
  description?: string;
};

/** The SDK's own limit is 8 rounds of questions in a call, and a turn's budget already bounds them. */
const MAX_ROUNDS = 1000;

/**
 * Serves an agent to MCP clients as one tool, `chat`, over Streamable HTTP. It speaks the revision 2026-07-28 and
 * those of 2025. It needs the package `@modelcontextprotocol/server`.
 *
 * @example
 * const usersByToken = new Map<string | null, { userId: string }>();
 * const mcp = mcpHandler(agent, {
 *   store: fileStore("chats"),
 *   authenticate: (request) => usersByToken.get(request.headers.get("authorization")),
 *   description: "Ask about an order.",
 * });
 */
export function mcpHandler<Agent extends ConversableAgent>(
  agent: Agent,
  options: McpHandlerOptions<ContextOf<Agent>>,
): Handler {
  const settings = settingsOf("mcpHandler()", agent, options, { description: rules.name });
  const { description = `Talk with ${agent.name}.` } = options;
  const loading = preload(
    loadMcpSdk().then((sdk) => ({
      sdk,
      // In the 2026 revision, closing the connection is how a client cancels.
      modern: sdk.createMcpHandler(() => serverOf(sdk, settings, description, () => true), { legacy: "reject" }),
      sessions: new Sessions(sdk, (isOpen) => serverOf(sdk, settings, description, isOpen)),
    })),
    settings,
  );

  async function route(request: Request): Promise<Response> {
    const user = await authenticate(request, settings);
    if (request.method !== "POST") throw new Refusal(405, "This server takes POST alone.");
    const parsedBody = await readJson(request, settings);
    const { sdk, modern, sessions } = await loading;
    const authInfo = { token: "", clientId: user.userId, scopes: [], extra: { user } };
    if (await sdk.isLegacyRequest(request, parsedBody)) return sessions.handle(request, parsedBody, user, authInfo);
    return modern.fetch(request, { parsedBody, authInfo });
  }

  return (request) => route(request).catch((error) => rpcError(refusalOf(error, settings)));
}

function serverOf(sdk: McpSdk, settings: Settings, description: string, isCancelled: () => boolean): Server {
  const server = new sdk.Server(
    { name: settings.agent.name, version: "1.0.0" },
    { capabilities: { tools: {} }, inputRequired: { maxRounds: MAX_ROUNDS } },
  );
  let progress = 0;
  server.setRequestHandler("tools/list", () => ({ tools: [chatTool(description)] }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq: request, http }) => {
    if (params.name !== "chat") throw new sdk.ProtocolError(sdk.INVALID_PARAMS, 'The only tool here is "chat".');
    const progressToken = request._meta?.progressToken;
    const report = (token: string | number) => (message?: string) =>
      request
        .notify({ method: "notifications/progress", params: { progressToken: token, progress: ++progress, message } })
        .catch(() => {});
    try {
      return await chat({
        settings,
        user: http?.authInfo?.extra?.user as User,
        args: params.arguments ?? {},
        request,
        canAsk: canAsk(server.getClientCapabilities()),
        isCancelled,
        progress: progressToken === undefined ? undefined : report(progressToken),
      });
    } catch (error) {
      return { content: [{ type: "text", text: refusalOf(error, settings).message }], isError: true };
    }
  });
  return server;
}
