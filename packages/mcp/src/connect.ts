import { loadOptional, type Tool } from "#core";
import { Caller } from "./caller.ts";
import { entryFromFile } from "./config-file.ts";
import { settingsOf } from "./entry.ts";
import { httpEndpoint } from "./http.ts";
import type { McpOptions } from "./options.ts";
import { outputOf } from "./result.ts";
import { ConnectError, openSession } from "./session.ts";
import { stdioEndpoint } from "./stdio.ts";
import { toolsOf } from "./tools.ts";

/** An open connection to an MCP server. It serves any number of agents and chats. */
export type McpConnection = {
  /** Ordinary tools, for either registry or an agent's `tools`. */
  readonly tools: Tool<Record<string, unknown>, string>[];
  /** The server's advice on using them. No model sees it unless you pass it on. */
  readonly instructions: string | undefined;
  /** Ends the session, and the server if this started it. A program does not exit until it is called. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
};

/**
 * Starts or reaches an MCP server and lists its tools.
 *
 * @example
 * const files = await connectMcp({ config: ".mcp.json", server: "files", needsApproval: ["write_file"] });
 */
export async function connectMcp(options: McpOptions): Promise<McpConnection> {
  const settings = options?.config === undefined ? settingsOf(options) : settingsOf(await entryFromFile(options), true);
  if (!settings) return connectionOf([], undefined, async () => {});
  const { server, choice, connectTimeoutMs, signal } = settings;
  const sdk = await loadOptional(
    "connectMcp()",
    "@modelcontextprotocol/client",
    () => import("@modelcontextprotocol/client"),
  );
  const longestWaitMs = Math.max(choice.timeoutMs, connectTimeoutMs);
  const endpoint = "url" in server ? httpEndpoint(sdk, server, longestWaitMs) : await stdioEndpoint(sdk, server);
  const target = { sdk, endpoint, connectTimeoutMs };
  const { session, list } = await openSession(target, signal, async (session) => {
    return { session, list: await session.client.readToolList() };
  }).catch((error) => {
    if (!(error instanceof ConnectError)) throw error;
    const log = error.log ? ` Its log ends:\n${error.log}` : "";
    const { message, cause } = error;
    throw new Error(`Cannot connect to the MCP server (${endpoint.label}): ${message}.${log}`, { cause });
  });

  const caller = new Caller(target, session);
  try {
    const tools = toolsOf(list, choice, endpoint.label, async (...call) =>
      outputOf(await caller.call(...call), endpoint.secrets),
    );
    return connectionOf(tools, session.client.getInstructions(), () => caller.close());
  } catch (error) {
    await caller.close();
    throw error;
  }
}

function connectionOf(tools: McpConnection["tools"], instructions: string | undefined, close: () => Promise<void>) {
  return { tools, instructions, close, [Symbol.asyncDispose]: close };
}
