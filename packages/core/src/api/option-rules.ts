// Checks for callers whom the compiler does not check.
import { HOOK_NAMES } from "../runtime/hooks.ts";
import { frozenJson } from "../runtime/state.ts";
import type { AgentOptions, ChatConfig } from "../types/agent.ts";
import { isInput } from "../types/messages.ts";
import type { ChatOptions, ContextWindow, RunOptions } from "../types/options.ts";
import type { ToolRun } from "../types/tool.ts";
import {
  anything,
  between,
  callback,
  checkOptions,
  either,
  flag,
  list,
  logger,
  name,
  object,
  oneOf,
  type Rule,
  rule,
  text,
  wholeNumber,
} from "../util/options.ts";
import { isRecord } from "../util/values.ts";

/** Makes `context` a required option if the agents need one. */
export type WithContext<Context> = undefined extends Context
  ? unknown
  : { context: Context | (Context & Record<string, unknown>) } | { parent: ToolRun<Context> };

export const model: Rule = (value) => {
  if (value instanceof Promise) return "a model (await it first)";
  if (has(value, "doGenerate")) return 'an AI SDK model wrapped in fromAiSdk() (import it from "conversable/ai-sdk")';
  return isRecord(value) && typeof value.generate === "function"
    ? undefined
    : "a model, such as modelFromEnv() or openaiChat({ model })";
};

const AGENT_RULES: Record<keyof AgentOptions, Rule> = {
  name,
  description: text,
  model,
  systemMessage: either(text, callback),
  humanInputMode: oneOf("NEVER", "TERMINATE", "ALWAYS"),
  humanInput: callback,
  isTerminationMsg: rule('a function, such as mentions("TERMINATE")', (value) => typeof value === "function"),
  maxConsecutiveAutoReply: wholeNumber(0),
  defaultAutoReply: text,
  codeExecutor: rule(
    "a code executor, such as quickJsExecutor()",
    (value) => isRecord(value) && typeof value.execute === "function",
  ),
  tools: list,
  contextWindow: object,
  memory: rule("what memory(index, { scope }) gives", (value) => has(value, "recall", "check")),
};

const WINDOW_RULES: Record<keyof ContextWindow, Rule> = {
  maxMessages: wholeNumber(1),
  maxTokens: wholeNumber(1),
  countTokens: callback,
  summarize: either(
    flag,
    rule("{ prompt }", (value) => isRecord(value) && typeof value.prompt === "string"),
  ),
  maxToolResultLength: wholeNumber(1),
  forgetMonologues: flag,
};

export function checkAgentOptions(options: AgentOptions): void {
  checkOptions(typeof options?.name === "string" ? `The agent "${options.name}"` : "An agent", options, AGENT_RULES, [
    "name",
  ]);
  const window = options.contextWindow ?? {};
  checkOptions("contextWindow", window, WINDOW_RULES);
  if (window.summarize && (window.maxMessages ?? window.maxTokens) === undefined) {
    throw new TypeError('contextWindow: "summarize" needs "maxMessages" or "maxTokens", to know when.');
  }
}

const listOf = (value: unknown, test: (item: unknown) => boolean): boolean => Array.isArray(value) && value.every(test);
const has = (value: unknown, ...methods: string[]): boolean =>
  isRecord(value) && methods.every((name) => typeof value[name] === "function");

function isMessage(value: unknown): boolean {
  if (!isRecord(value) || typeof value.from !== "string" || typeof (value.content ?? "") !== "string") return false;
  const isCall = (call: unknown) => isRecord(call) && typeof call.name === "string";
  const isResult = (result: unknown) => isRecord(result) && typeof result.content === "string";
  return listOf(value.toolCalls ?? [], isCall) && listOf(value.toolResults ?? [], isResult);
}

export const input: Rule = rule(
  "a string, or { content, attachments: [{ mediaType, data (base64) or url }] }",
  isInput,
);

export const messages: Rule = rule("an earlier result's messages, each { from, to, content }", (value) =>
  listOf(value, isMessage),
);

export const CHAT_RULES: Record<keyof ChatOptions, Rule> = {
  message: input,
  maxTurns: wholeNumber(0),
  history: messages,
  summary: either(
    oneOf("lastMessage"),
    rule("{ prompt }", (value) => isRecord(value) && typeof value.prompt === "string"),
    callback,
  ),
  carryover: rule("an array of strings", (value) => listOf(value, (item) => typeof item === "string")),
};

const indexes = rule("an array of indexes", (value) => listOf(value, Number.isInteger));

export const SEQUENCED_RULES: Record<string, Rule> = {
  ...CHAT_RULES,
  sender: anything,
  recipient: anything,
  skipSummaries: indexes,
  after: indexes,
};

/** Checks each chat of a list, and that it waits only for earlier ones, so that no two can wait for each other. */
export function checkChats(
  chats: readonly Pick<ChatConfig, "after">[],
  list: string,
  rules: Record<string, Rule>,
  required: string[],
): void {
  for (const [at, chat] of chats.entries()) {
    checkOptions(`Chat ${at} of ${list}`, chat, rules, required);
    const bad = chat.after?.find((index) => index < 0 || index >= at);
    if (bad === undefined) continue;
    const fix =
      at === 0 ? "It is the first, so give it [] or none." : `Use indexes from 0 to ${at - 1}, or move it down.`;
    throw new TypeError(`Chat ${at} of ${list}: "after" has ${bad}, which is no earlier chat. ${fix}`);
  }
}

export const NESTED_RULES: Record<string, Rule> = { ...SEQUENCED_RULES, message: either(input, callback) };

export const RUN_RULES: Record<keyof RunOptions, Rule> = {
  silent: flag,
  signal: rule("an AbortSignal", (value) => has(value, "addEventListener")),
  logger,
  context: anything,
  budget: object,
  hooks: object,
  maxChatsAtOnce: between(1, 500),
  parent: rule("the second argument of a tool's execute", (value) => has(value, "setState")),
  state: anything,
  store: rule('a store, such as fileStore("chats")', (value) => has(value, "open", "read")),
  chatId: rule("a string that is not empty", (value) => typeof value === "string" && value !== ""),
  answers: object,
  replay: oneOf("all", "models", "tools"),
};

const SHARED_WITH_PARENT = ["store", "chatId", "state", "answers", "replay", "maxChatsAtOnce"] as const;

const amount = rule("a number, 0 or more", (value) => typeof value === "number" && value >= 0);

/** Checks the run's options together with a call's `own`. */
export function checkRunOptions(
  owner: string,
  options: RunOptions,
  own: Record<string, Rule> = {},
  required: string[] = [],
): void {
  checkOptions(owner, options, { ...own, ...RUN_RULES }, required);
  if (options.budget) checkOptions("budget", options.budget, { tokens: amount, cost: amount, requests: amount });
  if (options.state !== undefined) frozenJson(options.state);
  if (options.hooks)
    checkOptions("hooks", options.hooks, Object.fromEntries(HOOK_NAMES.map((hook) => [hook, callback])));
  const shared = options.parent && SHARED_WITH_PARENT.find((key) => options[key] !== undefined);
  if (shared)
    throw new TypeError(`${owner}: a run with a "parent" shares that chat's "${shared}". Leave out one of the two.`);
  if (options.replay && !(options.store && options.chatId)) {
    throw new TypeError(`${owner}: "replay" needs the "store" and the "chatId" of the recording.`);
  }
}
