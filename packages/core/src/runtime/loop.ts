import { platform } from "#platform";
import type { AgentDefinition } from "../types/agent.ts";
import type { Message } from "../types/messages.ts";
import type { StopReason } from "../types/result.ts";
import { batchAfter } from "./call-batch.ts";
import type { Conversation, Outgoing, Turn } from "./conversation.ts";
import { filterMessage, filtersOf } from "./hooks.ts";

const TURNS_BETWEEN_YIELDS = 256;

/** The one loop: pick a speaker, get its reply, send it. */
export async function converse(chat: Conversation): Promise<StopReason> {
  while (true) {
    if (chat.depth === 0 && chat.policy.hasOwnLimit) chat.run.budget.unlimitedRequests = 0;
    const steps = chat.steps.child();
    const speaker = await chat.policy.next(chat, steps);
    if (typeof speaker === "string") return speaker;

    const turn = { chat, speaker, steps };
    const reply = await chat.policy.reply(turn);
    if (typeof reply === "string") return reply;
    if (!(await send(turn, reply))) return "blocked";
    chat.batch = batchAfter(chat, speaker);

    // Agents without models never wait for anything, and would starve timers and other chats.
    if (chat.length % TURNS_BETWEEN_YIELDS === 0) await platform.yieldToEventLoop();
  }
}

/** Addresses a draft and appends it, unless a hook blocks it. As a step, what was said stays said on a resume. */
export async function send(turn: Turn, outgoing: Outgoing): Promise<boolean> {
  const { chat, speaker, steps } = turn;
  const { draft, source, writtenAt } = outgoing;
  const { depth } = chat;
  const address = chat.policy.address(speaker, chat);
  const event = { id: writtenAt ?? steps.nextId, depth, ...(steps.nextFinished && { replayed: true as const }) };
  const step = { kind: "message", agent: address.from, input: () => ({ depth }), writtenAt } as const;
  const message = await steps.step(step, async (): Promise<Message | undefined> => {
    const filters = outgoing.filters ?? filtersOf(turn);
    const checked = draft === "block" || filters.length === 0 ? draft : await filterMessage(filters, draft);
    return checked === "block" ? undefined : { ...address, ...checked };
  });
  if (!message) return false;

  const isAuthored = source === "model" || source === "replyFunction";
  const code = isAuthored ? { text: message.content ?? "", hasRun: false } : outgoing.code;
  chat.append(speaker, message, { id: steps.lastId, source, code });
  if (message.content !== "") markActive(chat, speaker);
  chat.run.emit("message", { message, ...event });
  return true;
}

/** In a group, anybody's words give every idle member something new to answer. */
function markActive(chat: Conversation, speaker: AgentDefinition): void {
  for (const agent of chat.policy.manager ? chat.policy.members : [speaker]) chat.stateOf(agent).isIdle = false;
}
