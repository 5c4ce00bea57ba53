// A2A has no words for approvals, so these are the data parts of `a2aHandler`. A remote's request becomes a call to a
// tool that needs approval here, and that call's result becomes the answer. No model ever gives one.
import { canonicalJson, hashOf, isRecord, type RequestMessage, type SuggestedCall, type Tool, tool } from "#core";

const digestOf = (call: unknown): string => hashOf(canonicalJson(call));

/** A call's id is its remote task, the remote's question and a digest of what was asked, since a journal keeps ids. */
const callIdOf = (...fields: string[]): string => fields.map(encodeURIComponent).join(":");
const fieldsOf = (callId: string): string[] => callId.split(":").map(decodeURIComponent);

export const remoteCall: Tool = tool({
  name: "remote_call",
  description: "Lets the remote agent make a call that it has asked approval for.",
  parameters: { type: "object", properties: { name: { type: "string" }, args: {} }, required: ["name"] },
  needsApproval: true,
  idempotent: true,
  execute(call, { toolCallId = "" }) {
    // The remote would run the call as it asked, and not as it was edited.
    if (fieldsOf(toolCallId)[2] !== digestOf(call)) throw new Error("The approver wanted other arguments.");
    return "Approved.";
  },
});

/** One call for each approval that a task's data parts ask for. */
export function callsFor(taskId: string, data: unknown[]): SuggestedCall[] {
  return data.filter(isRecord).flatMap(({ type, id, name, args = {} }) => {
    if (type !== "approval-request") return [];
    const call = { name: String(name), args };
    return { id: callIdOf(taskId, String(id), digestOf(call)), name: remoteCall.name, args: call };
  });
}

export const isAnswer = (message: RequestMessage): message is RequestMessage & { role: "tool" } =>
  message.role === "tool" && message.name === remoteCall.name;

/** The task that a result of `remoteCall` belongs to, and the part that answers its question. */
export function answerOf({ toolCallId, content, isError }: RequestMessage & { role: "tool" }): {
  taskId: string;
  part: { data: object };
} {
  const [taskId = "", id] = fieldsOf(toolCallId);
  const reason = isError ? content.replace(/^Error: /, "") : undefined;
  return { taskId, part: { data: { type: "approval-response", id, approved: !isError, reason } } };
}
