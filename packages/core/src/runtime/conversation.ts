import type { Steps } from "../journal/steps.ts";
import type { HookedTranscript } from "../prompt/copies.ts";
import type { View } from "../prompt/view.ts";
import { Window } from "../prompt/window.ts";
import { Handles } from "../tools/artifact-ref.ts";
import { FoundTools } from "../tools/found-tools.ts";
import type { AgentDefinition } from "../types/agent.ts";
import type { Address, Draft, Message, ToolCall } from "../types/messages.ts";
import type { ToolDefinition } from "../types/model.ts";
import type { ChatState, StopReason } from "../types/result.ts";
import type { Schema } from "../types/schema.ts";
import type { Tool, ToolResult } from "../types/tool.ts";
import type { MaybePromise } from "../util/values.ts";
import type { Filter, Origin, Run, Scope } from "./run.ts";
import { UsageTracker } from "./usage.ts";

/** Who speaks, to whom, and until when. Patterns differ in their policy, and share one loop. */
export interface TurnPolicy {
  readonly members: readonly AgentDefinition[];
  /** A group's manager, which every message passes through. */
  readonly manager?: AgentDefinition;
  /** The shape that an answer must have. */
  readonly output?: Schema;
  /** Whether the chat's author limited its length. */
  readonly hasOwnLimit?: boolean;
  next(chat: Conversation, steps: Steps): MaybePromise<AgentDefinition | StopReason>;
  reply(turn: Turn): Promise<Reply>;
  address(speaker: AgentDefinition, chat: Conversation): Address;
  toolsOf(agent: AgentDefinition): { llm: readonly ToolDefinition[]; executable(name: string): Tool | undefined };
  /** Who answers each call, if only to say that it cannot run. */
  route(calls: readonly ToolCall[], caller: AgentDefinition): AgentDefinition[];
  /** Why a call cannot go with the `accepted` ones before it in its message, if it cannot. */
  conflictOf?(call: ToolCall, accepted: readonly ToolCall[], caller: AgentDefinition): string | undefined;
}

export type Turn = { chat: Conversation; speaker: AgentDefinition; steps: Steps };

/** A message on its way out. */
export type Outgoing = Origin & {
  draft: Draft | "block";
  /** The hooks that it has yet to pass, which is none if that was done in the step that made it. By default, all. */
  filters?: readonly Filter[];
  /** The id of the model request that wrote it. */
  writtenAt?: string;
};

export type Reply = Outgoing | StopReason;

/** One agent's state in one chat. */
export type AgentState = {
  autoReplies: number;
  /** Its last message was its empty default reply. */
  isIdle: boolean;
  window: Window;
  view?: View;
  hooked?: HookedTranscript;
  memory?: PrivateMemory;
};

/** What an agent's monologues in one chat share: that chat's messages, with their own among them. */
export type PrivateMemory = {
  messages: Message[];
  /** How many of the outer chat's messages it has taken in. */
  read: number;
  handles: Handles;
  agentState: AgentState;
  /** The outer chat's tools and its own, as one list that adapters can cache by. */
  llmTools: readonly ToolDefinition[];
  forgets: boolean;
};

/** `isBlocked` is set when a hook would not let the result be sent, which ends the chat. */
export type CallOutcome = ToolResult & { isBlocked?: true };

/** A suggested call on its way to a result. */
export type PendingCall = {
  call: ToolCall;
  executor: AgentDefinition;
  /** Set once the call is validated and approved, or refused. */
  execute?: () => Promise<CallOutcome>;
  /** Set when it has finished, which is before it is sent. */
  outcome?: CallOutcome;
};

/** The latest message of calls, and what has come of them. */
export type CallBatch = { caller: AgentDefinition; waiting: PendingCall[]; results: ToolResult[] };

export function newAgentState({ contextWindow }: AgentDefinition): AgentState {
  return { autoReplies: 0, isIdle: false, window: new Window(contextWindow) };
}

/** The state of one chat. Agents are only definitions, so any number of these can share them. */
export class Conversation {
  readonly run: Run;
  readonly depth: number;
  readonly steps: Steps;
  readonly tracker: UsageTracker;
  readonly filters: readonly Filter[];
  readonly policy: TurnPolicy;
  readonly messages: Message[];
  readonly handles: Handles;
  readonly foundTools: FoundTools;
  /** The same across resumes and a thread's turns, and different for every other chat. */
  id: string;
  /** What user code is given: the transcript, usage, context and state, and none of the machinery. */
  readonly state: ChatState;
  /** How many of `messages` were there before this chat. Nothing in them is run. */
  start: number;
  /** For a monologue, the turn that it prepares and the memory that it goes on from. */
  readonly outer: (Turn & { memory: PrivateMemory }) | undefined;
  readonly agentStates: Map<AgentDefinition, AgentState> = new Map();
  lastSpeaker: AgentDefinition | undefined;
  batch: CallBatch | undefined;

  /** It takes `history` as its own, and appends to it. */
  constructor(scope: Scope, policy: TurnPolicy, history: Message[], outer?: Conversation["outer"]) {
    const tracker = new UsageTracker(scope.tracker);
    this.run = scope.run;
    this.depth = scope.depth;
    this.steps = scope.steps.beginChat();
    this.tracker = tracker;
    this.filters = scope.filters;
    this.policy = policy;
    this.messages = history;
    this.start = history.length;
    this.outer = outer;
    this.handles = outer?.memory.handles ?? new Handles();
    this.foundTools = outer?.chat.foundTools ?? new FoundTools();
    this.id = outer?.chat.id ?? `${scope.run.runId}:${scope.steps.id}`;
    if (outer) this.agentStates.set(outer.speaker, outer.memory.agentState);
    else for (const message of history) this.#takeResultsOf(message);
    this.state = {
      messages: history,
      context: scope.run.options.context,
      get state() {
        return scope.run.state.value;
      },
      get usage() {
        return tracker.usage;
      },
    };
  }

  /** How many messages this chat has sent. */
  get length(): number {
    return this.messages.length - this.start;
  }

  get last(): Message {
    return this.messages.at(-1) as Message;
  }

  stateOf(agent: AgentDefinition): AgentState {
    const state = this.agentStates.get(agent) ?? newAgentState(agent);
    this.agentStates.set(agent, state);
    return state;
  }

  /** The scope for a chat inside this one. */
  inner(steps: Steps, filters: readonly Filter[]): Scope {
    return { run: this.run, depth: this.depth + 1, steps, tracker: this.tracker, filters };
  }

  append(speaker: AgentDefinition, message: Message, origin: Origin & { id: string }): void {
    this.messages.push(message);
    this.lastSpeaker = speaker;
    this.run.origins.set(message, origin);
    this.#takeResultsOf(message);
    this.tracker.addArtifactsOf(message, origin.id);
  }

  #takeResultsOf(message: Message): void {
    this.handles.add(message);
    this.foundTools.addFrom(message);
  }
}
