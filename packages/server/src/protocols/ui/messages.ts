// A reply as the AI SDK's UI messages and chunks.
import type { UIMessage, UIMessageChunk } from "ai";
import { urlOf } from "../../input.ts";
import { type Change, Sent } from "../../turns/changes.ts";
import type { CallPart, Part } from "../../turns/reply.ts";
import type { Turn } from "../../turns/turn.ts";
import type { ReplyMetadata, View } from "../../turns/view.ts";
import { warningOf } from "../approval.ts";

export const replyIdOf = (key: string): string => `${key}-reply`;

// The client merges metadata, so a notice that no longer holds must be overwritten.
const metadataOf = ({ status, notice = "" }: View): ReplyMetadata => ({ status, notice });
const speaker = (agent: string) => ({ conversable: { agent } });

/**
 * The SDK's `lastAssistantMessageIsCompleteWithApprovalResponses` sends nothing while any call is unfinished. So while
 * the user is asked, the calls that wait for that answer, such as the one to a sub-agent, are left out.
 */
function partsOf({ parts, approvals }: View): Part[] {
  if (approvals.length === 0) return parts;
  return parts.filter((part) => part.type !== "call" || part.result || approvals.some(({ call }) => call === part));
}

export function userMessageOf({ key, message }: Turn): UIMessage {
  const { content, attachments } = typeof message === "string" ? { content: message, attachments: [] } : message;
  const files = (attachments ?? []).map((file) => {
    return { type: "file", mediaType: file.mediaType, filename: file.name, url: urlOf(file) } as const;
  });
  return { id: key, role: "user", parts: content ? [...files, { type: "text", text: content }] : files };
}

export function replyOf(view: View): UIMessage<ReplyMetadata> {
  const parts = partsOf(view).map((part): UIMessage["parts"][number] => {
    if (part.type === "call") return toolPartOf(part, view);
    if (!("isDone" in part)) return wholePartOf(part);
    const state = part.isDone ? "done" : "streaming";
    return { type: part.type, text: part.text, state, providerMetadata: speaker(part.agent) };
  });
  return { id: replyIdOf(view.key), role: "assistant", metadata: metadataOf(view), parts };
}

function toolPartOf(call: CallPart, { approvals }: View): UIMessage["parts"][number] {
  const { id: toolCallId, name, args: input, agent, question, approved, result } = call;
  const type = `tool-${name}` as const;
  const tool = { type, toolCallId, input, providerExecuted: true, callProviderMetadata: speaker(agent) };
  if (question && approvals.some(({ id }) => id === question.id))
    return { ...tool, state: "approval-requested", approval: { id: question.id, requestReason: warningOf(call) } };
  if (!result) return { ...tool, state: "input-available" };
  if (question && approved === false)
    return { ...tool, state: "output-denied", approval: { id: question.id, approved } };
  const approval = question && approved ? { id: question.id, approved } : undefined;
  return result.isError
    ? { ...tool, state: "output-error", errorText: result.content ?? "", approval }
    : { ...tool, state: "output-available", output: result.content ?? null, approval };
}

/** The parts that have the same form in a message and in a stream. */
function wholePartOf(
  part: Extract<Part, { type: "inner" | "file" | "source" }>,
): UIMessageChunk & UIMessage["parts"][number] {
  if (part.type === "source") return { type: "source-url", sourceId: part.id, ...part.source };
  if (part.type === "file")
    return {
      type: "file",
      mediaType: part.file.mediaType,
      url: urlOf(part.file),
      providerMetadata: speaker(part.agent),
    };
  const { id, from, to, text } = part;
  return { type: "data-inner", id, data: { from, to, text } };
}

/**
 * The chunks that build a reply. It is all one step, so that `reset-step` empties the message: that withdraws text,
 * and lets a stream that `continues` the client's own copy replace it with the server's.
 */
export async function* chunksOf(
  views: AsyncIterable<View>,
  { continues }: { continues: boolean },
): AsyncGenerator<UIMessageChunk[]> {
  let sent = new Sent();
  let last: View | undefined;
  for await (const view of views) {
    const chunks: UIMessageChunk[] = [];
    const messageMetadata = metadataOf(view);
    if (!last) chunks.push({ type: "start", messageId: replyIdOf(view.key), messageMetadata });
    const parts = partsOf(view);
    if (last ? sent.withdrawn(parts).length > 0 : continues) {
      chunks.push({ type: "reset-step" });
      sent = new Sent();
    }
    chunks.push(...sent.advance(parts).flatMap(chunksOfChange));
    for (const { id, call } of view.approvals)
      chunks.push({ type: "tool-approval-request", approvalId: id, toolCallId: call.id, reason: warningOf(call) });
    if (last && last.status !== view.status) chunks.push({ type: "message-metadata", messageMetadata });
    last = view;
    yield chunks;
  }
  if (last && last.status !== "running") yield endOf(last);
}

function endOf({ status, notice = "" }: View): UIMessageChunk[] {
  if (status === "done") return [{ type: "finish", finishReason: "stop" }];
  if (status === "stopped")
    return [
      { type: "abort", reason: notice },
      { type: "finish", finishReason: "other" },
    ];
  if (status !== "failed" && status !== "blocked") return [{ type: "finish", finishReason: "tool-calls" }];
  return [
    { type: "error", errorText: notice },
    { type: "finish", finishReason: status === "blocked" ? "content-filter" : "error" },
  ];
}

function chunksOfChange(change: Change): UIMessageChunk[] {
  const { id } = change.part;
  if (change.type === "delta") return [{ type: `${change.part.type}-delta`, id, delta: change.delta }];
  if (change.type === "close") return [{ type: `${change.part.type}-end`, id }];
  if (change.type === "result") return chunksOfResult(change.part, change.result);
  const { part } = change;
  if (part.type === "inner" || part.type === "file" || part.type === "source") return [wholePartOf(part)];
  const providerMetadata = speaker(part.agent);
  if (part.type !== "call") return [{ type: `${part.type}-start`, id, providerMetadata }];
  const call = { toolCallId: id, toolName: part.name, input: part.args };
  return [{ type: "tool-input-available", ...call, providerExecuted: true, providerMetadata }];
}

function chunksOfResult(
  { id: toolCallId, question, approved }: CallPart,
  { content, isError }: NonNullable<CallPart["result"]>,
): UIMessageChunk[] {
  const output: UIMessageChunk = isError
    ? { type: "tool-output-error", toolCallId, errorText: content ?? "" }
    : { type: "tool-output-available", toolCallId, output: content ?? null };
  if (!question || approved === undefined) return [output];
  return [
    { type: "tool-approval-request", approvalId: question.id, toolCallId },
    { type: "tool-approval-response", approvalId: question.id, approved },
    approved ? output : { type: "tool-output-denied", toolCallId },
  ];
}
