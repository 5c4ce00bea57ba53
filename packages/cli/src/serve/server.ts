import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { toNodeHandler } from "srvx/node";
import { staticMiddleware } from "srvx/static";
import { type ConversableAgent, messageOf } from "#core";
import { startInspector } from "../../../inspector/src/index.ts";
import { chatIdOf } from "../../../server/src/index.ts";
import { report } from "../output.ts";
import { openReader, storeAt } from "../store.ts";
import { guard } from "./guard.ts";
import { type Protocol, protocolsOf } from "./protocols.ts";

/** The same port each time, if it is free, so that an open page and a client's settings outlast a restart. */
const USUAL_PORT = 4280;
const userId = "local";

/** Serves `agent` on loopback to one user, who sees everything and may approve. */
export async function startServer(
  agent: ConversableAgent,
  options: { store: string; port?: number; state?: unknown; context?: unknown },
): Promise<{ url: string; protocols: Protocol[] }> {
  const store = storeAt(options.store);
  // A store that cannot be reached is reported now, and not at the first message.
  await store.list();
  const protocols = protocolsOf(agent, {
    store,
    state: options.state,
    authenticate: () => ({ userId, context: options.context }),
    mayAnswer: () => true,
    showTools: true,
    showReasoning: true,
    showErrors: true,
    maxBodyBytes: 32 * 2 ** 20,
    maxTurnsPerUser: 64,
  });
  const page = staticMiddleware({ dir: fileURLToPath(new URL("../../page", import.meta.url)) });

  let inspector: Promise<{ url: string }> | undefined;
  async function inspect(threadId: string | null): Promise<Response> {
    const ids = await store.list();
    if (ids.length === 0)
      return new Response("There is nothing to inspect yet. Send a message first.", { status: 404 });
    inspector ??= startInspector(await openReader(options.store), 0);
    const chat = threadId && (await chatIdOf(agent, { userId, threadId, store }));
    const hash = chat && ids.includes(chat) ? `#${new URLSearchParams({ chat })}` : "";
    return Response.redirect(`${(await inspector).url}${hash}`, 302);
  }

  async function route(request: Request): Promise<Response> {
    const { pathname, searchParams } = new URL(request.url);
    const protocol = protocols.find(({ serves }) => serves.test(pathname));
    if (protocol) return protocol.handle(request);
    if (pathname === "/api/agent") return Response.json({ name: agent.name });
    if (pathname === "/inspector") return inspect(searchParams.get("thread"));
    const paths = ["/", ...protocols.map(({ path }) => path)].join(", ");
    return page(request, () => new Response(`There is nothing here. The paths are: ${paths}`, { status: 404 }));
  }

  function failed(error: unknown): Response {
    report("error", error);
    return new Response(messageOf(error), { status: 500 });
  }

  const server = createServer(toNodeHandler((request) => guard(request, () => route(request).catch(failed))));
  const port = await (options.port === undefined
    ? listen(server, USUAL_PORT).catch(() => listen(server, 0))
    : listen(server, options.port));
  return { url: `http://127.0.0.1:${port}`, protocols };
}

async function listen(server: Server, port: number): Promise<number> {
  await once(server.listen(port, "127.0.0.1"), "listening").catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === "EADDRINUSE" ? "is in use" : `cannot be used (${cause.code})`;
    throw new Error(`Port ${port} ${problem}. Choose another, or leave --port out to get a free one.`, { cause });
  });
  return (server.address() as AddressInfo).port;
}
