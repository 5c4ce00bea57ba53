// A reply as AG-UI's messages and events.
import type { AGUIEvent, ContentPart, EventType, Interrupt, Message } from "@ag-ui/core";
import type { Attachment } from "#core";
import { urlOf } from "../../input.ts";
import type { Change } from "../../turns/changes.ts";
import type { Part } from "../../turns/reply.ts";
import type { Turn } from "../../turns/turn.ts";
import type { OpenApproval, View } from "../../turns/view.ts";
import { APPROVAL_SCHEMA, approvalPromptOf } from "../approval.ts";

/** An event with its type as a plain string, since the package's enum is there only once the package has loaded. */
export type Event = {
  [Type in EventType]: Omit<Extract<AGUIEvent, { type: Type }>, "type"> & { type: `${Type}` };
}[EventType];

export const resultIdOf = (callId: string): string => `${callId}-result`;

export function userMessageOf({ key: id, message }: Turn): Message {
  if (typeof message === "string") return { id, role: "user", content: message };
  const text: ContentPart[] = message.content ? [{ type: "text", text: message.content }] : [];
  return { id, role: "user", content: [...text, ...(message.attachments ?? []).map(contentPartOf)] };
}

function contentPartOf(file: Attachment): ContentPart {
  const { mediaType: mimeType } = file;
  const type = (["image", "audio", "video"] as const).find((kind) => mimeType.startsWith(`${kind}/`)) ?? "document";
  return "url" in file
    ? { type, source: { type: "url", value: file.url, mimeType } }
    : { type, source: { type: "data", value: file.data, mimeType } };
}

export function messagesOf(part: Part): Message[] {
  const { id } = part;
  if (part.type === "text") return [{ id, role: "assistant", name: part.agent, content: part.text }];
  if (part.type === "reasoning") return [{ id, role: "reasoning", content: part.text }];
  if (part.type !== "call") return [{ id, role: "activity", ...activityOf(part) }];
  const { agent, name, args, result } = part;
  const toolCalls = [{ id, type: "function" as const, function: { name, arguments: JSON.stringify(args) } }];
  const call: Message = { id, role: "assistant", name: agent, toolCalls };
  return result ? [call, { id: resultIdOf(id), role: "tool", toolCallId: id, content: result.content ?? "" }] : [call];
}

/** AG-UI's assistant messages hold text and calls alone. Anything else is an activity. */
function activityOf(part: Part): { activityType: string; content: Record<string, unknown> } {
  const activityType = `conversable.${part.type}`;
  if (part.type === "source") return { activityType, content: part.source };
  if (part.type === "inner") return { activityType, content: { from: part.from, to: part.to, text: part.text } };
  if (part.type !== "file") return { activityType, content: {} };
  const { agent, file } = part;
  return { activityType, content: { agent, mediaType: file.mediaType, name: file.name, url: urlOf(file) } };
}

export function eventsOf(change: Change): Event[] {
  const { part } = change;
  const { id } = part;
  const isText = part.type === "text";
  if (change.type === "delta")
    return [
      { type: isText ? "TEXT_MESSAGE_CONTENT" : "REASONING_MESSAGE_CONTENT", messageId: id, delta: change.delta },
    ];
  if (change.type === "close") {
    const ends = isText ? (["TEXT_MESSAGE_END"] as const) : (["REASONING_MESSAGE_END", "REASONING_END"] as const);
    return ends.map((type) => ({ type, messageId: id }));
  }
  if (change.type === "result") {
    const content = change.result.content ?? "";
    return [{ type: "TOOL_CALL_RESULT", messageId: resultIdOf(id), toolCallId: id, role: "tool", content }];
  }
  if (isText) return [{ type: "TEXT_MESSAGE_START", messageId: id, role: "assistant", name: part.agent }];
  if (part.type === "reasoning") {
    return [
      { type: "REASONING_START", messageId: id },
      { type: "REASONING_MESSAGE_START", messageId: id, role: "reasoning" },
    ];
  }
  if (part.type !== "call") return [{ type: "ACTIVITY_SNAPSHOT", messageId: id, ...activityOf(part) }];
  return [
    { type: "TOOL_CALL_START", toolCallId: id, toolCallName: part.name, metadata: { agent: part.agent } },
    { type: "TOOL_CALL_ARGS", toolCallId: id, delta: JSON.stringify(part.args) },
    { type: "TOOL_CALL_END", toolCallId: id },
  ];
}

export function endOf({ status, notice, approvals }: View, run: { threadId: string; runId: string }): Event {
  if (status === "failed" || status === "blocked") return { type: "RUN_ERROR", message: notice ?? "", code: status };
  const finished = { type: "RUN_FINISHED", ...run } as const;
  if (status === "stopped") return { ...finished, outcome: { type: "cancelled" } };
  if (approvals.length > 0)
    return { ...finished, outcome: { type: "interrupt", interrupts: approvals.map(interruptOf) } };
  // Waiting for staff is no interrupt, since a client can send nothing while one is open. No call is the client's to run.
  return { ...finished, outcome: { type: "success", pendingToolCallIds: [] }, result: { status, notice } };
}

function interruptOf({ id, call }: OpenApproval): Interrupt {
  return {
    id,
    reason: "tool_call",
    toolCallId: call.id,
    message: approvalPromptOf(call),
    responseSchema: APPROVAL_SCHEMA,
  };
}
