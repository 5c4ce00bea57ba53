// A shop's support chat on the AI SDK's useChat. The store is its only state, so a restart loses nothing.
//   npm run example -- examples/web-chat/server.ts
import { readFile } from "node:fs/promises";
import { ConversableAgent, fileStore } from "conversable";
import { uiHandler } from "conversable/server";
import { build } from "rolldown";
import { serve } from "srvx";
import { configuredModel } from "../model.ts";
import { refund } from "../refund.ts";

const support = new ConversableAgent({
  name: "Support",
  model: await configuredModel(),
  systemMessage: "You are a shop's support. Refund orders with your tool when asked. Be brief.",
  tools: [refund],
});

/** A random cookie stands in for your sign-in. */
const visitorOf = (request: Request) => /(?:^|; )visitor=([\w-]{36})/.exec(request.headers.get("cookie") ?? "")?.[1];

// With no `mayAnswer`, a visitor cannot approve anything. Tool calls and the causes of failures stay on the server.
const chat = uiHandler(support, {
  store: fileStore(process.env.CHATS ?? ".chats"),
  authenticate(request) {
    const userId = visitorOf(request);
    return userId ? { userId } : undefined;
  },
  onQuestion({ question, chatId }) {
    if (question.kind !== "approval") return;
    console.log(`A refund waits for staff: ${JSON.stringify(question.toolCall.args)}. Answer it with:`);
    // A visitor chooses part of the chat's id, so it is encoded before anyone pastes it into a shell.
    const ticket = Buffer.from(JSON.stringify([chatId, question.id])).toString("base64url");
    console.log(`  npm run example -- examples/web-chat/staff.ts ${ticket} yes`);
  },
});

const html = await readFile(`${import.meta.dirname}/page/index.html`);
const { output } = await build({
  input: `${import.meta.dirname}/page/main.tsx`,
  write: false,
  output: { minify: true },
});

function route(request: Request): Response | Promise<Response> {
  const { pathname } = new URL(request.url);
  if (pathname.startsWith("/api/chat")) return chat(request);
  if (pathname === "/main.js") return new Response(output[0].code, { headers: { "content-type": "text/javascript" } });
  if (pathname !== "/") return new Response("Not found.", { status: 404 });
  const cookie = `visitor=${visitorOf(request) ?? crypto.randomUUID()}; HttpOnly; SameSite=Lax; Max-Age=31536000`;
  return new Response(html, {
    headers: { "content-type": "text/html", "set-cookie": cookie, "cache-control": "no-store" },
  });
}

const port = process.env.PORT ?? 3000;
const server = await serve({
  fetch: route,
  hostname: "127.0.0.1",
  port,
  silent: true,
  gracefulShutdown: false,
}).ready();
console.log(`Open ${server.url}`);
