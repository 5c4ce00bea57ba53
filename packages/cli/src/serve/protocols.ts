import type { ConversableAgent } from "#core";
import { a2aHandler, agUiHandler, type HandlerOptions, mcpHandler, uiHandler } from "../../../server/src/index.ts";

export type Protocol = {
  name: string;
  /** Where a client is pointed. */
  path: string;
  serves: RegExp;
  /** Set when its package is missing, to the command that installs it. */
  install?: string;
  handle(request: Request): Promise<Response>;
};

const PROTOCOLS = [
  { name: "useChat", path: "/api/chat", serves: /^\/api\/chat(\/|$)/, peers: ["ai", "zod"], handler: uiHandler },
  { name: "AG-UI", path: "/ag-ui", serves: /^\/ag-ui\/?$/, peers: ["@ag-ui/core", "zod"], handler: agUiHandler },
  {
    name: "A2A",
    path: "/.well-known/agent-card.json",
    serves: /^\/(a2a\/?|\.well-known\/agent-card\.json)$/,
    peers: ["@a2a-js/sdk"],
    handler: a2aHandler,
  },
  { name: "MCP", path: "/mcp", serves: /^\/mcp\/?$/, peers: ["@modelcontextprotocol/server"], handler: mcpHandler },
];

/** The four protocols over the same threads. One whose package is missing answers with how to install it. */
export function protocolsOf(agent: ConversableAgent, options: HandlerOptions): Protocol[] {
  return PROTOCOLS.map(({ peers, handler, ...protocol }) => {
    if (peers.every(isInstalled)) return { ...protocol, handle: handler(agent, options) };
    const install = `npm install ${peers.join(" ")}`;
    const problem = `This needs a package that is not installed. Run \`${install}\`, and start the server again.`;
    return { ...protocol, install, handle: async () => new Response(problem, { status: 501 }) };
  });
}

function isInstalled(name: string): boolean {
  try {
    return Boolean(import.meta.resolve(name));
  } catch {
    return false;
  }
}
