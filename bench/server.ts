// A stateless, scripted chat-completions server. Prints its base URL, and exits when stdin closes.
// Tool rounds only scan the body for the last call id. The last round parses and checks the whole history.
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { answerParts, fromRequest } from "./lib/script.mjs";
import { calculate, lookup } from "./lib/tools.mjs";
import type { Script, WireCall } from "./lib/types.ts";

type Reply = { calls?: WireCall[]; parts?: string[]; finish: string };
type Sent = { role: string; tool_call_id: string; content: string | { text: string }[] };

const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
const sumOf = (n: number) => ({ a: n, b: 7, op: "mul" as const });
const keyOf = (n: number) => ({ key: `doc${n}` });
const argsOf = (tool: string, n: number) => (tool === "lookup" ? keyOf(n) : sumOf(n));
const resultOf = (tool: string, n: number) => (tool === "lookup" ? lookup(keyOf(n)) : calculate(sumOf(n)));
let replies = 0;

/** Spreads `calls` over all rounds but the last: 6 calls in 5 rounds are 2, 1, 2, 1. */
function toolCalls({ rounds, calls, tool }: Script, round: number): WireCall[] {
  const edge = (r: number) => Math.ceil((r * calls) / (rounds - 1));
  return Array.from({ length: edge(round + 1) - edge(round) }, (_, i) => {
    const n = edge(round) + i;
    return {
      id: `call_r${round}_${n}`,
      type: "function",
      function: { name: tool, arguments: JSON.stringify(argsOf(tool, n)) },
    };
  });
}

function findFault(body: Buffer, script: Script): string | undefined {
  const { messages, tools = [] }: { messages: Sent[]; tools?: unknown[] } = JSON.parse(body.toString());
  if (tools.length !== script.toolCount) return `${tools.length} tools sent`;
  const results = messages.filter((m) => m.role === "tool");
  if (results.length !== script.calls) return `${results.length} tool results sent`;
  for (const { tool_call_id: id, content } of results) {
    const text = typeof content === "string" ? content : content.map((part) => part.text).join("");
    const want = resultOf(script.tool, Number(id.split("_")[2]));
    if (text !== want && text !== JSON.stringify(want)) return `bad result for ${id}: ${text.slice(0, 80)}`;
  }
}

async function sendStream(res: ServerResponse, head: object, { calls, parts, finish }: Reply, gap: number) {
  const prefix = `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk" }).slice(0, -1)}`;
  const event = (delta: object, reason: string | null = null) =>
    `${prefix},"choices":[{"index":0,"delta":${JSON.stringify(delta)},"logprobs":null,"finish_reason":${JSON.stringify(reason)}}]}\n\n`;
  res.writeHead(200, { "content-type": "text/event-stream" });
  res.write(event({ role: "assistant", content: "" }));
  calls?.forEach(({ id, type, function: { name, arguments: args } }, index) => {
    res.write(event({ tool_calls: [{ index, id, type, function: { name, arguments: "" } }] }));
    for (const piece of args.match(/.{1,8}/g) ?? [])
      res.write(event({ tool_calls: [{ index, function: { arguments: piece } }] }));
  });
  for (const content of parts ?? []) {
    res.write(event({ content })); // one HTTP chunk per event
    if (gap) await sleep(gap);
  }
  res.end(`${event({}, finish)}${prefix},"choices":[],"usage":${JSON.stringify(usage)}}\n\ndata: [DONE]\n\n`);
}

async function answer(body: Buffer, res: ServerResponse) {
  const script = fromRequest(body);
  const lastCall = body.lastIndexOf('"call_r');
  const round = lastCall < 0 ? 0 : parseInt(body.toString("latin1", lastCall + 7, lastCall + 16), 10) + 1;
  let reply: Reply;
  if (round < script.rounds - 1) {
    reply = { calls: toolCalls(script, round), finish: "tool_calls" };
  } else {
    const fault = findFault(body, script);
    reply = { parts: fault ? [`WRONG: ${fault}`] : answerParts(script), finish: "stop" };
  }
  if (script.latency) await sleep(script.latency);
  const head = { id: `chatcmpl-${++replies}`, object: "chat.completion", created: 1700000000, model: "gpt-4o-mini" };
  if (body.includes('"stream":true')) return sendStream(res, head, reply, script.gap);
  const message = { role: "assistant", content: reply.parts?.join("") ?? null, refusal: null, tool_calls: reply.calls };
  res.setHeader("content-type", "application/json");
  res.end(
    JSON.stringify({ ...head, choices: [{ index: 0, message, logprobs: null, finish_reason: reply.finish }], usage }),
  );
}

// Long timeouts: an overloaded client may take minutes to use a socket that it opened.
const server = createServer({ keepAliveTimeout: 600_000, headersTimeout: 0, requestTimeout: 0 }, (req, res) => {
  if (req.url !== "/v1/chat/completions") return res.writeHead(404).end();
  const chunks: Buffer[] = [];
  req.on("data", (chunk) => chunks.push(chunk));
  req.on("end", () =>
    answer(Buffer.concat(chunks), res).catch((error) => {
      res.statusCode = 400;
      res.end(JSON.stringify({ error: { message: error.message } }));
    }),
  );
});
server.listen({ host: "127.0.0.1", port: 0, backlog: 8192 }, () =>
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`),
);
process.stdin.on("end", () => process.exit()).resume();
