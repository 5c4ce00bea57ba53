// A case through the public API: the first reply, then one round of feedback if validation refuses a call.
import { bindTools, type Message, type Model, type Schema, type ToolCall, type ToolMessage, tool } from "conversable";
import type { Case } from "../cases.ts";
import type { Call } from "../match.ts";
import type { Attempt } from "./path.ts";

/** Failures that are the model's own doing, and so count as an answer with no call. */
const UNUSABLE = ["truncated", "filtered", "contextLength"];

export async function attemptWith(model: Model, { messages, functions }: Case): Promise<Attempt> {
  const received = new Map<string, Record<string, unknown>>();
  const tools = functions.map(({ name, description, parameters }) =>
    tool({
      name,
      description,
      parameters: parameters as Schema,
      execute(args, { toolCallId }) {
        received.set(toolCallId, args as Record<string, unknown>);
        return "Done.";
      },
    }),
  );
  const systemMessage = messages.find(({ role }) => role === "system")?.content;
  const transcript = messages.flatMap(({ role, content }): Message[] => {
    return role === "system" ? [] : [{ from: role, to: role === "user" ? "assistant" : "user", content }];
  });

  async function ask(): Promise<{ reply: Message; calls: ToolCall[]; toolResults: ToolMessage[] }> {
    const reply: Message = await bindTools(model, tools, { systemMessage })
      .invoke(transcript)
      .catch((error) => {
        if (!UNUSABLE.includes(error?.code)) throw error;
        return { from: "assistant", to: "user", content: error.message };
      });
    const calls = reply.toolCalls ?? [];
    received.clear();
    // Any tool answers a call to a name that is not its own with an error result.
    const results = calls.flatMap(
      (call) => (tools.find(({ name }) => name === call.name) ?? tools[0])?.invoke(call) ?? [],
    );
    return { reply, calls, toolResults: await Promise.all(results) };
  }

  /** As the tool got it, less the defaults that were filled in: BFCL scores only what the model chose. */
  function asRun(call: ToolCall): Call {
    const args = received.get(call.id);
    if (!args) return asWritten(call);
    const chosen = Object.entries(args).filter(([key]) => Object.hasOwn(call.args, key));
    return { name: call.name, args: Object.fromEntries(chosen) };
  }

  const { reply, calls, toolResults } = await ask();
  const ran = calls.filter(({ id }) => received.has(id)).map(asRun);
  const attempt = { first: calls.map(asWritten), note: reply.content || undefined };
  if (ran.length === calls.length) return { ...attempt, final: ran };
  transcript.push(reply, { from: "user", to: "assistant", content: null, toolResults });
  // What ran has run, so a model that repeats it has made one call too many.
  return { ...attempt, final: [...ran, ...(await ask()).calls.map(asRun)] };
}

function asWritten({ name, args, rawArgs }: ToolCall): Call {
  return rawArgs === undefined ? { name, args } : { name };
}
