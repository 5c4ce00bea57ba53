import type { Callback, MaybePromise } from "../util/values.ts";
import type { Message, ToolCall, ToolMessage } from "./messages.ts";
import type { ChatState } from "./result.ts";

/** What each hook is given, and may replace. */
export type HookValues = { beforeModel: Message[]; beforeSend: Message; beforeTool: ToolCall; afterTool: ToolMessage };

export type HookName = keyof HookValues;

export type HookState<Name extends HookName, Context = unknown> = ChatState<Context> &
  (Name extends "afterTool" ? { readonly call: ToolCall } : unknown);

/** Checks a value as it passes through a chat. It returns a replacement, nothing to keep the value, or "block". */
export type Hook<Name extends HookName, Context = unknown> = Callback<
  [value: HookValues[Name], chat: HookState<Name, Context>],
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only looks has no return statement
  MaybePromise<HookValues[Name] | "block" | undefined | void>
>;

export type AgentHooks = { [Name in HookName]: Hook<Name>[] };

/** Hooks for every agent of a run, at any depth. They run after the agent's own. */
export type RunHooks<Context = unknown> = { [Name in HookName]?: Hook<Name, Context> };
