import { ConversableAgent, openaiChat, registerFunction, tool } from "../lib/product.mjs";
import { API_KEY, MODEL, makeTools, SYSTEM } from "../lib/tools.mjs";

/** @type {import("../lib/types.ts").Setup} */
export async function setup({ baseURL, stream, toolCount, maxRounds, onTextDelta }) {
  const { tools, takeRuns } = makeTools(toolCount);
  const limit = { maxConsecutiveAutoReply: maxRounds };
  const model = openaiChat({ model: MODEL, baseURL, apiKey: API_KEY, stream });
  const caller = new ConversableAgent({ name: "assistant", systemMessage: SYSTEM, model, ...limit });
  const executor = new ConversableAgent({
    name: "user",
    isTerminationMsg: (message) => !message.toolCalls?.length,
    ...limit,
  });
  for (const { name, description, schema, run } of tools) {
    registerFunction(tool({ name, description, parameters: schema, execute: run }), { caller, executor });
  }
  return async (message) => {
    const chat = executor.initiateChat(caller, { message, silent: true });
    if (stream) chat.on("textDelta", ({ text }) => onTextDelta(text));
    return { text: (await chat).summary, toolRuns: takeRuns() };
  };
}
