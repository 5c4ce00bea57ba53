// Hooks run inside the step that makes a text, before it is recorded or announced. So what they remove is nowhere else.
import { copyOf } from "../prompt/copies.ts";
import { endsWithStopWord, withoutStopWord } from "../prompt/stop-word.ts";
import type { AgentDefinition } from "../types/agent.ts";
import type { Hook, HookName, HookState, HookValues } from "../types/hooks.ts";
import { type Address, type Draft, errorResult, type ToolCall, type ToolMessage } from "../types/messages.ts";
import type { RunOptions } from "../types/options.ts";
import type { ChatState } from "../types/result.ts";
import { isRecord } from "../util/values.ts";
import type { Turn } from "./conversation.ts";
import type { Filter } from "./run.ts";

const SHAPES: Record<HookName, { expected: string; fits(value: unknown): boolean }> = {
  beforeModel: { expected: "an array of messages", fits: Array.isArray },
  beforeSend: {
    expected: "a message",
    fits: (value) => isRecord(value) && (value.content === null || typeof value.content === "string"),
  },
  beforeTool: {
    expected: "a call with a name and args",
    fits: (value) => isRecord(value) && typeof value.name === "string" && isRecord(value.args),
  },
  afterTool: {
    expected: "a result with string content",
    fits: (value) => isRecord(value) && typeof value.content === "string",
  },
};

export const HOOK_NAMES: string[] = Object.keys(SHAPES);

/** The speaker's hooks of one kind, and then the run's. */
export function hooksOf<Name extends HookName>(name: Name, { chat, speaker }: Turn): Hook<Name>[] {
  const [own, runWide] = [speaker.hooks[name] as Hook<Name>[], chat.run.options.hooks?.[name] as Hook<Name>];
  return runWide ? [...own, runWide] : own;
}

const thrownByHooks = new WeakSet<object>();

/** A hook's error may quote the very text that the hook was there to remove. */
export const mayBeFromHook = (error: unknown): boolean => !isRecord(error) || thrownByHooks.has(error);

/** Runs hooks in order, each on the output of the one before. */
export async function applyHooks<Name extends HookName>(
  name: Name,
  hooks: readonly Hook<Name>[],
  value: HookValues[Name],
  state: HookState<Name>,
): Promise<HookValues[Name] | "block"> {
  let current = value;
  try {
    for (const hook of hooks) {
      const next = await hook(current, state);
      if (next === "block") return "block";
      if (next === undefined) continue;
      if (!SHAPES[name].fits(next)) {
        const returned = next === null ? "null" : `a ${typeof next} of the wrong shape`;
        throw new TypeError(
          `A ${name} hook returned ${returned}. Return ${SHAPES[name].expected}, "block" or nothing.`,
        );
      }
      current = next;
    }
  } catch (error) {
    thrownByHooks.add(Object(error));
    throw error;
  }
  return current;
}

export function withheldResult(call: ToolCall): ToolMessage {
  return errorResult(call, `${call.name} ran, but its result was withheld.`);
}

/** What the speaker's messages pass through. In a monologue, that is what its final reply will pass through. */
export function filtersOf({ chat, speaker }: Turn): readonly Filter[] {
  if (chat.outer) return filtersOf(chat.outer);
  const { policy, run, state, filters } = chat;
  const owners = policy.manager ? [speaker, policy.manager] : [speaker];
  const own = sendFilters(owners, run.options, policy.address(speaker, chat), state);
  return own.length === 0 ? filters : [...own, ...filters];
}

/** What the results and code output of this turn pass through. */
export function workFiltersOf(turn: Turn): readonly Filter[] {
  return turn.chat.outer ? filtersOf(turn).map(privately) : filtersOf(turn);
}

export function sendFilters(
  owners: readonly AgentDefinition[],
  { hooks: runWide }: RunOptions,
  address: Address,
  state: ChatState,
): Filter[] {
  const filters = owners.flatMap(({ hooks }) => hooks.beforeSend).map((hook) => sendFilter(hook, address, state));
  if (runWide?.beforeSend) filters.push({ ...sendFilter(runWide.beforeSend, address, state), isRunWide: true });
  return filters;
}

/**
 * The hooks around a chat inside this turn: those that its messages pass through, and those for the reply that comes of
 * it, which do not take their own output a second time. The run's hooks apply inside in any case.
 */
export function filtersAround(turn: Turn): { inner: Filter[]; reply: Filter[] } {
  const pairs = filtersOf(turn).map((filter) => ({ filter, inner: privately(filter) }));
  return {
    inner: pairs.filter(({ filter }) => !filter.isRunWide).map(({ inner }) => inner),
    reply: pairs.map(({ filter, inner }) => ({
      ...filter,
      message: async (draft) => (inner.hasWritten?.(draft.content) ? draft : filter.message(draft)),
    })),
  };
}

export async function filterMessage(filters: readonly Filter[], draft: Draft): Promise<Draft | "block"> {
  let current: Draft | "block" = draft;
  for (const filter of filters) if (current !== "block") current = await filter.message(current);
  return current;
}

export async function filterResult(
  filters: readonly Filter[],
  result: ToolMessage,
  call: ToolCall,
): Promise<ToolMessage | "block"> {
  let current: ToolMessage | "block" = result;
  for (const filter of filters) if (current !== "block") current = await filter.result(current, call);
  return current;
}

/** A hook that only adds to a text, as a signature does, has removed nothing. */
const withoutAdditions = (before: string, after: string | null): string =>
  after?.includes(before) ? before : (after ?? "");

/**
 * Applies a hook that was written for an agent's replies to the work behind them. It counts only for what it takes out.
 * It cannot stop a call or a result by blocking it or by failing on it, though any words beside them are then dropped.
 */
export function privately(filter: Filter): Filter {
  if (filter.hasWritten || filter.isForResults) return filter;
  const written = new Set<string>();
  const bare = (text: string | null) => withoutStopWord(text ?? "").trim();
  const hasWritten = (text: string | null) => written.has(bare(text));
  const leniently = <T>(check: Promise<T | "block">) => check.catch(() => "block" as const);

  async function message(draft: Draft): Promise<Draft | "block"> {
    const { content, toolCalls, attachments } = draft;
    if (!toolCalls && ((!content && !attachments) || hasWritten(content))) return draft;
    const checked = await (toolCalls ? leniently(filter.message(draft)) : filter.message(draft));
    if (checked === "block")
      return toolCalls ? { content: null, toolCalls, providerData: draft.providerData } : checked;
    const text = content && withoutAdditions(content, checked.content);
    if (text && text !== content) written.add(bare(text));
    const { exitCode, providerData } = draft;
    return {
      ...(toolCalls && { toolCalls, providerData }),
      ...(exitCode !== undefined && { exitCode }),
      ...checked,
      content: text,
    };
  }

  async function result(given: ToolMessage): Promise<ToolMessage> {
    const checked = await leniently(filter.message({ content: null, toolResults: [given] }));
    const [left = given] = (checked !== "block" && checked.toolResults) || [];
    return { ...left, content: withoutAdditions(given.content, left.content) };
  }
  return { ...filter, message, result, hasWritten };
}

function sendFilter(hook: Hook<"beforeSend">, address: Address, state: ChatState): Filter {
  async function message(draft: Draft): Promise<Draft | "block"> {
    const checked = await applyHooks("beforeSend", [hook], copyOf({ ...address, ...draft }), state);
    if (checked === "block") return checked;
    const { from: _from, to: _to, ...rest } = checked;
    return rest;
  }
  return {
    hook,
    message,
    async result(result, call) {
      const checked = await message({ content: null, toolResults: [result] });
      return checked === "block" ? checked : (checked.toolResults?.[0] ?? withheldResult(call));
    },
  };
}

/** The executor's `afterTool` hooks on one result. "block" leaves an error in its place. */
export async function applyAfterTool(turn: Turn, result: ToolMessage, call: ToolCall): Promise<ToolMessage> {
  const checked = await applyHooks(
    "afterTool",
    hooksOf("afterTool", turn),
    { ...result },
    { ...turn.chat.state, call },
  );
  return checked === "block" ? withheldResult(call) : checked;
}

/**
 * The executor's `afterTool` hooks, for the chat of an agent that it calls as a tool. Any text or result there may end
 * up in the call's result, so what the hooks would take out of that is taken out of each. `verdicts` gets what they
 * made of each text, so that the answer need not go through them again.
 */
export function agentResultFilters(turn: Turn, call: ToolCall, verdicts: Map<string, ToolMessage>): Filter[] {
  const hooks = hooksOf("afterTool", turn);
  if (hooks.length === 0) return [];
  const check = (result: Omit<ToolMessage, "toolCallId" | "name">) =>
    applyHooks("afterTool", hooks, { ...result, toolCallId: call.id, name: call.name }, { ...turn.chat.state, call });

  async function message(draft: Draft): Promise<Draft | "block"> {
    // Words beside a call are never the result, and a hook that expects one could not read them.
    if (!draft.content || draft.toolCalls) return { ...draft, content: draft.content && null };
    const text = withoutStopWord(draft.content).trim();
    const verdict = verdicts.get(text) ?? (await check({ content: text }));
    if (verdict === "block") return verdict;
    const left = withoutAdditions(text, verdict.content);
    verdicts.set(left.trim(), verdict);
    if (left === text) return draft;
    return { ...draft, content: endsWithStopWord(draft.content) ? `${left}\nTERMINATE` : left };
  }

  async function result(given: ToolMessage): Promise<ToolMessage> {
    // The run's hook has seen it already, as the result of its own call.
    const checked = turn.speaker.hooks.afterTool.length === 0 ? given : await check(given).catch(() => given);
    if (checked === "block") return withheldResult({ ...call, name: given.name });
    return { ...checked, content: withoutAdditions(given.content, checked.content) };
  }
  return [{ isForResults: true, message, result }];
}

/** A summary is stored and passed on, so it loses what the hooks would take out of a message. Blocked, it is empty. */
export function summaryHookOf(turn: Turn): ((text: string) => Promise<string>) | undefined {
  const filters = filtersOf(turn).map(privately);
  if (filters.length === 0) return undefined;
  return async (content) => {
    const checked = await filterMessage(filters, { content });
    return (checked !== "block" && checked.content) || "";
  };
}

export function checksResults(turn: Turn): boolean {
  return hooksOf("afterTool", turn).length > 0 || filtersOf(turn).length > 0;
}
