import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { API_KEY, MODEL, makeTools, SYSTEM } from "../lib/tools.mjs";

/** @type {import("../lib/types.ts").Setup} */
export async function setup({ baseURL, stream, toolCount, maxRounds, onTextDelta }) {
  const { tools, takeRuns } = makeTools(toolCount);
  const agent = createAgent({
    model: new ChatOpenAI({ model: MODEL, apiKey: API_KEY, useResponsesApi: false, configuration: { baseURL } }),
    systemPrompt: SYSTEM,
    tools: tools.map((t) => tool(t.run, { name: t.name, description: t.description, schema: t.zod(z) })),
  });
  const recursionLimit = 2 * maxRounds + 2;
  return async (prompt) => {
    const input = { messages: [{ role: "user", content: prompt }] };
    if (!stream)
      return { text: (await agent.invoke(input, { recursionLimit })).messages.at(-1)?.text, toolRuns: takeRuns() };
    let text = "";
    for await (const [message] of await agent.stream(input, { recursionLimit, streamMode: "messages" })) {
      if (message.type !== "ai") continue;
      const delta = message.text;
      text += delta;
      onTextDelta(delta);
    }
    return { text, toolRuns: takeRuns() };
  };
}
