// The baseline: one request to a Chat Completions server, with nothing from this package.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import type { Call } from "../match.ts";
import type { Path } from "./path.ts";

type Server = { baseURL: string; model: string; apiKey?: string; maxTokens: number };
type WireCall = { function: { name: string; arguments: string } };
type Reply = { choices: { message: { content?: string | null; tool_calls?: WireCall[] | null } }[] };

export function plainPath({ baseURL, model, apiKey, maxTokens }: Server): Path {
  const url = `${baseURL.replace(/\/$/, "")}/chat/completions`;
  return {
    async attempt({ messages, functions }) {
      const tools = functions.map((each) => ({ type: "function", function: each }));
      // Unless it is asked for parallel calls, llama-server may allow only one.
      const request = { model, messages, tools, parallel_tool_calls: true, temperature: 0, max_tokens: maxTokens };
      const { status, body } = await post(url, request, apiKey).catch((cause) => {
        throw new Error(`Cannot reach ${url}: ${cause.message || cause.code}`, { cause });
      });
      // llama-server answers 500 when it cannot parse what the model wrote.
      if (status === 500 && /failed to parse/i.test(body)) return { first: [], note: body };
      if (status !== 200) throw new Error(`${url} answered ${status}: ${body.slice(0, 300)}`);
      const message = (JSON.parse(body) as Reply).choices[0]?.message;
      return { first: (message?.tool_calls ?? []).map(callOf), note: message?.content || undefined };
    },
  };
}

/** Not `fetch`, which gives up after five minutes: a busy server on a CPU may take longer. */
async function post(url: string, json: unknown, apiKey?: string): Promise<{ status?: number; body: string }> {
  const headers = { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  const request = (url.startsWith("https:") ? https : http).request(url, { method: "POST", headers, agent: false });
  const [response] = await once(request.end(JSON.stringify(json)), "response");
  return { status: response.statusCode, body: await text(response) };
}

function callOf({ function: { name, arguments: json } }: WireCall): Call {
  try {
    return { name, args: JSON.parse(json) };
  } catch {
    return { name };
  }
}
