// What a rerun does in place of running a tool, running code or asking a remote agent: it takes the original's result.
import type { Finished } from "../journal/format.ts";
import type { Step } from "../journal/journal.ts";
import type { Original, RecordedCall } from "../journal/original.ts";
import { type CheckedArgs, checkCall, withDefaults } from "../tools/arguments.ts";
import type { ToolCall } from "../types/messages.ts";
import type { Model, ModelReply } from "../types/model.ts";
import type { Tool } from "../types/tool.ts";
import { canonicalJson } from "../util/values.ts";
import type { Billed } from "./budget.ts";
import type { Turn } from "./conversation.ts";
import type { Run } from "./run.ts";

export const NO_RECORD = "this is a rerun of a stored chat, which has no such call";

/** The original's call of the same tool and arguments. A default that is spelt out makes no difference. */
export async function recordedCall(
  { chat, speaker }: Turn,
  original: Original,
  { tool, call, checked }: { tool: Tool; call: ToolCall; checked: CheckedArgs },
): Promise<RecordedCall | undefined> {
  const formsOf = ({ input, value }: CheckedArgs) => [canonicalJson(input), canonicalJson(withDefaults(input, value))];
  const wanted = formsOf(checked);
  const matches: RecordedCall[] = [];
  for (const recorded of original.callsTo(call.name)) {
    const valid = await checkCall(tool, { ...call, args: recorded.args }, chat.handles.artifacts).catch(() => {});
    if (valid && formsOf(valid).some((form, at) => form === wanted[at])) matches.push(recorded);
  }
  return original.take(matches, speaker.name, chat.steps.id);
}

/** Takes a step whose outcome, and change to the state, come from the original. A call with no record is reported. */
export function stepFromOriginal<T>(
  { chat, speaker, steps }: Turn,
  step: Step<T>,
  { toolCall, recorded }: { toolCall: ToolCall; recorded: Finished | undefined },
  outcomeOf: (recorded: T | undefined) => T,
): Promise<T> {
  const { original, state } = chat.run;
  const commit = () => {
    const change = recorded && original?.stateAfter(recorded);
    return change && state.commit([() => change.value]);
  };
  return steps.step({ ...step, state: { commit, restore: (change) => state.restore(change) } }, (id) => {
    if (!recorded) chat.tracker.add("unrecordedCalls", id, { agent: speaker.name, toolCall });
    return outcomeOf(recorded?.outcome as T | undefined);
  });
}

/** A model as a cost budget sees it. One whose replies a rerun takes from the original needs no price. */
export function asBilled({ original }: Run, model: Model): Billed {
  return original && model.hasEffects ? { id: model.id, priced: true } : model;
}

/** The next reply of a model that may act on the world. It costs nothing now. */
export function recordedReply({ chat, speaker }: Turn, original: Original, id: string): ModelReply {
  const usage = { inputTokens: 0, outputTokens: 0, cost: 0 };
  const { content, attachments } = (original.next("model", speaker.name)?.outcome ?? {}) as Partial<ModelReply>;
  if (content !== undefined) return { content, attachments, usage };
  const toolCall: ToolCall = { type: "tool_call", id, name: speaker.name, args: {} };
  chat.tracker.add("unrecordedCalls", id, { agent: speaker.name, toolCall });
  return { content: `Error: ${speaker.name} was not asked, because ${NO_RECORD}.`, usage };
}
