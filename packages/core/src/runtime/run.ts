import type { Logger } from "pino";
import type { Original } from "../journal/original.ts";
import type { Steps } from "../journal/steps.ts";
import type { ChatConfig } from "../types/agent.ts";
import type { Emit, StepWrapper } from "../types/events.ts";
import type { Hook } from "../types/hooks.ts";
import type { Draft, Message, ToolCall, ToolMessage } from "../types/messages.ts";
import type { Model } from "../types/model.ts";
import type { RunOptions } from "../types/options.ts";
import type { ChatResult } from "../types/result.ts";
import { withoutUrlSecrets } from "../util/text.ts";
import type { BudgetKeeper } from "./budget.ts";
import type { ChatSlots } from "./chat-slots.ts";
import type { Host } from "./host.ts";
import type { RunState } from "./state.ts";
import type { UsageTracker } from "./usage.ts";

/** What every chat of one call shares, at every depth. */
export type Run = {
  chatId: string;
  /** Random, and kept by the journal, so that idempotency keys survive a resume and differ in a fork. */
  runId: string;
  options: RunOptions;
  signal: AbortSignal;
  logger: Logger | undefined;
  emit: Emit;
  wrapStep: StepWrapper;
  /** The depth of its outermost chats, which is 0 unless it has a `parent`. */
  depth: number;
  tracker: UsageTracker;
  budget: BudgetKeeper;
  slots: ChatSlots;
  state: RunState;
  host: Host | undefined;
  /** Set in a rerun, whose tools' results all come from this stored chat. */
  original?: Original;
  /** Set when the chat was begun in journal format 1, whose monologues were forgotten and whose scripts left no steps. */
  isFormat1: boolean;
  /** Remote tools' results that wait for this run's hooks, by step. */
  heldResults: ReadonlyMap<string, unknown>;
  /** Runs one chat. It is handed in, since the runtime knows no pattern. */
  runChat(scope: Scope, config: ChatConfig): Promise<ChatOutcome>;

  /** The models of the chats so far, whose keys no tool's error may show. */
  models: Set<Model>;
  /** Reasoning that no hook can check, and that therefore goes back to its model and nowhere else. */
  privateReasoning: Map<string, unknown>;
  origins: WeakMap<Message, Origin>;
  /** The calls with an unknown outcome that have not been repeated with success, by a hash of name and arguments. */
  unresolvedCalls: Map<string, { idempotencyKey: string; needsApproval: boolean }>;
  /** How many chats are in progress, at all depths. */
  openChats: number;
  /** The results of the outermost chats that have ended. */
  results: ChatResult[];
  /** Set when any of them was interrupted. */
  interrupt?: Interrupt;
  /** The failure of one of several parallel calls or chats. The others may finish their tools, but ask no model. */
  failure?: { error: unknown };
  /** The transcript of the outermost chat in progress, which an error carries. */
  transcriptSoFar?: () => Message[];
  /** Of several, that of the first to fail. */
  failedTranscript?: () => Message[];
};

/** Where in a run a chat takes place, and what it inherits from the turn that starts it. */
export type Scope = {
  run: Run;
  depth: number;
  steps: Steps;
  tracker: UsageTracker;
  /** The hooks of the agents that wait for this chat. All that is said in it passes through them. */
  filters: readonly Filter[];
  /** Code that its opening message may relay. */
  code?: AuthoredCode;
};

/** One agent's hooks, bound to the turn in which they apply. */
export type Filter = {
  /** Set for `afterTool` hooks. Any other is a `beforeSend` hook. */
  isForResults?: boolean;
  isRunWide?: boolean;
  hook?: Hook<"beforeSend">;
  /** Set when it is applied to private messages. It tells the texts that the hook itself has made. */
  hasWritten?(text: string | null): boolean;
  message(draft: Draft): Promise<Draft | "block">;
  result(result: ToolMessage, call: ToolCall): Promise<ToolMessage | "block">;
};

/** What a model or a reply function wrote. Only code in such a text is run, and only once, however often it is relayed. */
export type AuthoredCode = { text: string; hasRun: boolean };

/** How a message came about. */
export type Origin = {
  /** Its position. */
  id?: string;
  source:
    | "earlierTurn"
    | "opening"
    | "person"
    | "model"
    | "replyFunction"
    | "nestedChat"
    | "recall"
    | "tools"
    | "code"
    | "default";
  code?: AuthoredCode;
};

/** `answer` is what the chat gives to another. It has none if it ended on its question or on a raw result. */
export type ChatOutcome = {
  result: ChatResult;
  isInterrupted?: boolean;
  answer?: { text: string; code?: AuthoredCode };
};

/** The fields of a result that do not come from its messages. */
export function trackedResult(
  run: Run,
  tracker: UsageTracker,
): Omit<ChatResult, "messages" | "summary" | "stopReason"> {
  return {
    chatId: run.chatId,
    usage: tracker.usage,
    usageByAgent: tracker.usageByAgent,
    state: run.state.value,
    artifacts: tracker.list("artifacts"),
    pending: tracker.list("pending"),
    unknownOutcomes: tracker.list("unknownOutcomes"),
    ...(run.original && { unrecordedCalls: tracker.list("unrecordedCalls") }),
  };
}

/** An error may quote a command line or a URL, whoever wrote the code that threw it. */
export function withoutSecrets({ models }: Run, text: string): string {
  return withoutUrlSecrets([...models].reduce((rest, model) => model.redact?.(rest) ?? rest, text));
}

/** Unwinds every enclosing chat. No user code stands in its way, so no `catch` can swallow it. */
export class Interrupt {
  readonly stopReason: "paused" | "budget" | "humanExit";

  constructor(stopReason: Interrupt["stopReason"]) {
    this.stopReason = stopReason;
  }

  /** The one to report when branches stop for different reasons. A pause wins, since somebody has to act on it. */
  or(other: Interrupt | undefined): Interrupt {
    return this.stopReason === "paused" ? this : (other ?? this);
  }
}
