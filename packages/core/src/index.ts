// What the other workspaces may use. `packages/entry` picks the names that users get.
import { platform } from "#platform";
import type { ConversableAgent } from "./api/conversable-agent.ts";
import type { SpeakerFunction as SpeakerFunctionOf } from "./types/agent.ts";
import type { Platform } from "./types/platform.ts";

export type { AgentTool, AgentToolOptions } from "./api/agent-tool.ts";
export { bindTools } from "./api/bind-tools.ts";
export { type Chat, wrapSteps } from "./api/chat.ts";
export { initiateChats, resumeChat } from "./api/chats.ts";
export { ConversableAgent, type NestedChat, registerFunction, type SequencedChat } from "./api/conversable-agent.ts";
export { definitionOf } from "./api/definitions.ts";
export { beginRerun, forkChat, listSteps } from "./api/fork.ts";
export { GroupChat, GroupChatManager, type GroupChatOptions } from "./api/group-chat.ts";
export { whenFree } from "./api/open-turn.ts";
export type { Opening } from "./api/opening.ts";
export { checkRunOptions, model as modelRule, RUN_RULES } from "./api/option-rules.ts";
export { AssistantAgent, allOf, anyOf, mentions, UserProxyAgent } from "./api/presets.ts";
export { storedFailure, storedResult } from "./api/stored-result.ts";
export { isTurn, type Thread, type TurnOptions } from "./api/thread.ts";
export {
  comparePositions,
  type Finished,
  hasBegun,
  positionAfter,
  type Shown,
  type StepKind,
  type Stop,
  scopesOf,
} from "./journal/format.ts";
export { deleteHeldResultsOf } from "./journal/held-results.ts";
export { memoryStore } from "./journal/memory-store.ts";
export { Follower, messageEventOf, readChat, type StoredChat, type StoredEvent, storeAnswer } from "./journal/read.ts";
export {
  deleteTurnOrder,
  readTurnOrder,
  submissionOf,
  submit,
  submitTurn,
  type TurnOrder,
} from "./journal/submission.ts";
export { readTurns, type StoredTurn } from "./journal/turns.ts";
export { historyOf } from "./patterns/thread.ts";
export { type HistoryOptions, historyShaper, type MessageRules } from "./prompt/history.ts";
export { withoutStopWord } from "./prompt/stop-word.ts";
export { render, View } from "./prompt/view.ts";
export { mayBeFromHook } from "./runtime/hooks.ts";
export { type Host, type HostStatus, setHostFinder } from "./runtime/host.ts";
export { warn } from "./runtime/observe.ts";
export { runDispatchedCalls } from "./runtime/remote-worker.ts";
export { NO_RECORD } from "./runtime/rerun.ts";
export { latestState } from "./runtime/state.ts";
export { UsageTracker } from "./runtime/usage.ts";
export { typeName } from "./schema/describe.ts";
export { exactNumber } from "./schema/json.ts";
export * from "./schema/schema.ts";
export { artifactRef } from "./tools/artifact-ref.ts";
export { defineTool, describeTool, LEGAL_NAME, legalName, toolboxOf } from "./tools/definition.ts";
export { withArtifact, withAttachments, withFoundTools } from "./tools/output.ts";
export { readArguments } from "./tools/read-call.ts";
export { runUnattended, standaloneRun } from "./tools/run.ts";
export { type ArgsOf, BaseTool, deferTool, setTarget, type ToolSpec, targetOf, tool } from "./tools/tool.ts";
export type { AgentOptions, Memory, OuterChat, StopCondition } from "./types/agent.ts";
export type { ChatEvent } from "./types/events.ts";
export type { Hook, RunHooks } from "./types/hooks.ts";
export type { Attachment, Input, Message, Source, ToolCall, ToolMessage } from "./types/messages.ts";
export * from "./types/model.ts";
export type { Budget, ChatOptions, ContextWindow, RunOptions } from "./types/options.ts";
export type { Answer, Question } from "./types/question.ts";
export {
  ChatError,
  type ChatResult,
  type ChatState,
  type StopReason,
  type UnknownOutcome,
  type Usage,
} from "./types/result.ts";
export type * from "./types/schema.ts";
export {
  busy,
  isRetryable,
  type JournalEntry,
  JournalError,
  type JournalWriter,
  lastOf,
  type Store,
  startOfLast,
} from "./types/store.ts";
export type {
  CodeBlock,
  CodeExecutor,
  CodeResult,
  CodeRun,
  ContextOf,
  Tool,
  ToolOutput,
  ToolRun,
} from "./types/tool.ts";
export { abortable, forEachLimited } from "./util/async.ts";
export { hashOf } from "./util/hash.ts";
export { jsonPieces } from "./util/json-pieces.ts";
export { loadOptional } from "./util/optional.ts";
export * as rules from "./util/options.ts";
export { checkOptions } from "./util/options.ts";
export { escapeRegExp, printable, truncate, withoutUrlSecrets } from "./util/text.ts";
export { canonicalJson, isRecord, type ListOf, messageOf, preview, sharedLength } from "./util/values.ts";

/** Picks a group's next speaker. It returns a member, the name of a built-in method, or nothing to end the chat. */
export type SpeakerFunction = SpeakerFunctionOf<ConversableAgent>;

/** Turns texts into vectors: lists of numbers that lie close together when the texts mean much the same. */
export interface Embedder {
  /** Names the model. An index stores it, and refuses an embedder with another. */
  readonly id: string;
  /** One vector for each text, in order. Some models embed a query and a document differently. */
  embed(
    texts: readonly string[],
    options?: { purpose?: "query" | "document"; signal?: AbortSignal },
  ): Promise<ArrayLike<number>[]>;
}

export const env: Platform["env"] = platform.env;
export const httpFetch: Platform["fetch"] = platform.fetch;
