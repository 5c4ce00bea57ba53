// The hand-written loop behind the floor. It validates nothing and emits no events.
import { MODEL, makeTools, SYSTEM } from "./tools.mjs";

/** @import { Play, Settings, WireCall, WireChunk, WireMessage } from "./types.ts" */

/**
 * A history of bytes: each message is serialised once. A body is valid until the next push.
 * @param {object} head
 */
export function byteHistory(head) {
  const prefix = Buffer.from(`${JSON.stringify(head).slice(0, -1)},"messages":[`);
  return () => {
    let bytes = prefix;
    let length = prefix.length;
    return {
      /** @param {object} message */
      push(message) {
        const json = (length > prefix.length ? "," : "") + JSON.stringify(message);
        const needed = length + Buffer.byteLength(json) + 2;
        if (needed > bytes.length) {
          const grown = Buffer.allocUnsafe(needed * 2);
          bytes.copy(grown, 0, 0, length);
          bytes = grown;
        }
        length += bytes.write(json, length);
      },
      body: () => bytes.subarray(0, length + bytes.write("]}", length)),
    };
  };
}

/**
 * Folds stream chunks into one assistant message.
 * @param {Settings["onTextDelta"]} onTextDelta
 */
export function assembler(onTextDelta) {
  /** @type {WireMessage} */
  const message = { role: "assistant", content: null };
  /** @param {WireChunk} chunk */
  function add(chunk) {
    const delta = chunk.choices[0]?.delta;
    if (delta?.content) {
      message.content = (message.content ?? "") + delta.content;
      onTextDelta(delta.content);
    }
    for (const { index, id, function: fn } of delta?.tool_calls ?? []) {
      message.tool_calls ??= [];
      message.tool_calls[index] ??= { id, type: "function", function: { name: fn.name, arguments: "" } };
      message.tool_calls[index].function.arguments += fn.arguments ?? "";
    }
  }
  return { message, add };
}

/**
 * @param {Settings} settings
 * @param {typeof byteHistory} history
 * @param {(body: Buffer) => Promise<WireMessage>} complete Sends one request.
 * @returns {Play}
 */
export function handLoop({ stream, toolCount, maxRounds }, history, complete) {
  const { tools, takeRuns } = makeTools(toolCount);
  const byName = new Map(tools.map((t) => [t.name, t]));
  const newHistory = history({
    model: MODEL,
    tools: tools.map(({ name, description, schema }) => ({
      type: "function",
      function: { name, description, parameters: schema },
    })),
    ...(stream && { stream: true, stream_options: { include_usage: true } }),
  });
  /** @param {WireCall} call */
  const runCall = async ({ id, function: fn }) => ({
    role: "tool",
    tool_call_id: id,
    content: await byName.get(fn.name)?.run(JSON.parse(fn.arguments)),
  });
  return async (prompt) => {
    const messages = newHistory();
    messages.push({ role: "system", content: SYSTEM });
    messages.push({ role: "user", content: prompt });
    for (let round = 0; round < maxRounds; round++) {
      const message = await complete(messages.body());
      if (!message.tool_calls?.length) return { text: message.content, toolRuns: takeRuns() };
      messages.push(message);
      for (const result of await Promise.all(message.tool_calls.map(runCall))) messages.push(result);
    }
    throw new Error("Out of rounds");
  };
}
