// A turn as an A2A task, in the protocol's JSON form. A2A has no words for calls or approvals, so those are data parts.
import type { Attachment } from "#core";
import { checkThreadId } from "../../input.ts";
import { Sent } from "../../turns/changes.ts";
import type { CallPart, Part } from "../../turns/reply.ts";
import type { Turn } from "../../turns/turn.ts";
import type { ReplyStatus, View } from "../../turns/view.ts";
import { approvalPromptOf } from "../approval.ts";

type Json = Record<string, unknown>;

const STATES: Record<ReplyStatus, string> = {
  running: "WORKING",
  asking: "INPUT_REQUIRED",
  waiting: "INPUT_REQUIRED",
  done: "COMPLETED",
  stopped: "CANCELED",
  blocked: "REJECTED",
  failed: "FAILED",
};

/** A task's id names its thread and its message, so it needs no table, and holds across a restart. */
const taskIdOf = (threadId: string, key: string): string => [threadId, key].map(encodeURIComponent).join(":");

export function readTaskId(taskId: string): { threadId: string; key: string } | undefined {
  try {
    const [threadId, key, ...rest] = taskId.split(":").map(decodeURIComponent);
    return key && rest.length === 0 ? { threadId: checkThreadId(threadId), key } : undefined;
  } catch {
    return undefined;
  }
}

export function taskOf(contextId: string, { key, message, isStored, at }: Turn, view: View): Json {
  const taskId = taskIdOf(contextId, key);
  const { content, attachments } = typeof message === "string" ? { content: message, attachments: [] } : message;
  const parts = [...(content ? [{ text: content }] : []), ...(attachments ?? []).map(filePartOf)];
  return {
    id: taskId,
    contextId,
    status: statusOf(contextId, view, at),
    artifacts: view.parts.flatMap((part) => [
      artifactOf(part),
      ...(part.type === "call" && part.result ? [resultOf(part)] : []),
    ]),
    history: isStored ? [{ messageId: key, role: "ROLE_USER", contextId, taskId, parts }] : [],
  };
}

function statusOf(contextId: string, { key, status, notice, approvals }: View, at: number): Json {
  const requests = approvals.map(({ id, call }) => ({
    data: { type: "approval-request", id, toolCallId: call.id, name: call.name, args: call.args },
    metadata: { agent: call.agent },
  }));
  const text = [notice, ...approvals.map(({ call }) => approvalPromptOf(call))].join("\n");
  const message = notice && {
    messageId: crypto.randomUUID(),
    role: "ROLE_AGENT",
    contextId,
    taskId: taskIdOf(contextId, key),
    parts: [{ text }, ...requests],
    metadata: { status },
  };
  return { state: `TASK_STATE_${STATES[status]}`, message, timestamp: new Date(at).toISOString() };
}

function filePartOf(file: Attachment): Json {
  return {
    ...("url" in file ? { url: file.url } : { raw: file.data }),
    mediaType: file.mediaType,
    filename: file.name,
  };
}

function artifactOf(part: Part): Json {
  const { id } = part;
  const artifact = (content: Json, agent?: string) => ({
    artifactId: id,
    parts: [content],
    metadata: agent && { agent },
  });
  switch (part.type) {
    case "text":
      return artifact({ text: part.text }, part.agent);
    case "reasoning":
      return artifact({ data: { type: "reasoning", text: part.text } }, part.agent);
    case "file":
      return artifact(filePartOf(part.file), part.agent);
    case "source":
      return artifact({ data: { type: "source", ...part.source } });
    case "inner":
      return artifact({ data: { type: "inner-message", from: part.from, to: part.to, text: part.text } }, part.from);
    case "call":
      return artifact({ data: { type: "tool-call", id, name: part.name, args: part.args } }, part.agent);
  }
}

function resultOf({ id, agent, result }: CallPart): Json {
  const data = { type: "tool-result", id, result: result?.content, isError: result?.isError };
  return { artifactId: `${id}-result`, parts: [{ data }], metadata: { agent } };
}

/** The task as it stands, and then each update. Withdrawn text is replaced by none. */
export async function* updatesOf(contextId: string, turn: Turn, views: AsyncIterable<View>): AsyncGenerator<Json> {
  const ids = { contextId, taskId: taskIdOf(contextId, turn.key) };
  const update = (artifact: Json, flags: { append?: boolean; lastChunk: boolean }) => ({
    artifactUpdate: { ...ids, artifact, ...flags },
  });
  const sent = new Sent();
  let status: ReplyStatus | undefined;
  for await (const view of views) {
    const isFirst = status === undefined;
    const hasMoved = status !== view.status;
    status = view.status;
    if (isFirst) {
      sent.assume(view.parts);
      yield { task: taskOf(contextId, turn, view) };
      continue;
    }
    const withdrawn = sent.withdrawn(view.parts);
    sent.forget(withdrawn);
    for (const { id } of withdrawn)
      yield update({ artifactId: id, parts: [{ text: "" }], metadata: { withdrawn: true } }, { lastChunk: true });
    // One update carries all that is new in a text.
    const updated = new Set<string>();
    for (const change of sent.advance(view.parts)) {
      const { part } = change;
      const lastChunk = !("isDone" in part) || part.isDone;
      if (change.type === "result") yield update(resultOf(change.part), { lastChunk });
      else if (change.type === "add") yield update(artifactOf(part), { lastChunk });
      else if (!updated.has(part.id)) {
        const text = change.type === "delta" ? change.delta : "";
        yield update(artifactOf({ ...change.part, text }), { append: true, lastChunk });
      }
      updated.add(part.id);
    }
    if (hasMoved) yield { statusUpdate: { ...ids, status: statusOf(contextId, view, Date.now()) } };
  }
}
