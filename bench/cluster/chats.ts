// The model answers at once, so all that is timed is the loop, the store and Temporal.
import { type Chat, type ChatResult, ConversableAgent, type Model, type RunOptions, Type, tool } from "conversable";
import { remoteTool } from "conversable/temporal";

const spec = { name: "look_up", description: "Look up a record.", parameters: Type.Object({ n: Type.Integer() }) };
export const lookUp = tool({ ...spec, execute: ({ n }) => `Record ${n} is in order.` });

const model: Model = {
  id: "counter",
  async generate({ messages }) {
    const n = messages.filter(({ role }) => role === "tool").length;
    const usage = { inputTokens: 1, outputTokens: 1 };
    if (n === Number(messages[0]?.content)) return { content: `Looked up ${n}.`, usage };
    return { content: null, toolCalls: [{ name: spec.name, args: { n } }], usage };
  },
};

const near = new ConversableAgent({ name: "Clerk", model, tools: [lookUp] });
const far = new ConversableAgent({ name: "Clerk", model, tools: [remoteTool({ ...spec, taskQueue: "records" })] });

/** Each makes as many calls as its input says, one a turn, and then answers. */
export const chats = {
  local: (calls: number, run: RunOptions): Chat<ChatResult> => near.run(`${calls}`, run),
  remote: (calls: number, run: RunOptions): Chat<ChatResult> => far.run(`${calls}`, run),
};
