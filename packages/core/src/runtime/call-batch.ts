// The calls of one message: who answers each, and in what order.
import { enabledOnly } from "../tools/definition.ts";
import type { AgentDefinition } from "../types/agent.ts";
import type { Message, ToolCall, ToolMessage } from "../types/messages.ts";
import type { Tool } from "../types/tool.ts";
import { forEachLimited } from "../util/async.ts";
import type { CallBatch, CallOutcome, Conversation, Outgoing, Turn } from "./conversation.ts";
import { Interrupt } from "./run.ts";
import { executeToolCall, prepareToolCall } from "./tool-call.ts";

export const MAX_CALLS_AT_ONCE = 16;
const MAX_CALLS_IN_MESSAGE = 1000;

/** The calls that wait once the speaker's message has been sent. */
export function batchAfter({ last, batch, policy }: Conversation, speaker: AgentDefinition): CallBatch | undefined {
  const { toolCalls, toolResults, content } = last;
  if (toolCalls?.length) {
    const executors = policy.route(toolCalls, speaker);
    const waiting = toolCalls.map((call, at) => ({ call, executor: executors[at] ?? speaker }));
    return { caller: speaker, waiting, results: [] };
  }
  // Any text moves the chat on, and calls still waiting are then never run.
  if (!batch || !toolResults || content) return undefined;
  const waiting = batch.waiting.filter(({ executor }) => executor !== speaker);
  return { caller: batch.caller, waiting, results: [...batch.results, ...toolResults] };
}

/** Answers the waiting calls that were routed to the speaker. They start in order and may overlap. */
export async function toolReply(turn: Turn): Promise<Outgoing | undefined> {
  const { batch, run } = turn.chat;
  const own = batch?.waiting.filter(({ executor }) => executor === turn.speaker) ?? [];
  if (!batch || own.length === 0) return undefined;
  await prepareAll(turn, batch);

  // Every call gets to finish, so that a pause or a failure in one loses no other's work.
  let interrupt: Interrupt | undefined;
  await forEachLimited(own, MAX_CALLS_AT_ONCE, async (pending) => {
    if (run.failure) return;
    try {
      pending.outcome = await pending.execute?.();
    } catch (error) {
      if (error instanceof Interrupt) interrupt = error.or(interrupt);
      else run.failure ??= { error };
    }
  });
  if (run.failure) throw run.failure.error;
  if (interrupt) throw interrupt;
  const outcomes = own.map(({ outcome }) => outcome as CallOutcome);
  const draft = outcomes.some(({ isBlocked }) => isBlocked) ? "block" : { content: null, toolResults: outcomes };
  return { source: "tools", draft, filters: [] };
}

/** The messages, and the results of calls that finished although the chat stopped before sending them. */
export function transcriptSoFar(chat: Conversation): Message[] {
  const finished = chat.batch?.waiting.filter(({ outcome }) => outcome) ?? [];
  if (!finished[0]) return [...chat.messages];
  const toolResults = finished.map(({ outcome }): ToolMessage => {
    const { isBlocked: _, ...result } = outcome as CallOutcome;
    return result;
  });
  return [...chat.messages, { ...chat.policy.address(finished[0].executor, chat), content: null, toolResults }];
}

/** Validates every call of the message and gathers all its approvals, before any of them runs. */
async function prepareAll({ chat, steps }: Turn, { waiting, caller }: CallBatch): Promise<void> {
  const tooMany =
    waiting.length > MAX_CALLS_IN_MESSAGE
      ? `not run: a message may have ${MAX_CALLS_IN_MESSAGE} calls at most.`
      : undefined;
  const accepted: ToolCall[] = [];
  let pause: Interrupt | undefined;
  for (const pending of waiting.filter(({ execute }) => !execute)) {
    const { call, executor } = pending;
    const turn = { chat, speaker: executor, steps: steps.child() };
    const refusal = tooMany ?? chat.policy.conflictOf?.(call, accepted, caller);
    try {
      const prepared = await prepareToolCall({ turn, call, refusal, find: (name) => findTool(turn, caller, name) });
      if (prepared.ready) accepted.push(call);
      pending.execute = () => executeToolCall(prepared);
    } catch (error) {
      if (!(error instanceof Interrupt) || error.stopReason !== "paused") throw error;
      pause = error;
    }
  }
  if (pause) throw pause;
}

/** A call runs only if its author was offered the tool and its executor holds it. */
function findTool({ chat, speaker, steps }: Turn, caller: AgentDefinition, name: string): Tool {
  const offered = chat.policy.toolsOf(caller).llm;
  // In format 1, the tool of an agent whose name is not in ASCII had no hash at the end.
  const wasNamedSo = (now: string) =>
    chat.run.isFormat1 && steps.hasRecord && now.replace(/_[0-9a-f]{6}$/, "") === name;
  const found = offered.find((tool) => tool.name === name) ?? offered.find((tool) => wasNamedSo(tool.name));
  if (!found) {
    const names = enabledOnly(offered, chat)
      .map((tool) => tool.name)
      .join(", ");
    throw new Error(
      `you have no tool named "${name}". ${names ? `Call one of: ${names}.` : "You have no tools, so answer in words."}`,
    );
  }
  const tool = chat.policy.toolsOf(speaker).executable(found.name);
  if (tool) return tool;
  if (chat.outer) throw new Error(`"${name}" was not run. Call it again in a message of its own.`);
  throw new Error(`nobody in this chat can execute "${name}". Go on without it.`);
}
