import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { checkOptions, type MessageRules, messageOf, rules } from "#core";
import { type Line, type Replies, Script, USAGE, wordsOf } from "./script.ts";
import { findFault, type WireRequest } from "./wire-rules.ts";

/** A running Chat Completions server for tests. */
export interface StrictServer {
  /** Pass this to `openaiChat`. */
  readonly baseURL: string;
  /** The body of every request so far. */
  readonly requests: WireRequest[];
  /** Throws if a request was refused, or a reply was never used. */
  assertDone(): void;
  /** Stops the server. */
  close(): Promise<void>;
}

const usage = {
  prompt_tokens: USAGE.inputTokens,
  completion_tokens: USAGE.outputTokens,
  total_tokens: USAGE.inputTokens + USAGE.outputTokens,
};

/**
 * A Chat Completions server on loopback that gives your replies, and answers 400 to what a strict provider would
 * refuse.
 *
 * @example
 * const server = await strictServer(["Hello."]);
 * const model = openaiChat({ model: "test", baseURL: server.baseURL });
 */
export async function strictServer(
  replies: Replies<WireRequest>,
  options: { messageRules?: MessageRules } = {},
): Promise<StrictServer> {
  checkOptions("strictServer", options, { messageRules: rules.oneOf("openai", "portable") });
  const script = new Script(replies);
  const requests: WireRequest[] = [];

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "POST" || request.url !== "/v1/chat/completions")
      throw script.fail(`Nothing serves ${request.method} ${request.url}.`);
    const body = (await json(request)) as WireRequest;
    requests.push(body);
    const fault = findFault(body, options.messageRules ?? "portable");
    if (fault) throw script.fail(`Request ${requests.length} was refused: ${fault}.`);
    const reply = await script.next(body);
    if (reply instanceof Error)
      return sendJson(response, 500, { error: { message: reply.message, type: "server_error" } });
    return body.stream ? sendStream(response, body.model, reply) : sendWhole(response, body.model, reply);
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error) =>
      sendJson(response, 400, { error: { message: messageOf(error), type: "invalid_request_error" } }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    assertDone: () => script.assertDone(),
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function wireCalls({ toolCalls }: Line): object[] {
  return toolCalls.map(({ id, name, args }) => ({
    id,
    type: "function",
    function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
}

const finishOf = ({ toolCalls }: Line): string => (toolCalls.length > 0 ? "tool_calls" : "stop");

function sendWhole(response: ServerResponse, model: string, reply: Line): void {
  const message = {
    role: "assistant",
    content: reply.content,
    ...(reply.toolCalls.length > 0 && { tool_calls: wireCalls(reply) }),
  };
  sendJson(response, 200, {
    id: "reply",
    object: "chat.completion",
    created: 0,
    model,
    choices: [{ index: 0, message, finish_reason: finishOf(reply) }],
    usage,
  });
}

function sendStream(response: ServerResponse, model: string, reply: Line): void {
  const deltas = [
    { role: "assistant" },
    ...wordsOf(reply.content).map((content) => ({ content })),
    ...wireCalls(reply).map((call, index) => ({ tool_calls: [{ index, ...call }] })),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: finishOf(reply) }] },
    { choices: [], usage },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const chunk of chunks)
    response.write(
      `data: ${JSON.stringify({ id: "reply", object: "chat.completion.chunk", created: 0, model, ...chunk })}\n\n`,
    );
  response.end("data: [DONE]\n\n");
}
