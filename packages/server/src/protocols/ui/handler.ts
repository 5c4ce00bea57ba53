import type { UIMessageChunk } from "ai";
import { type Answer, type ContextOf, type ConversableAgent, type Input, isRecord } from "#core";
import {
  authenticate,
  eventStream,
  type Handler,
  noContent,
  PRIVATE,
  preload,
  readJson,
  refusalOf,
  routeOf,
} from "../../http.ts";
import { approvalOf, checkQuestionId, inputOf } from "../../input.ts";
import { type HandlerOptions, settingsOf } from "../../options.ts";
import { type AiSdk, loadAiSdk } from "../../peers.ts";
import { Refusal } from "../../refusal.ts";
import { ServedThread } from "../../turns/served-thread.ts";
import type { Turn } from "../../turns/turn.ts";
import { follow, isOver, viewOf } from "../../turns/view.ts";
import { threadRoute } from "../thread-routes.ts";
import { chunksOf, replyOf, userMessageOf } from "./messages.ts";

/**
 * Serves an agent to the AI SDK's `useChat`. Mount it on a path and on everything under that path. It needs the
 * package `ai`.
 *
 * @example
 * const usersByToken = new Map<string | null, { userId: string }>();
 * const chat = uiHandler(agent, {
 *   store: fileStore("chats"),
 *   authenticate: (request) => usersByToken.get(request.headers.get("authorization")),
 * });
 */
export function uiHandler<Agent extends ConversableAgent>(
  agent: Agent,
  options: HandlerOptions<ContextOf<Agent>>,
): Handler {
  const settings = settingsOf("uiHandler()", agent, options);
  const loading = preload(loadAiSdk(), settings);

  async function route(request: Request): Promise<Response> {
    const user = await authenticate(request, settings);
    const sdk = await loading;
    const { id, action } = routeOf(request);
    if (request.method === "GET" && action === "stream")
      return rejoin(sdk, request, new ServedThread(settings, user, id));
    const other = await threadRoute(request, settings, user, historyOf);
    if (other) return other;
    const body = await readJson(request, settings);
    if (!isRecord(body)) throw new Refusal(400, "The body must be { id, messages }, as useChat sends it.");
    return post(sdk, request, new ServedThread(settings, user, body.id), body);
  }

  return (request) =>
    route(request).catch((error) => {
      // useChat makes the body the message of its error.
      const { message, status } = refusalOf(error, settings);
      return new Response(message, { status, headers: PRIVATE });
    });
}

/** A turn that is over is sent only if no client has had its end, or on request. */
async function rejoin(sdk: AiSdk, request: Request, thread: ServedThread): Promise<Response> {
  const turn = await thread.rejoin();
  const isOpen = turn && !isOver(turn.outcome.status);
  const isDue = turn && (isOpen || thread.isUndelivered(turn) || new URL(request.url).searchParams.has("replay"));
  return isDue ? stream(sdk, request, thread, turn, { waitsForStaff: true }) : noContent();
}

/** The client posts its whole history, which a user can forge. Only one message is read. */
async function post(
  sdk: AiSdk,
  request: Request,
  thread: ServedThread,
  body: Record<string, unknown>,
): Promise<Response> {
  const last: unknown = body.message ?? newMessageIn(body);
  if (!isRecord(last) || !Array.isArray(last.parts))
    throw new Refusal(400, 'The body needs "messages" or "message", and the last message needs "parts".');
  if (last.role === "assistant") {
    const answers = answersIn(last.parts);
    const turn = await (answers.size > 0 ? thread.answer(answers) : thread.rejoin());
    if (!turn) throw new Refusal(400, "The last message must be the user's, or hold the answer to an approval.");
    return stream(sdk, request, thread, turn, { continues: true });
  }

  const message = await inputIn(sdk, last, thread);
  // sendMessage() with no message repeats the request, and also names the last one. With the same text, it is no edit.
  const isEdit = body.trigger !== "regenerate-message" && body.messageId === last.id;
  const isRedo = isEdit || body.trigger === "regenerate-message";
  return stream(
    sdk,
    request,
    thread,
    await (isRedo ? thread.redo(last.id, message, { isEdit }) : thread.send(last.id, message)),
  );
}

/**
 * The last message, unless the request names the latest reply, which stands before any answers to its questions for
 * text. The SDK also names a reply that the user has left half answered, when it repeats a later message.
 */
function newMessageIn({ messages, messageId }: Record<string, unknown>): unknown {
  if (!Array.isArray(messages)) return undefined;
  const reply = messages.filter(isRecord).findLast(({ role }) => role === "assistant");
  const parts = reply?.id === messageId && Array.isArray(reply?.parts) ? reply.parts : [];
  const states = parts.filter(isRecord).map(({ state }) => state);
  return states.includes("approval-responded") && !states.includes("approval-requested") ? reply : messages.at(-1);
}

function answersIn(parts: unknown[]): Map<string, Answer> {
  const responded = parts.filter(isRecord).filter(({ state }) => state === "approval-responded");
  return new Map(
    responded.map(({ approval }) => {
      const { id, approved, reason } = isRecord(approval) ? approval : ({} as Record<string, unknown>);
      return [checkQuestionId(id), approvalOf({ approved, reason })];
    }),
  );
}

async function inputIn(sdk: AiSdk, given: unknown, { settings, user }: ServedThread): Promise<Input> {
  const checked = await sdk.safeValidateUIMessages({ messages: [given] });
  const [message] = checked.success ? checked.data : [];
  if (message?.role !== "user")
    throw new Refusal(400, 'The last message must be { id, role: "user", parts }, with parts of text or files.');
  const texts = message.parts.flatMap((part) => (part.type === "text" ? part.text : []));
  const files = message.parts.flatMap((part) =>
    part.type === "file" ? { url: part.url, mediaType: part.mediaType, name: part.filename } : [],
  );
  return inputOf(texts, files, settings, user);
}

async function historyOf(thread: ServedThread): Promise<unknown[]> {
  const messages = [];
  for (const turn of await thread.history()) messages.push(userMessageOf(turn), replyOf(await viewOf(thread, turn)));
  return messages;
}

function stream(
  sdk: AiSdk,
  request: Request,
  thread: ServedThread,
  turn: Turn,
  { waitsForStaff = false, continues = false } = {},
): Response {
  async function* events(signal: AbortSignal): AsyncGenerator<(UIMessageChunk | string)[]> {
    try {
      yield* chunksOf(follow(thread, turn, { signal, waitsForStaff }), { continues });
    } catch (error) {
      yield [{ type: "error", errorText: refusalOf(error, thread.settings).message }];
    }
    yield ["[DONE]"];
  }
  const { connection: _, ...headers } = sdk.UI_MESSAGE_STREAM_HEADERS;
  return eventStream(request, events, headers);
}
