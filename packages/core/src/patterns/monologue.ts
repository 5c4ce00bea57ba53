import { toolReply } from "../runtime/call-batch.ts";
import { codeReply } from "../runtime/code.ts";
import {
  Conversation,
  newAgentState,
  type Outgoing,
  type PrivateMemory,
  type Reply,
  type Turn,
  type TurnPolicy,
} from "../runtime/conversation.ts";
import { converse } from "../runtime/loop.ts";
import { modelReply } from "../runtime/model-reply.ts";
import { recall } from "../runtime/recall.ts";
import { Handles } from "../tools/artifact-ref.ts";
import { findCodeBlocks } from "../tools/code-blocks.ts";
import type { AgentDefinition } from "../types/agent.ts";
import type { Address, Draft, Message, ToolCall } from "../types/messages.ts";
import type { ToolDefinition } from "../types/model.ts";
import type { Schema } from "../types/schema.ts";

/** Lets an agent use its own tools and code in a private chat, and gives only its final words. */
export async function monologue(turn: Turn): Promise<Reply | undefined> {
  const { chat, steps } = turn;
  const memory = memoryOf(turn);
  const unread = chat.messages.slice(memory.read);
  for (const message of unread) memory.messages.push(message);
  memory.read = chat.messages.length;
  memory.agentState.autoReplies = 0;

  const policy = new MonologuePolicy(turn, memory, unread);
  const inner = new Conversation(chat.inner(steps.child(), chat.filters), policy, memory.messages, { ...turn, memory });
  const restoreWindow = memory.agentState.window.checkpoint(inner.start);
  const stopReason = await converse(inner);
  if (memory.forgets) {
    memory.messages.length = inner.start;
    memory.handles.forget();
    restoreWindow();
  }
  return stopReason === "terminated" ? policy.finalWords : stopReason;
}

/** Kept apart from the agent's other state, whose view and summary also serve requests that others get to read. */
export function memoryOf({ chat, speaker }: Pick<Turn, "chat" | "speaker">): PrivateMemory {
  const state = chat.stateOf(speaker);
  const [{ llm }, own] = [chat.policy.toolsOf(speaker), speaker.privateTools?.definitions ?? []];
  state.memory ??= {
    messages: [],
    read: 0,
    handles: new Handles(chat.handles),
    agentState: newAgentState(speaker),
    llmTools: llm.length === 0 ? own : [...llm, ...own],
    forgets: speaker.contextWindow?.forgetMonologues === true || chat.run.isFormat1,
  };
  return state.memory;
}

/** The agent takes both sides in turn: its model suggests, and then it executes. */
class MonologuePolicy implements TurnPolicy {
  readonly members: readonly AgentDefinition[];
  readonly output: Schema | undefined;
  finalWords: Outgoing | undefined;
  readonly #outer: Turn;
  readonly #llmTools: readonly ToolDefinition[];
  /** The latest words of another that are new to the agent. */
  readonly #heard: Message | undefined;
  #recalled: Outgoing | undefined;

  constructor(outer: Turn, memory: PrivateMemory, unread: readonly Message[]) {
    this.members = outer.chat.policy.members;
    this.output = outer.chat.policy.output;
    this.#outer = outer;
    this.#llmTools = memory.llmTools;
    this.#heard = unread.findLast(({ from, content }) => content && from !== outer.speaker.name);
  }

  next(): AgentDefinition {
    return this.#outer.speaker;
  }

  async reply(turn: Turn): Promise<Reply> {
    const { chat, speaker, steps } = turn;
    if (isExecuting(chat)) {
      const isAtLimit = chat.stateOf(speaker).autoReplies++ >= speaker.maxConsecutiveAutoReply;
      if (isAtLimit && !steps.hasNext) return "maxAutoReplies";
      return (await toolReply(turn)) ?? (await codeReply(turn)) ?? "stalled";
    }
    this.#recalled = chat.length === 0 ? await recall(turn, this.#heard) : undefined;
    if (this.#recalled) return this.#recalled;
    const reply = await modelReply(turn, (draft) => this.#isPrivate(draft));
    if (typeof reply === "string") return reply;
    // A resumed monologue went on, or ended, as its journal says.
    const isPrivate = steps.hasNext || (!this.#outer.steps.hasNext && reply && this.#isPrivate(reply.draft));
    if (reply && isPrivate) {
      reply.stream.discard();
      return reply;
    }
    this.finalWords = reply;
    return "terminated";
  }

  address({ name }: AgentDefinition, chat: Conversation): Address {
    return isExecuting(chat) || (this.#recalled && chat.length === 0)
      ? { from: `${name}_tools`, to: name }
      : { from: name, to: `${name}_tools` };
  }

  toolsOf(agent: AgentDefinition): ReturnType<TurnPolicy["toolsOf"]> {
    return { llm: this.#llmTools, executable: (name) => agent.privateTools?.tools.get(name) };
  }

  route(calls: readonly ToolCall[]): AgentDefinition[] {
    return calls.map(() => this.#outer.speaker);
  }

  #isPrivate(draft: Draft | "block"): boolean {
    if (draft === "block") return false;
    const { chat, speaker } = this.#outer;
    const isPublic = (call: ToolCall) => chat.policy.toolsOf(speaker).llm.some(({ name }) => name === call.name);
    if (draft.toolCalls) return !draft.toolCalls.every(isPublic);
    return speaker.codeExecutor !== undefined && findCodeBlocks(draft.content, speaker.codeExecutor).length > 0;
  }
}

/** Whether the model has just suggested something, so that it is the executing side's turn. */
function isExecuting(chat: Conversation): boolean {
  return chat.length > 0 && chat.run.origins.get(chat.last)?.source === "model";
}
