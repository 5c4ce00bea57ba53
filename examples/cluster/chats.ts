// Ordinary agents. Only `remoteTool` shows that they run on a cluster.
import { ConversableAgent, modelFromEnv, type RunOptions } from "conversable";
import { remoteTool } from "conversable/temporal";
import { scriptedModel } from "conversable/testing";
import { isEndpointSet } from "../model.ts";
import { refundSpec } from "./refund-spec.ts";

const scripted = scriptedModel(({ messages }) => {
  const last = messages.at(-1);
  const [, euros, order] = /(\d+) euros for (\w+)/.exec(last?.content ?? "") ?? [];
  return last?.role === "tool"
    ? "Your request is settled."
    : { toolCalls: [{ name: "refund", args: { order, euros } }] };
});

const support = new ConversableAgent({
  name: "Support",
  model: isEndpointSet ? modelFromEnv() : scripted,
  systemMessage: "You are a shop's support. Refund orders with your tool when asked. Be brief.",
  tools: [remoteTool({ ...refundSpec, taskQueue: "billing" })],
});

export const chats = {
  support: (message: string, run: RunOptions) => support.run(message, run),
};
