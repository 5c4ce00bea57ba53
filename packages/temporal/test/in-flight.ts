// The program that wrote the fixtures. They are never written again: every release must go on with them as they are.
import { artifactRef, Type, withArtifact } from "conversable";
import { remoteTool } from "conversable/temporal";
import { agent, plainTool } from "../../core/test/support.ts";

const spec = { parameters: Type.Object({ order: artifactRef() }), needsApproval: true };

export const refund = plainTool("refund", ({ order }) => `Refunded ${order.get("id")}.`, spec);

export function shop(model, budget) {
  const find = plainTool("find", (_, { context }) => withArtifact("Found.", context));
  const standIn = remoteTool({ name: "refund", description: "Refund.", ...spec, taskQueue: "billing" });
  const clerk = agent("clerk", { model, tools: [find, standIn] });
  return {
    chats: { refund: (_, run) => clerk.run("Refund me.", { ...run, budget }) },
    context: ({ input }) => input,
  };
}
