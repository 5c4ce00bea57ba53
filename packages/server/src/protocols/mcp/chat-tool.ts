// The one tool that an MCP client is offered. An approval is asked of its user, and is never an argument, which its
// model would fill in.
import type {
  CallToolResult,
  ContentBlock,
  InputRequiredResult,
  ServerContext,
  Tool,
} from "@modelcontextprotocol/server";
import { type Answer, isRecord } from "#core";
import { approvalOf, checkMessageId, inputOf, newThreadId } from "../../input.ts";
import type { Settings, User } from "../../options.ts";
import { Refusal } from "../../refusal.ts";
import { Sent } from "../../turns/changes.ts";
import type { Part } from "../../turns/reply.ts";
import { ServedThread } from "../../turns/served-thread.ts";
import type { Turn } from "../../turns/turn.ts";
import { follow, isOver, type View } from "../../turns/view.ts";
import { APPROVAL_SCHEMA, approvalPromptOf } from "../approval.ts";

export function chatTool(description: string): Tool {
  const text = (about: string) => ({ type: "string", description: about });
  return {
    name: "chat",
    description,
    inputSchema: {
      type: "object",
      properties: {
        message: text("What to say. Leave it empty to read how the thread's latest reply stands."),
        threadId: text("Continues a conversation. Use an earlier result's, or make one up and keep using it."),
        messageId: text("A unique id for this message, so that sending it again does not repeat its work."),
      },
      required: ["message"],
    },
  };
}

export type ChatCall = {
  settings: Settings;
  user: User;
  args: Record<string, unknown>;
  request: ServerContext["mcpReq"];
  canAsk: boolean;
  /** Whether an aborted request was cancelled by its client, rather than cut off. */
  isCancelled(): boolean;
  /** Tells the client that the turn is alive, with any new text. */
  progress?(message?: string): Promise<void>;
};

export async function chat(call: ChatCall): Promise<CallToolResult | InputRequiredResult> {
  const { request, args } = call;
  const { thread, turn, isDismissed } = await turnFor(call);
  const sent = new Sent();
  let last: View | undefined;
  for await (const view of follow(thread, turn, { signal: request.signal })) {
    last = view;
    if (!call.progress) continue;
    // Progress cannot be taken back, so a draft is left out until it is the answer.
    const parts = view.parts.filter((part) => part.type === "text" && !part.draft);
    sent.forget(sent.withdrawn(parts));
    await call.progress(
      sent
        .advance(parts)
        .map((change) => (change.type === "delta" ? change.delta : ""))
        .join("") || undefined,
    );
  }
  if (request.signal.aborted || !last) {
    if (args.message !== "" && turn.outcome.status === "running" && call.isCancelled()) await thread.stop(turn.key);
    throw new Refusal(499, "The call was cancelled.");
  }
  return last.approvals.length > 0 && call.canAsk && !isDismissed ? questionsOf(thread, last) : resultOf(thread, last);
}

async function turnFor({
  settings,
  user,
  args,
  request,
}: ChatCall): Promise<{ thread: ServedThread; turn: Turn; isDismissed?: boolean }> {
  const state = stateOf(request.requestState());
  if (state) {
    const thread = new ServedThread(settings, user, state.threadId);
    const { answers, isDismissed } = answersIn(request.inputResponses ?? {});
    const turn = await (answers.size > 0 ? thread.answer(answers) : thread.rejoin(state.key));
    if (!turn) throw new Refusal(404, "This thread has no such turn any more.");
    return { thread, turn, isDismissed };
  }

  const { message, threadId, messageId } = args;
  if (typeof message !== "string") throw new Refusal(400, '"message" must be a string.');
  const key = messageId ? checkMessageId(messageId) : crypto.randomUUID();
  const thread = new ServedThread(settings, user, threadId || newThreadId(user, key));
  if (message === "" && threadId) {
    const turn = await thread.rejoin();
    if (!turn) throw new Refusal(404, "This thread has no messages yet.");
    return { thread, turn };
  }
  const input = inputOf([message], [], settings, user);
  return { thread, turn: await (messageId ? thread.send(key, input) : thread.sendUnlessRepeated(key, input)) };
}

/** It needs no signature and never lapses: it only names one of the caller's own turns. */
function stateOf(state: unknown): { threadId: string; key: string } | undefined {
  if (state === undefined) return undefined;
  const params = new URLSearchParams(String(state));
  const [threadId, key] = [params.get("thread"), params.get("message")];
  if (!threadId || !key) throw new Refusal(400, "The requestState is not one that this server gave.");
  return { threadId, key };
}

/** A form that was closed without a choice leaves its question open. */
function answersIn(responses: Record<string, unknown>): { answers: Map<string, Answer>; isDismissed: boolean } {
  const answers = new Map<string, Answer>();
  let isDismissed = false;
  for (const [id, response] of Object.entries(responses)) {
    const { action, content } = isRecord(response) ? response : ({} as Record<string, unknown>);
    if (action === "cancel") isDismissed = true;
    else answers.set(id, action === "decline" ? { approve: false } : approvalOf(action === "accept" && content));
  }
  return { answers, isDismissed };
}

function questionsOf({ threadId }: ServedThread, { key, approvals }: View): InputRequiredResult {
  const requests = approvals.map(({ id, call }) => {
    const _meta = { "conversable/call": { toolCallId: call.id, name: call.name, args: call.args } };
    const params = { mode: "form", message: approvalPromptOf(call), requestedSchema: APPROVAL_SCHEMA, _meta };
    return [id, { method: "elicitation/create", params }];
  });
  const requestState = new URLSearchParams({ thread: threadId, message: key }).toString();
  return { resultType: "input_required", inputRequests: Object.fromEntries(requests), requestState };
}

function resultOf({ threadId }: ServedThread, { status, notice, parts }: View): CallToolResult {
  const of = <Type extends Part["type"]>(type: Type) =>
    parts.filter((part): part is Part & { type: Type } => part.type === type);
  const isError = isOver(status) && status !== "done";
  const texts = isError ? [] : of("text");
  const content: ContentBlock[] = [
    ...texts.map(({ text, agent }) => ({ type: "text" as const, text, _meta: { "conversable/agent": agent } })),
    ...of("file").map(({ id, file }): ContentBlock => {
      const { mediaType: mimeType, name = id } = file;
      if ("url" in file) return { type: "resource_link", uri: file.url, name, mimeType };
      if (mimeType.startsWith("image/")) return { type: "image", data: file.data, mimeType };
      return {
        type: "resource",
        resource: { uri: `attachment:${encodeURIComponent(name)}`, blob: file.data, mimeType },
      };
    }),
  ];
  const howToGoOn = isOver(status)
    ? ""
    : ` To see how it stands, call chat with the threadId "${threadId}" and an empty message.`;
  if (notice) content.push({ type: "text", text: notice + howToGoOn });
  const extras = {
    innerMessages: of("inner").map(({ from, to, text }) => ({ from, to, text })),
    reasoning: of("reasoning").map(({ agent, text }) => ({ agent, text })),
    sources: of("source").map(({ source }) => source),
  };
  const structuredContent = {
    threadId,
    status,
    // Some hosts show their model this in place of the content.
    text: content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n"),
    speakers: texts.map(({ agent }) => agent),
    toolCalls: of("call").map(({ id, name, args, result }) => ({ id, name, args, result: result?.content })),
    ...Object.fromEntries(Object.entries(extras).filter(([, list]) => list.length > 0)),
  };
  return { content, structuredContent, ...(isError && { isError }) };
}
