import { createOpenAI } from "@ai-sdk/openai";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";
import { API_KEY, MODEL, makeTools, SYSTEM } from "../lib/tools.mjs";

/** @type {import("../lib/types.ts").Setup} */
export async function setup({ baseURL, stream, toolCount, maxRounds, onTextDelta }) {
  const { tools, takeRuns } = makeTools(toolCount);
  const agent = new Agent({
    id: "bench",
    name: "bench",
    instructions: SYSTEM,
    model: createOpenAI({ baseURL, apiKey: API_KEY }).chat(MODEL),
    tools: Object.fromEntries(
      tools.map((t) => [
        t.name,
        createTool({ id: t.name, description: t.description, inputSchema: t.zod(z), execute: t.run }),
      ]),
    ),
  });
  return async (prompt) => {
    if (!stream) return { text: (await agent.generate(prompt, { maxSteps: maxRounds })).text, toolRuns: takeRuns() };
    let text = "";
    for await (const delta of (await agent.stream(prompt, { maxSteps: maxRounds })).textStream) {
      text += delta;
      onTextDelta(delta);
    }
    return { text, toolRuns: takeRuns() };
  };
}
