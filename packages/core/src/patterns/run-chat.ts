import { isOnlyStopWord, withoutStopWord } from "../prompt/stop-word.ts";
import { transcriptSoFar } from "../runtime/call-batch.ts";
import { Conversation, type TurnPolicy } from "../runtime/conversation.ts";
import { summaryHookOf } from "../runtime/hooks.ts";
import { converse, send } from "../runtime/loop.ts";
import { shownMessages } from "../runtime/model-reply.ts";
import { consult } from "../runtime/model-request.ts";
import { openingFilters } from "../runtime/opening.ts";
import { type ChatOutcome, Interrupt, type Scope, trackedResult } from "../runtime/run.ts";
import type { ChatConfig } from "../types/agent.ts";
import { draftOf, type Message, textOf } from "../types/messages.ts";
import type { StopReason } from "../types/result.ts";
import { preview } from "../util/values.ts";
import { GroupPolicy } from "./group.ts";
import { PairPolicy, QuestionPolicy } from "./pair.ts";
import { checkNesting, preflight } from "./preflight.ts";

/** Runs one chat from its opening message to its summary. `restore` gives a thread's turn the ones before it. */
export async function runChat(
  scope: Scope,
  config: ChatConfig,
  restore?: (chat: Conversation) => void,
): Promise<ChatOutcome> {
  const { run, depth, steps } = scope;
  const chat = new Conversation(scope, policyOf(config), [...(config.history ?? [])]);
  const ownOf = (messages: Message[]) => (restore ? messages.slice(chat.start) : messages);
  const soFar = () => ownOf(transcriptSoFar(chat));
  const isOutermost = depth === run.depth;
  if (isOutermost) run.transcriptSoFar = soFar;
  preflight(chat);
  const replayed = steps.hasRecord ? ({ replayed: true } as const) : undefined;
  const start = { id: steps.id, sender: config.sender.name, recipient: config.recipient.name, depth, ...replayed };
  run.logger?.info(start, "chat started");
  run.emit("start", start);

  restore?.(chat);
  let stopReason: StopReason;
  let summary: string | undefined;
  let answer: ChatOutcome["answer"];
  let isInterrupted = false;
  try {
    checkNesting(chat, ++run.openChats);
    stopReason = await open(chat, config, scope);
    summary = await summarize(chat, config);
    answer = stopReason === "blocked" ? undefined : answerOf(chat, config, stopReason, summary);
  } catch (error) {
    if (!isOutermost) throw error;
    if (!(error instanceof Interrupt)) {
      run.failedTranscript ??= soFar;
      throw error;
    }
    isInterrupted = true;
    run.interrupt = error.or(run.interrupt);
    stopReason = chat.tracker.list("pending").length > 0 ? "paused" : error.stopReason;
  } finally {
    run.openChats--;
  }

  const { usage } = chat.tracker;
  const end = { id: start.id, stopReason, usage, depth, ...(!steps.hasLiveStep && !isInterrupted && replayed) };
  run.logger?.info(end, "chat ended");
  run.emit("end", end);
  const result = {
    ...trackedResult(run, chat.tracker),
    // A paused chat will send its unsent results when it resumes.
    messages: ownOf(stopReason === "budget" ? transcriptSoFar(chat) : chat.messages),
    summary: config.question ? (answer?.text ?? "") : (summary ?? withoutStopWord(textOf(chat.last))),
    stopReason,
  };
  return { result, answer, isInterrupted };
}

function policyOf(config: ChatConfig): TurnPolicy {
  if (config.recipient.group) return new GroupPolicy(config, config.recipient.group);
  return config.question ? new QuestionPolicy(config, config.question) : new PairPolicy(config);
}

async function open(chat: Conversation, config: ChatConfig, { code }: Scope): Promise<StopReason> {
  const { sender, message, carryover = [], maxTurns } = config;
  if (maxTurns === 0) return "maxTurns";
  const draft = draftOf(message);
  if (carryover.length > 0) draft.content += `\n\nContext:\n${carryover.join("\n")}`;
  const filters = openingFilters(config, chat.run.options, chat.state, chat.filters);
  const isSent = await send({ chat, speaker: sender, steps: chat.steps }, { source: "opening", draft, code, filters });
  return isSent ? converse(chat) : "blocked";
}

/** The chat's summary, or else its last real words. */
function answerOf(
  chat: Conversation,
  config: ChatConfig,
  stopReason: StopReason,
  summary?: string,
): ChatOutcome["answer"] {
  const last = lastAnswer(chat, config, stopReason);
  const code = last && chat.run.origins.get(last)?.code;
  const text = summary ?? (last && withoutStopWord(textOf(last)));
  return text === undefined ? undefined : { text: config.question ? text.trim() : text, code };
}

async function summarize(chat: Conversation, { summary, sender, recipient }: ChatConfig): Promise<string | undefined> {
  if (summary === undefined || summary === "lastMessage") return undefined;
  const steps = chat.steps.child();
  if (typeof summary === "function") {
    const hook = summaryHookOf({ chat, speaker: sender, steps });
    return steps.step({ kind: "summary", agent: sender.name, hook }, async () => {
      const text = await summary([...chat.messages]);
      if (typeof text !== "string")
        throw new TypeError(`A summary function must return a string, not ${preview(text)}.`);
      return text;
    });
  }
  const turn = { chat, speaker: recipient.model ? recipient : sender, steps };
  return (await consult(turn, await shownMessages(turn), summary.prompt)) || undefined;
}

/** The last message with something in it, unless that is the opening, a call that never ran, or a raw result. */
function lastAnswer(chat: Conversation, { sender }: ChatConfig, stopReason: StopReason): Message | undefined {
  for (let at = chat.messages.length - 1; at > chat.start; at--) {
    const message = chat.messages[at] as Message;
    const { source } = chat.run.origins.get(message) ?? {};
    const isFiller = source === "default" && (message.content === "" || message.from === sender.name);
    // The sender's words went unanswered, and are no answer themselves.
    if (isFiller && message.from !== sender.name && chat.messages[at - 1]?.from === sender.name) {
      if (chat.run.origins.get(chat.messages[at - 1] as Message)?.source !== "default") return undefined;
    }
    if (isFiller || (isOnlyStopWord(message.content) && !message.toolCalls)) continue;
    // An executor that was handed code and nothing else has answered with its output.
    if (source === "tools" || (source === "code" && at > chat.start + 1)) return undefined;
    return message.toolCalls && !(message.content && stopReason === "terminated") ? undefined : message;
  }
  return undefined;
}
