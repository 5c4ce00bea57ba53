// What a thread's turn takes over from the turns before it. They are data, and nothing in them is run again.
import { comparePositions, type SavedWindow, type TurnEntry } from "../journal/format.ts";
import { publicMessages, type StoredTurn } from "../journal/turns.ts";
import type { PlacedMessage } from "../journal/unsent-results.ts";
import { Window } from "../prompt/window.ts";
import type { Conversation, PrivateMemory } from "../runtime/conversation.ts";
import { latestState } from "../runtime/state.ts";
import { updateUnresolved } from "../runtime/unknown-outcomes.ts";
import { UsageTracker } from "../runtime/usage.ts";
import { FoundTools } from "../tools/found-tools.ts";
import type { AgentDefinition } from "../types/agent.ts";
import type { Message, ToolCall, ToolMessage } from "../types/messages.ts";
import type { UnknownOutcome, Usage } from "../types/result.ts";
import { holderAfter } from "./group.ts";
import { memoryOf } from "./monologue.ts";

type Before = TurnEntry["before"];

/** A turn's entry, and the earlier turns from its `from` on. */
export type ThreadContext = { entry: TurnEntry; earlier: readonly StoredTurn[] };

/** How the thread stands after `turn`, so that the next one need not read any before it. */
export function carriedOver(turn: StoredTurn, { group }: AgentDefinition): Before {
  const { before } = turn.entry;
  const { history, recording, steps } = turn;
  // A summary that was made for a message with no reply would show that message again.
  const windows = turn.isSettled ? (recording.end?.windows ?? before.windows) : before.windows;
  const found = new FoundTools().add(before.foundTools ?? []);
  for (const { message } of history) found.addFrom(message);
  return {
    ...(found.names.length > 0 && { foundTools: found.names }),
    state: latestState(before.state, steps),
    handles: history.reduce((count, { message }) => count + artifactCount(message), before.handles),
    speaker: (group && holderAfter(publicMessages(history), group)) ?? before.speaker,
    windows,
    unresolved: unresolvedAfter(turn),
  };
}

const artifactCount = ({ toolResults = [] }: Message): number =>
  toolResults.filter(({ artifact }) => artifact !== undefined).length;

/** The calls of the thread so far of which nobody knows whether they took effect. */
function unresolvedAfter({ entry, recording, steps }: StoredTurn): Before["unresolved"] {
  const unresolved = new Map(Object.entries(entry.before.unresolved));
  // A fork has no `started` entries, so there a step holds its own attempt.
  for (const { id, attempt } of [
    ...recording.started.values(),
    ...steps.filter(({ id }) => !recording.started.has(id)),
  ]) {
    const result = recording.steps.get(id)?.outcome as ToolMessage | undefined;
    if (attempt) updateUnresolved(unresolved, attempt, result ?? { outcomeUnknown: "interrupted" });
  }
  return Object.fromEntries(unresolved);
}

export function usageOf(turns: readonly StoredTurn[]): Usage {
  return new UsageTracker().addRequestsIn(turns.flatMap(({ steps }) => steps)).usage;
}

/** The calls that a turn's crash or abort cut off, of which no run has told the program yet. */
export function cutOffIn({ recording }: StoredTurn): (UnknownOutcome & { id: string })[] {
  return [...recording.started.values()].flatMap(({ id, agent, input, attempt }) => {
    if (!attempt || recording.steps.has(id)) return [];
    const args = (input?.arguments ?? {}) as ToolCall["args"];
    const toolCall: ToolCall = { type: "tool_call", id, name: String(input?.name ?? "run_code"), args };
    return { id, agent, toolCall, idempotencyKey: attempt.idempotencyKey };
  });
}

/** The fewest of the latest `turns` that cover every model's window. Nothing if earlier ones must be read for that. */
export function turnsInWindows(
  turns: readonly StoredTurn[],
  { windows }: Before,
  recipient: AgentDefinition,
): readonly StoredTurn[] | undefined {
  const { group } = recipient;
  const selects = !group || !["handoff", "roundRobin", "random"].includes(group.speakerSelection as string);
  const readers = [...(selects ? [recipient] : []), ...(group?.members ?? [])].filter(({ model }) => model);
  const covers = (latest: readonly StoredTurn[], { name, contextWindow }: AgentDefinition) => {
    const window = new Window(contextWindow);
    const saved = windows[`${name}_tools`] ?? windows[name];
    if (!window.isLimited) return false;
    if (saved && Number.parseInt(saved.start, 10) >= (latest[0] as StoredTurn).number) return true;
    // A summary must take in every message, however long its agent has been silent.
    if (contextWindow?.summarize) return false;
    return window.plan(publicMessages(latest.flatMap(({ history }) => history)), () => "").length > 0;
  };
  for (let count = 1; readers.length > 0 && count < 2 * turns.length; count *= 2) {
    const latest = turns.slice(-count);
    if (readers.every((reader) => covers(latest, reader))) return latest;
  }
  return turns[0] && turns[0].number > 1 ? undefined : turns;
}

/** Gives a new chat the earlier turns' messages, each agent its own monologues, and each window its place. */
export function restoreThread(chat: Conversation, context: ThreadContext): void {
  const { run, policy } = chat;
  const { before } = context.entry;
  const agents = [...policy.members, ...(policy.manager ? [policy.manager] : [])];
  const history = historyOf(context, agents);
  const needsMemory = ({ name, model, contextWindow, privateTools }: AgentDefinition) => {
    const hasMonologues = !contextWindow?.forgetMonologues && history.some(({ owner }) => owner === name);
    return model && (hasMonologues || before.windows[`${name}_tools`] || (privateTools && before.windows[name]));
  };
  const memories = new Map(agents.filter(needsMemory).map((speaker) => [speaker.name, memoryOf({ chat, speaker })]));

  chat.id = run.runId;
  chat.foundTools.add(before.foundTools ?? []);
  chat.handles.skip(context.earlier[0]?.entry.before.handles ?? before.handles);
  for (const placed of history) restoreMessage(chat, memories, placed);
  chat.start = chat.messages.length;
  for (const memory of memories.values()) memory.read = chat.start;
  restoreWindows(chat, agents, before.windows);
  for (const [call, attempt] of Object.entries(before.unresolved)) run.unresolvedCalls.set(call, attempt);
}

/** The earlier messages. Those of the thread's agent get the name that it has now, unless it has become a member. */
export function historyOf({ entry, earlier }: ThreadContext, agents: AgentDefinition[] = []): PlacedMessage[] {
  return earlier.flatMap(({ entry: { recipient: oldName }, history }) => {
    if (agents.some(({ name }) => name === oldName)) return history;
    const newNames = new Map([
      [oldName, entry.recipient],
      [`${oldName}_tools`, `${entry.recipient}_tools`],
    ]);
    const renamed = (name: string) => newNames.get(name) ?? name;
    return history.map(({ message, owner, ...place }) => ({
      ...place,
      message: { ...message, from: renamed(message.from), to: renamed(message.to) },
      owner: owner && renamed(owner),
    }));
  });
}

function restoreMessage(
  chat: Conversation,
  memories: Map<string, PrivateMemory>,
  { id, message, owner }: PlacedMessage,
): void {
  chat.run.origins.set(message, { id, source: message.exitCode === undefined ? "earlierTurn" : "code" });
  if (owner === undefined) {
    for (const { messages } of [chat, ...memories.values()]) messages.push(message);
    chat.handles.add(message);
    return;
  }
  const memory = memories.get(owner);
  if (memory && !memory.forgets) {
    memory.messages.push(message);
    memory.handles.add(message);
  } else {
    // Later artifacts keep their numbers.
    chat.handles.skip(artifactCount(message));
  }
}

function restoreWindows(chat: Conversation, agents: AgentDefinition[], windows: Before["windows"]): void {
  for (const { agent, key, window, messages } of windowsOf(chat, agents)) {
    // An agent that has gained tools since goes on from its public window.
    const saved = windows[key] ?? windows[agent.name];
    if (!saved || !window.isLimited) continue;
    const start = messages.findIndex((message) => comparePositions(idOf(chat, message), saved.start) >= 0);
    window.summary = saved.summary;
    window.move(messages, start < 0 ? messages.length : start);
  }
}

/** Where each window that has moved now starts, for the next turn. */
export function savedWindows(chat: Conversation): Record<string, SavedWindow> {
  const moved = windowsOf(chat, [...chat.agentStates.keys()]).filter(({ window }) => window.hasMoved);
  return Object.fromEntries(
    moved.flatMap(({ key, window, messages }) => {
      const first = messages[window.start] ?? messages.at(-1);
      return first ? [[key, { start: idOf(chat, first), summary: window.summary }]] : [];
    }),
  );
}

const idOf = ({ run }: Conversation, message: Message): string => run.origins.get(message)?.id ?? "0";

/** An agent's window on the public messages, and on its memory if it has one. `key` is the name that it is saved by. */
function windowsOf(
  chat: Conversation,
  agents: AgentDefinition[],
): { agent: AgentDefinition; key: string; window: Window; messages: Message[] }[] {
  return agents.flatMap((agent) => {
    const { window, memory } = chat.stateOf(agent);
    const inPublic = { agent, key: agent.name, window, messages: chat.messages };
    if (!memory) return inPublic;
    const { agentState, messages } = memory;
    return [inPublic, { agent, key: `${agent.name}_tools`, window: agentState.window, messages }];
  });
}
