// The baseline: one request to a Chat Completions server, with nothing from this package.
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
      const response = await fetch(url, {
        method: "POST",
        headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
        // Unless it is asked for parallel calls, llama-server may allow only one.
        body: JSON.stringify({
          model,
          messages,
          tools,
          parallel_tool_calls: true,
          temperature: 0,
          max_tokens: maxTokens,
        }),
      }).catch((cause) => {
        throw new Error(`Cannot reach ${url}: ${cause.cause?.message ?? cause.message}`, { cause });
      });
      const body = await response.text();
      // llama-server answers 500 when it cannot parse what the model wrote.
      if (response.status === 500 && /failed to parse/i.test(body)) return { first: [], note: body };
      if (!response.ok) throw new Error(`${url} answered ${response.status}: ${body.slice(0, 300)}`);
      const message = (JSON.parse(body) as Reply).choices[0]?.message;
      return { first: (message?.tool_calls ?? []).map(callOf), note: message?.content || undefined };
    },
  };
}

function callOf({ function: { name, arguments: text } }: WireCall): Call {
  try {
    return { name, args: JSON.parse(text) };
  } catch {
    return { name };
  }
}
