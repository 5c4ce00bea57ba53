import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json as readJson } from "node:stream/consumers";
import { JournalError, messageOf } from "#core";
import type { ChatReader } from "../reading/chat-reader.ts";
import { apiRoutes, json, type Reply } from "./api.ts";
import { assetRoutes } from "./assets.ts";
import { PROTECTIVE_HEADERS, refusalOf } from "./guard.ts";

const STATUSES: Record<string, number> = { unknownChat: 404, busy: 409 };

/** Serves the page on loopback. Port 0 is any free one. The `url` holds the token. */
export async function startInspector(
  reader: ChatReader,
  port: number,
): Promise<{ url: string; close(): Promise<void> }> {
  const token = randomBytes(24).toString("base64url");
  const routes = { ...assetRoutes(token), ...apiRoutes(reader) };

  async function answer(request: IncomingMessage): Promise<[number, Reply]> {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    const refusal = refusalOf(request, url, token);
    if (refusal) return [refusal[0], json({ error: refusal[1] })];
    const route = routes[`${request.method} ${url.pathname}`];
    if (!route) return [404, json({ error: `There is no ${request.method} ${url.pathname}.` })];
    const fields = request.method === "POST" ? Object(await readJson(request)) : Object.fromEntries(url.searchParams);
    return [200, await route(fields)];
  }

  const server = createServer(async (request, response) => {
    const [status, { type, body }] = await answer(request).catch((error): [number, Reply] => [
      error instanceof JournalError ? (STATUSES[error.code] ?? 422) : 400,
      json({ error: messageOf(error) }),
    ]);
    // An image that is opened in a tab of its own is a document, and must not share the page's origin.
    const sandbox = type.startsWith("image/") && {
      "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    };
    response.writeHead(status, { ...PROTECTIVE_HEADERS, ...sandbox, "content-type": type }).end(body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
