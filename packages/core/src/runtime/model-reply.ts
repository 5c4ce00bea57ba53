import { outputInstruction } from "../prompt/answer.ts";
import { HookedTranscript } from "../prompt/copies.ts";
import { View } from "../prompt/view.ts";
import type { Excerpt } from "../prompt/window.ts";
import { jsonSchemaOf } from "../schema/schema.ts";
import { describeTool, enabledOnly } from "../tools/definition.ts";
import type { Draft, Message } from "../types/messages.ts";
import type { Model, ToolDefinition } from "../types/model.ts";
import { preview } from "../util/values.ts";
import type { Outgoing, Turn } from "./conversation.ts";
import type { DeltaStream } from "./deltas.ts";
import { applyHooks, filterMessage, filtersOf, hooksOf, privately } from "./hooks.ts";
import { consult, generate, isInGroup, isToldHandles } from "./model-request.ts";

const SUMMARY_PROMPT =
  "Summarise this conversation for someone who must carry it on. Keep the task, decisions, names, figures and open questions. Be brief.";

/** Asks the speaker's model. A reply with no text and no calls is nothing. `isPrivate` tells a monologue's own messages. */
export async function modelReply(
  turn: Turn,
  isPrivate: (draft: Draft) => boolean = () => false,
): Promise<(Outgoing & { stream: DeltaStream }) | "blocked" | undefined> {
  const { chat, speaker } = turn;
  if (!speaker.model) return undefined;
  const { output } = chat.policy;
  const tools = enabledOnly(chat.policy.toolsOf(speaker).llm, chat);
  const system = systemMessageOf(turn, await ownSystemMessage(turn), tools);
  const excerpt = await shownMessages(turn, () => `${system ?? ""}${JSON.stringify(tools)}`);
  if (excerpt === "block") return "blocked";

  const state = chat.stateOf(speaker);
  const view = state.view ?? newView(turn, speaker.model);
  state.view = view;
  const request = {
    system,
    messages: view.update(excerpt.messages),
    tools,
    outputSchema: output && jsonSchemaOf(output),
  };

  const filters = filtersOf(turn);
  // Code that an agent runs for itself is never a call's result, and a hook that cuts results short would break it.
  const forWork = (draft: Draft) =>
    filters.filter(({ isForResults }) => draft.toolCalls || !isForResults).map(privately);
  const isEmpty = (draft: Draft) => !draft.content && !draft.toolCalls && !draft.attachments;
  const hook = async (draft: Draft) =>
    isEmpty(draft) ? draft : filterMessage(isPrivate(draft) ? forWork(draft) : filters, draft);
  const { draft, stream } = await generate(turn, request, {
    digest: () => view.digest(),
    excerpt,
    hook: filters.length > 0 ? hook : undefined,
  });
  // A hook may have emptied the text on purpose, which leaves "" where a silent model leaves null.
  if (draft !== "block" && draft.content === null && isEmpty(draft)) return undefined;
  return { source: "model", draft, filters: [], writtenAt: stream.id, stream };
}

/**
 * The part of the transcript that the speaker's model is shown: trimmed to its window, then passed through its hooks.
 * `overhead` is the rest of the request, for its tokens.
 */
export async function shownMessages(turn: Turn, overhead: () => string = () => ""): Promise<Excerpt | "block"> {
  const { chat, speaker, steps } = turn;
  const { window } = chat.stateOf(speaker);
  if (!window.isLimited) return hookedExcerpt(turn);

  const { summarize } = speaker.contextWindow ?? {};
  const plan = () => window.plan(chat.messages, overhead);
  // A step, because the cuts depend on the prompt's length, and a resume may bring another prompt.
  const cuts = summarize ? await steps.step({ kind: "window", agent: speaker.name }, plan) : plan().slice(-1);
  for (const end of cuts) {
    if (summarize) {
      const batch = await hookedExcerpt(turn, end);
      if (batch === "block") return batch;
      window.summary =
        (await consult(turn, batch, summarize === true ? SUMMARY_PROMPT : summarize.prompt)) || window.summary;
    }
    window.move(chat.messages, end, questionsOf(turn));
  }
  return hookedExcerpt(turn);
}

/** An async function may do I/O, so what it gives is a step. What a plain one makes of the context is never stored. */
export async function ownSystemMessage({ chat, speaker, steps }: Turn): Promise<string> {
  const { systemMessage = "" } = speaker;
  const step = { kind: "system", agent: speaker.name } as const;
  if (steps.nextFinished?.kind === "system") return steps.step(step, () => "");
  if (typeof systemMessage === "string") return systemMessage;

  const made = systemMessage(chat.state.context, chat.state);
  const text = await made;
  if (typeof text !== "string")
    throw new TypeError(`The systemMessage function of ${speaker.name} must return a string, not ${preview(text)}.`);
  return typeof made === "string" || steps.hasNext ? text : steps.step(step, () => text);
}

/** The speaker's own system message, then how its code will be run, then the shape that its answer must have. */
function systemMessageOf({ speaker, chat }: Turn, own: string, tools: readonly ToolDefinition[]): string | undefined {
  const { policy } = chat;
  const executors = policy.members.filter((agent) => agent.codeExecutor && (agent !== speaker || chat.outer));
  const describeTools = () => tools.map(describeTool).join("\n");
  const parts = [
    own.replaceAll("{tools_description}", describeTools),
    ...new Set(executors.map(({ codeExecutor }) => codeExecutor?.description)),
    policy.output && outputInstruction(policy.output),
  ];
  return parts.filter(Boolean).join("\n\n").toWellFormed() || undefined;
}

async function hookedExcerpt(turn: Turn, end?: number): Promise<Excerpt | "block"> {
  const { chat, speaker } = turn;
  const state = chat.stateOf(speaker);
  const excerpt = state.window.excerpt(chat.messages, end);
  const hooks = hooksOf("beforeModel", turn);
  // A recorded request is not made again, so there is nothing to check or block.
  if (hooks.length === 0 || turn.steps.next?.kind === "model") return excerpt;
  state.hooked ??= new HookedTranscript();
  const messages = await state.hooked.apply(excerpt.messages, (copies) =>
    applyHooks("beforeModel", hooks, copies, chat.state),
  );
  // No provider takes a request without a message, and results alone make none.
  const isEmpty = ({ content, toolCalls, toolResults }: Message) => toolResults && !content && !toolCalls?.length;
  return messages === "block" || messages.every(isEmpty) ? "block" : { ...excerpt, messages };
}

/** Where the speaker's question is: the latest words of another, and in a group the task as well. */
function questionsOf({ chat, speaker }: Turn): number[] {
  const { messages, run } = chat;
  const outer = chat.outer?.chat ?? chat;
  const task = messages.indexOf(outer.messages[outer.start] as Message);
  const latestBut = (...sources: (string | undefined)[]) =>
    messages.findLastIndex((message, at) => {
      if (at < task || message.from === speaker.name || message.toolCalls) return false;
      return Boolean(message.content || message.attachments) && !sources.includes(run.origins.get(message)?.source);
    });
  // A default reply may be a question, or a mere "Go on.", so what came before it is kept as well.
  const question = Math.max(latestBut("code", "default", "recall"), task);
  return [...new Set([outer.policy.manager ? task : -1, question, latestBut("code")])].filter((at) => at >= 0);
}

function newView(turn: Turn, model: Model): View {
  const { chat, speaker } = turn;
  return new View({
    name: speaker.name,
    modelId: model.id,
    isInGroup: isInGroup(chat),
    maxToolResultLength: speaker.contextWindow?.maxToolResultLength,
    privateReasoning: chat.run.privateReasoning,
    handleOf: isToldHandles(turn) ? (result) => chat.handles.of(result) : undefined,
  });
}
