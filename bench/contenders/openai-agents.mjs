import { Agent, OpenAIChatCompletionsModel, Runner, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";
import { z } from "zod";
import { API_KEY, MODEL, makeTools, SYSTEM } from "../lib/tools.mjs";

/** @type {import("../lib/types.ts").Setup} */
export async function setup({ baseURL, stream, toolCount, maxRounds, onTextDelta }) {
  setTracingDisabled(true);
  const { tools, takeRuns } = makeTools(toolCount);
  const agent = new Agent({
    name: "bench",
    instructions: SYSTEM,
    model: new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: API_KEY }), MODEL),
    tools: tools.map((t) => tool({ name: t.name, description: t.description, parameters: t.zod(z), execute: t.run })),
  });
  const runner = new Runner({ tracingDisabled: true });
  return async (prompt) => {
    if (!stream)
      return { text: (await runner.run(agent, prompt, { maxTurns: maxRounds })).finalOutput, toolRuns: takeRuns() };
    const result = await runner.run(agent, prompt, { maxTurns: maxRounds, stream });
    for await (const delta of result.toTextStream()) onTextDelta(delta);
    await result.completed;
    return { text: result.finalOutput, toolRuns: takeRuns() };
  };
}
