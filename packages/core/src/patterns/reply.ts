import { STOP_WORD } from "../prompt/stop-word.ts";
import { askForMessage } from "../runtime/ask.ts";
import { toolReply } from "../runtime/call-batch.ts";
import { codeReply } from "../runtime/code.ts";
import type { Conversation, Reply, Turn } from "../runtime/conversation.ts";
import { filterMessage, filtersOf } from "../runtime/hooks.ts";
import { modelReply } from "../runtime/model-reply.ts";
import { warn } from "../runtime/observe.ts";
import type { AgentDefinition } from "../types/agent.ts";
import { type Draft, draftOf, errorResult, isInput } from "../types/messages.ts";
import { preview } from "../util/values.ts";
import { monologue } from "./monologue.ts";
import { nestedReply } from "./nested-chats.ts";

const STOP_WORD_TRIES = 3;

type Situation = {
  /** Whom the speaker is answering, for triggers. */
  senders: readonly AgentDefinition[];
  /** Set when it answers a question or a task, which is never taken for the end of the chat. */
  isTask?: boolean;
  /** Set when nobody else is there to run its code. */
  isAlone?: boolean;
  /** Set when it only has to put its last answer into shape, for which no inner chat is run again. */
  isCorrection?: boolean;
};

/** The ways in which an agent can reply, in order. The first that answers wins. */
export async function chooseReply(turn: Turn, situation: Situation): Promise<Reply> {
  const { speaker } = turn;
  const custom = speaker.replies.length > 0 && (await customReply(turn, situation));
  if (custom) return custom;
  const { reply, wasAsked } = await stopOrAskPerson(turn, situation);
  if (reply) return reply;
  const writesOwnCode = situation.isAlone && speaker.model && speaker.codeExecutor;
  const worksInPrivate = speaker.privateTools || writesOwnCode || turn.chat.stateOf(speaker).memory;
  return (
    (situation.isCorrection ? undefined : await nestedReply(turn, situation.senders)) ??
    (await toolReply(turn)) ??
    (writesOwnCode ? undefined : await codeReply(turn)) ??
    (await (worksInPrivate ? monologue(turn) : modelReply(turn))) ??
    defaultReply(turn, wasAsked)
  );
}

export function terminates(agent: AgentDefinition, chat: Conversation): boolean {
  const verdict: unknown = agent.isTerminationMsg(chat.last, chat.state);
  // A promise is truthy, and would end every chat at its first message.
  if (verdict instanceof Promise)
    throw new TypeError(`The isTerminationMsg of ${agent.name} must not be async. For that, use registerReply.`);
  return Boolean(verdict);
}

type CustomOutcome = (Draft & { isBlocked?: true }) | null | undefined;

/** Asks the functions given to `registerReply`. Their replies count against the limit, so that every chat ends. */
async function customReply(turn: Turn, { senders }: Situation): Promise<Reply | undefined> {
  const { chat, speaker, steps } = turn;
  const state = chat.stateOf(speaker);
  if (steps.hasNext ? steps.next?.kind !== "reply" : state.autoReplies >= speaker.maxConsecutiveAutoReply) return;
  const filters = filtersOf(turn);
  const hook = async (draft: CustomOutcome): Promise<CustomOutcome> => {
    const checked = draft && (await filterMessage(filters, draft));
    return checked === "block" ? { content: null, isBlocked: true } : checked;
  };
  for (const { isTriggeredBy, reply } of speaker.replies) {
    const sender = senders.find(({ agent }) => isTriggeredBy(agent))?.agent;
    if (!sender) continue;
    const step = { kind: "reply", agent: speaker.name, hook: filters.length > 0 ? hook : undefined } as const;
    const draft = await steps.step<CustomOutcome>(step, async () => {
      const value = await reply(chat.last, { ...chat.state, sender, signal: chat.run.signal });
      if (value === null || value === undefined) return value;
      if (isInput(value)) return draftOf(value);
      throw new TypeError(
        `A reply function of ${speaker.name} returned ${preview(value)}. Return text, null or nothing.`,
      );
    });
    if (draft === null) return "terminated";
    if (!draft) continue;
    state.autoReplies++;
    return { source: "replyFunction", draft: draft.isBlocked ? "block" : draft, filters: [] };
  }
  return undefined;
}

/** Termination, the automatic-reply limit and human input. With no `reply`, the agent goes on to reply by itself. */
async function stopOrAskPerson(
  turn: Turn,
  { senders, isTask }: Situation,
): Promise<{ reply?: Reply; wasAsked: boolean }> {
  const { chat, speaker, steps } = turn;
  const state = chat.stateOf(speaker);
  const isEnd = !isTask && senders.length > 0 && terminates(speaker, chat);
  const isAtLimit = state.autoReplies >= speaker.maxConsecutiveAutoReply;
  const mode = speaker.humanInputMode;
  const wasAsked = steps.hasNext
    ? steps.next?.input?.kind === "input"
    : mode === "ALWAYS" || (mode === "TERMINATE" && (isEnd || isAtLimit));

  const typed = wasAsked ? await askForMessage(turn) : "";
  if (typed?.trim() === "exit") return { reply: "humanExit", wasAsked };
  if (typed !== "") return { reply: personReply(turn, typed), wasAsked };
  if (isEnd && !steps.hasNext) return { reply: "terminated", wasAsked };
  if (isAtLimit && !wasAsked && !steps.hasNext) return { reply: "maxAutoReplies", wasAsked };
  if (!steps.hasNext && missesStopWord(turn)) {
    const fix = `Give ${speaker.name} isTerminationMsg: mentions("TERMINATE"), or make it a UserProxyAgent.`;
    warn(
      `${chat.last.from} keeps saying TERMINATE, but by default only that word alone ends a chat. ${fix}`,
      chat.run.logger,
    );
    return { reply: "stalled", wasAsked };
  }
  state.autoReplies++;
  return { wasAsked };
}

/** Whether the speaker's partner keeps trying to end a chat that its author gave no way to end. */
function missesStopWord({ chat, speaker }: Turn): boolean {
  const { policy, messages, run } = chat;
  const isLimited = speaker.hasOwnStop || speaker.hasOwnLimit || policy.hasOwnLimit || policy.manager;
  if (isLimited || speaker.humanInputMode !== "NEVER" || run.isFormat1 || chat.length < 2 * STOP_WORD_TRIES - 1)
    return false;
  const heard = messages.slice(-2 * STOP_WORD_TRIES).filter(({ from }) => from !== speaker.name);
  return heard.length > 0 && heard.every(({ content, toolCalls }) => !toolCalls && content?.includes(STOP_WORD));
}

/** A person's text restarts every count of automatic replies in the chat. */
function personReply({ chat, speaker, steps }: Turn, content: string | null): Reply {
  // In format 1 it restarted only the speaker's, and a chat that ended for that must end there again.
  const states = chat.run.isFormat1 && steps.hasNext ? [chat.stateOf(speaker)] : chat.agentStates.values();
  for (const state of states) state.autoReplies = 0;
  chat.run.budget.unlimitedRequests = 0;
  const toolResults = chat.batch?.waiting.map(({ call }) =>
    errorResult(call, "this call was not run, because a person replied instead."),
  );
  const draft = content === null ? "block" : { content, ...(toolResults?.length && { toolResults }) };
  return { source: "person", draft, filters: [] };
}

function defaultReply({ chat, speaker }: Turn, wasAsked: boolean): Reply {
  const state = chat.stateOf(speaker);
  if (speaker.defaultAutoReply === "") {
    if (state.isIdle && !wasAsked) return "stalled";
    state.isIdle = true;
  }
  return { source: "default", draft: { content: speaker.defaultAutoReply } };
}
