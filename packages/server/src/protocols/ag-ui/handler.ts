import type { Message, ResumeEntry, UserMessage } from "@ag-ui/core";
import { type Answer, type ContextOf, type ConversableAgent, type Input, isRecord } from "#core";
import { authenticate, eventStream, type Handler, json, preload, readJson, refusalOf } from "../../http.ts";
import { approvalOf, inputOf, type SentFile } from "../../input.ts";
import { type HandlerOptions, settingsOf } from "../../options.ts";
import { loadAgUiSchemas } from "../../peers.ts";
import { Refusal } from "../../refusal.ts";
import { Sent } from "../../turns/changes.ts";
import type { Part } from "../../turns/reply.ts";
import { ServedThread } from "../../turns/served-thread.ts";
import type { Turn } from "../../turns/turn.ts";
import { follow, viewOf } from "../../turns/view.ts";
import { threadRoute } from "../thread-routes.ts";
import { type Event, endOf, eventsOf, messagesOf, resultIdOf, userMessageOf } from "./events.ts";

type Run = {
  thread: ServedThread;
  runId: string;
  turn: Turn | undefined;
  /** The ids of the client's messages, which serve only to spare it a second copy. */
  known: Set<unknown>;
  /** Whether the client's messages end with this turn's own. */
  isNew: boolean;
  waitsForStaff: boolean;
};

/**
 * Serves an agent to AG-UI clients, such as CopilotKit. It needs the package `@ag-ui/core`.
 *
 * @example
 * const usersByToken = new Map<string | null, { userId: string }>();
 * const agUi = agUiHandler(agent, {
 *   store: fileStore("chats"),
 *   authenticate: (request) => usersByToken.get(request.headers.get("authorization")),
 * });
 */
export function agUiHandler<Agent extends ConversableAgent>(
  agent: Agent,
  options: HandlerOptions<ContextOf<Agent>>,
): Handler {
  const settings = settingsOf("agUiHandler()", agent, options);
  const loading = preload(loadAgUiSchemas(), settings);

  async function route(request: Request): Promise<Response> {
    const user = await authenticate(request, settings);
    const other = await threadRoute(request, settings, user, async (thread) =>
      historyOf(thread, await thread.history()),
    );
    if (other) return other;

    const body = await readJson(request, settings);
    if (!isRecord(body) || !Array.isArray(body.messages))
      throw new Refusal(400, "The body must be a RunAgentInput: { threadId, runId, messages }.");
    // The client's history, state, tools and context can all be forged. Only its last message and its answers are read.
    const { threadId, runId, resume, messages } = body;
    const latest = messages.filter((message) => !isInstruction(message)).slice(-1);
    const wanted = { threadId, runId, resume: resume ?? [], messages: latest, tools: [], context: [] };
    const { data, error } = (await loading).RunAgentInputSchema.safeParse(wanted);
    if (!data)
      throw new Refusal(400, `The body's "${error.issues[0]?.path[0]?.toString()}" is not as AG-UI defines it.`);

    const thread = new ServedThread(settings, user, data.threadId);
    const last = (data.messages as Message[]).find((message) => message.role === "user");
    const answers = (data.resume ?? []) as ResumeEntry[];
    const turn = await turnFor(thread, last, answers);
    const known = new Set(messages.map((message) => isRecord(message) && message.id));
    const isNew = answers.length === 0 && last?.id === turn?.key && last !== undefined;
    // A turn that was waiting before this request is one that the client has come back for.
    const waitsForStaff = turn?.outcome.status === "waiting";
    const run = { thread, runId: data.runId, turn, known, isNew, waitsForStaff };
    return eventStream(request, (signal) => events(run, signal));
  }

  return (request) =>
    route(request).catch((error) => {
      const { message, status } = refusalOf(error, settings);
      return json({ type: "RUN_ERROR", message, code: `${status}` }, status);
    });
}

/** A page may add one after its user's message, which is still the new one. */
const isInstruction = (message: unknown): boolean =>
  isRecord(message) && (message.role === "system" || message.role === "developer");

/** A run with neither a message nor an answer is a client that has come back. */
async function turnFor(
  thread: ServedThread,
  last: UserMessage | undefined,
  resume: ResumeEntry[],
): Promise<Turn | undefined> {
  const message = last && inputIn(last, thread);
  const answers = new Map(resume.map((entry): [string, Answer] => [entry.interruptId, answerOf(entry)]));
  if (answers.size === 0) return last && message ? thread.send(last.id, message) : thread.rejoin();

  const isNew = last && message && (await thread.turns()).every(({ key }) => key !== last.id);
  if (!isNew) return thread.answer(answers);
  // A client must cancel its interrupts to send a new message, and that message refuses them anyway.
  if (resume.some(({ status }) => status !== "cancelled")) await thread.answer(answers);
  return thread.send(last.id, message);
}

const answerOf = ({ status, payload }: ResumeEntry): Answer =>
  status === "cancelled" ? { approve: false } : approvalOf(payload);

function inputIn({ content }: UserMessage, { settings, user }: ServedThread): Input {
  const parts = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
  const files = parts.flatMap((part): SentFile | SentFile[] => {
    if (part.type === "text") return [];
    const { type, value, mimeType: mediaType } = part.source;
    const name = typeof part.metadata?.filename === "string" ? part.metadata.filename : undefined;
    return { mediaType, name, ...(type === "data" ? { data: value } : { url: value }) };
  });
  return inputOf(
    parts.flatMap((part) => (part.type === "text" ? part.text : [])),
    files,
    settings,
    user,
  );
}

async function historyOf(thread: ServedThread, turns: Turn[]): Promise<Message[]> {
  const messages: Message[] = [];
  for (const turn of turns)
    messages.push(userMessageOf(turn), ...(await viewOf(thread, turn)).parts.flatMap(messagesOf));
  return messages;
}

async function* events(run: Run, signal: AbortSignal): AsyncGenerator<Event[]> {
  const { thread, runId, turn, waitsForStaff } = run;
  const ids = { threadId: thread.threadId, runId };
  yield [{ type: "RUN_STARTED", ...ids }];
  if (!turn)
    return yield [
      { type: "MESSAGES_SNAPSHOT", messages: [] },
      { type: "RUN_FINISHED", ...ids },
    ];

  const sent = new Sent();
  let needsSnapshot = !run.isNew;
  let end: Event | undefined;
  try {
    for await (const view of follow(thread, turn, { signal, waitsForStaff })) {
      if (!end && needsSnapshot) sent.assume(view.parts.flatMap((part) => asKnown(part, run.known)));
      const withdrawn = sent.withdrawn(view.parts);
      sent.forget(withdrawn);
      const batch = withdrawn.flatMap((part) =>
        "isDone" in part && !part.isDone ? eventsOf({ type: "close", part }) : [],
      );
      if (needsSnapshot || withdrawn.length > 0) batch.push(await snapshotOf(thread, turn, sent.parts));
      needsSnapshot = false;
      end = endOf(view, ids);
      yield [...batch, ...sent.advance(view.parts).flatMap(eventsOf)];
    }
    if (end && !signal.aborted) yield [end];
  } catch (error) {
    yield [{ type: "RUN_ERROR", message: refusalOf(error, thread.settings).message }];
  }
}

/** As much of a part as the client has for good. */
function asKnown(part: Part, known: Set<unknown>): Part[] {
  if (!known.has(part.id) || ("isDone" in part && !part.isDone)) return [];
  return [part.type === "call" && !known.has(resultIdOf(part.id)) ? { ...part, result: undefined } : part];
}

/** The whole thread, with only `parts` of this turn. It is AG-UI's one way to take a message back. */
async function snapshotOf(thread: ServedThread, own: Turn, parts: Part[]): Promise<Event> {
  const turns = await thread.turns();
  const found = turns.findIndex(({ key }) => key === own.key);
  const at = found < 0 ? turns.length : found;
  const [before, after] = [await historyOf(thread, turns.slice(0, at)), await historyOf(thread, turns.slice(at + 1))];
  return {
    type: "MESSAGES_SNAPSHOT",
    messages: [...before, userMessageOf(own), ...parts.flatMap(messagesOf), ...after],
  };
}
