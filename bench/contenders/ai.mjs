import { createOpenAI } from "@ai-sdk/openai";
import { generateText, isStepCount, streamText, tool } from "ai";
import { z } from "zod";
import { API_KEY, MODEL, makeTools, SYSTEM } from "../lib/tools.mjs";

/** @type {import("../lib/types.ts").Setup} */
export async function setup({ baseURL, stream, toolCount, maxRounds, onTextDelta }) {
  const { tools, takeRuns } = makeTools(toolCount);
  const options = {
    model: createOpenAI({ baseURL, apiKey: API_KEY }).chat(MODEL),
    instructions: SYSTEM,
    tools: Object.fromEntries(
      tools.map((t) => [t.name, tool({ description: t.description, inputSchema: t.zod(z), execute: t.run })]),
    ),
    stopWhen: isStepCount(maxRounds),
  };
  return async (prompt) => {
    if (!stream) return { text: (await generateText({ ...options, prompt })).text, toolRuns: takeRuns() };
    let text = "";
    for await (const delta of streamText({ ...options, prompt }).textStream) {
      text += delta;
      onTextDelta(delta);
    }
    return { text, toolRuns: takeRuns() };
  };
}
