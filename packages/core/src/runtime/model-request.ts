import type { Shown } from "../journal/format.ts";
import { withoutReasoning } from "../prompt/reasoning.ts";
import { render } from "../prompt/view.ts";
import type { Excerpt } from "../prompt/window.ts";
import { takesHandle } from "../tools/artifact-ref.ts";
import { readCalls } from "../tools/read-call.ts";
import type { Draft } from "../types/messages.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest, type RequestMessage } from "../types/model.ts";
import { hashOf } from "../util/hash.ts";
import type { Conversation, Turn } from "./conversation.ts";
import { DeltaStream } from "./deltas.ts";
import { filtersOf, hooksOf, summaryHookOf } from "./hooks.ts";
import { observed } from "./observe.ts";
import { asBilled, recordedReply } from "./rerun.ts";
import { Interrupt } from "./run.ts";

type RequestOptions = {
  digest(): string;
  excerpt: Excerpt;
  /** Set when the model is asked about the messages, and does not reply to them. */
  prompt?: string;
  followUp?: RequestMessage[];
  /** Checks the reply before it is recorded. */
  hook?(draft: Draft): Promise<Draft | "block">;
};

type ModelOutcome = Draft & Pick<ModelReply, "usage"> & { isBlocked?: true };

const toolHashes = new WeakMap<object, string>();

/** A model's reply as a message: its calls read, and its reasoning out of the text and marked as that model's. */
export function draftOfReply(model: Model, reply: ModelReply): Draft {
  const { content, toolCalls, attachments, providerData, sources } = reply;
  return {
    content: (content && withoutReasoning(content)) || null,
    ...(toolCalls?.length && { toolCalls: readCalls(toolCalls) }),
    ...(attachments?.length && { attachments }),
    ...(sources?.length && { sources }),
    ...(providerData !== undefined && { providerData: { model: model.id, value: providerData } }),
  };
}

/** One request to the speaker's model, as a step that the budget admits and the usage counts. */
export async function generate(
  turn: Turn,
  request: ModelRequest,
  options: RequestOptions,
): Promise<{ draft: Draft | "block"; stream: DeltaStream }> {
  const { chat, speaker, steps } = turn;
  const { budget } = chat.run;
  const model = speaker.model as Model;
  // Streamed text would get past a hook that checks what is sent.
  const stream = new DeltaStream(turn, { isMuted: options.prompt !== undefined || filtersOf(turn).length > 0 });
  const isRecorded = steps.nextFinished !== undefined;

  const isUnlimited = !speaker.hasOwnLimit && !chat.policy.hasOwnLimit;
  if (isUnlimited) budget.unlimitedRequests++;
  const guard = () => {
    if (chat.run.failure) throw chat.run.failure.error;
    if (!budget.admits(asBilled(chat.run, model), { isUnlimited })) throw new Interrupt("budget");
    budget.begin();
  };
  const input = () => {
    if (!toolHashes.has(request.tools)) toolHashes.set(request.tools, hashOf(request.tools));
    return { system: hashOf(request.system), tools: toolHashes.get(request.tools), messages: options.digest() };
  };
  const shown = () => shownOf(turn, request, options);
  const { hook: check } = options;
  const hook =
    check &&
    (async ({ usage, ...draft }: ModelOutcome): Promise<ModelOutcome> => {
      const checked = await check(draft);
      return checked === "block" ? { content: null, usage, isBlocked: true } : { ...checked, usage };
    });

  const step = { kind: "model", agent: speaker.name, input, shown, guard, hook } as const;
  const { usage, isBlocked, ...draft } = await steps.step(step, () => callModel(turn, request, stream));
  if (isRecorded) chat.tracker.addRequest(usage, speaker.name);
  budget.checkReported(model, usage);
  return { draft: isBlocked ? "block" : draft, stream };
}

/**
 * Asks the speaker's model about a transcript: for a summary, or for who speaks next. It offers no tools, and sends
 * no system message after the first, which many open models refuse. A blocked transcript gets an empty answer.
 */
export async function consult(
  turn: Turn,
  excerpt: Excerpt | "block",
  prompt: string,
  { system, followUp }: { system?: string; followUp?: RequestMessage[] } = {},
): Promise<string> {
  if (excerpt === "block") return "";
  const lines = excerpt.messages.map((message) => render(message, turn.speaker.contextWindow?.maxToolResultLength));
  const content = `<conversation>\n${lines.filter(Boolean).join("\n\n")}\n</conversation>\n\n${prompt}`;
  const messages: RequestMessage[] = [{ role: "user", content }, ...(followUp ?? [])];
  // An answer that may be corrected is a name, which the chat checks for itself.
  const check = followUp ? undefined : summaryHookOf(turn);
  const hook = check && (async (draft: Draft) => ({ content: await check(draft.content ?? "") }));
  const { draft } = await generate(
    turn,
    { system, messages, tools: [] },
    { digest: () => hashOf(messages), excerpt, prompt, followUp, hook },
  );
  return (draft !== "block" && draft.content) || "";
}

async function callModel(turn: Turn, request: ModelRequest, stream: DeltaStream): Promise<ModelOutcome> {
  const { run, tracker } = turn.chat;
  const model = turn.speaker.model as Model;
  const isPrivate = filtersOf(turn).length > 0;
  const ids = { conversationId: turn.chat.id, idempotencyKey: `${run.runId}:${stream.id}` };
  let billed: Pick<ModelReply, "usage"> | undefined;
  try {
    const reply = await observed(
      turn,
      { id: stream.id, kind: "model", name: model.id },
      async () =>
        run.original && model.hasEffects
          ? recordedReply(turn, run.original, stream.id)
          : model.generate(request, { signal: run.signal, logger: run.logger, ...ids, ...stream.listeners }),
      ({ usage, answeredBy }) => ({ usage, ...(answeredBy && { answeredBy }) }),
    );
    billed = reply;
    const draft = draftOfReply(model, reply);
    if (isPrivate && draft.providerData) {
      const key = ids.idempotencyKey;
      run.privateReasoning.set(key, reply.providerData);
      draft.providerData = { model: model.id, key };
    }
    stream.end(draft.content ?? "");
    return { ...draft, usage: reply.usage };
  } catch (error) {
    // A reply that was cut off or filtered is billed all the same.
    if (error instanceof ModelError && error.usage) billed = error;
    if (isPrivate) dropPartialText(error);
    throw error;
  } finally {
    if (billed) tracker.addRequest(billed.usage, turn.speaker.name);
    run.budget.end(billed);
  }
}

/** No hook has seen that text. A fallback's error holds those of the models that it tried. */
function dropPartialText(error: unknown, depth = 0): void {
  if (!(error instanceof Error) || depth > 8) return;
  Reflect.deleteProperty(error, "partialText");
  const { cause, errors = [] } = error as Partial<AggregateError>;
  for (const inner of [cause, ...(Array.isArray(errors) ? errors : [])]) dropPartialText(inner, depth + 1);
}

export const isInGroup = (chat: Conversation): boolean => (chat.outer?.chat ?? chat).policy.manager !== undefined;

/** A model is told the handles of artifacts only if one of its tools takes them. */
export function isToldHandles({ chat, speaker }: Turn): boolean {
  return chat.policy.toolsOf(speaker).llm.some(({ parameters }) => takesHandle(parameters));
}

function handlesShown(turn: Turn, { messages }: Excerpt): string[] | undefined {
  if (!isToldHandles(turn)) return undefined;
  const results = messages.flatMap(({ toolResults = [] }) => toolResults);
  return results.flatMap((result) => (result.artifact === undefined ? [] : (turn.chat.handles.of(result) ?? "")));
}

function shownOf(turn: Turn, request: ModelRequest, { excerpt, prompt, followUp }: RequestOptions): Shown {
  const { chat, speaker } = turn;
  const { start, end, note, kept } = excerpt;
  return {
    model: (speaker.model as Model).id,
    system: typeof speaker.systemMessage === "function" ? undefined : (request.system ?? ""),
    tools: request.tools,
    outer: chat.outer?.chat.steps.id,
    remembers: (chat.outer && !chat.outer.memory.forgets) || undefined,
    ...{ start, end, kept, note, prompt },
    followUp: followUp?.length ? followUp : undefined,
    resultLimit: speaker.contextWindow?.maxToolResultLength,
    inGroup: isInGroup(chat) || undefined,
    handles: prompt === undefined ? handlesShown(turn, excerpt) : undefined,
    hooked: hooksOf("beforeModel", turn).length > 0 || undefined,
  };
}
