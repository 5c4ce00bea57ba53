// The calls in a turn's steps, in a form that is the same for an original and its rerun.
import {
  type ChatResult,
  canonicalJson,
  type Finished,
  hashOf,
  isRecord,
  type Message,
  NO_RECORD,
  positionAfter,
  scopesOf,
  type ToolCall,
  type ToolMessage,
} from "#core";
import type { EvalCall } from "./report.ts";

export type Unrecorded = NonNullable<ChatResult["unrecordedCalls"]>;

/** What answers a call in a rerun too, in place of a record: another agent, or a search for tools. */
type Live = "agent" | "search";

/** `key` is equal for equal calls. */
export type Call = { call: EvalCall; key: string; live?: Live };

type Suggested = { chat: string; id: string; call: EvalCall; isEdited?: boolean; live?: Live };

const RUN_CODE = "run_code";
const SEARCH_TOOLS = "search_tools";

const parentOf = (id: string): string => id.slice(0, Math.max(0, id.lastIndexOf(".")));

/** Leaves out what a tool or a script did on its way to its result, since a rerun takes only the result. */
export function withoutToolWork(steps: readonly Finished[]): Finished[] {
  const runs = new Set(steps.flatMap(({ id, kind }) => (kind === "tool" || kind === "code" ? id : [])));
  return steps.filter(({ id }) => !scopesOf(id).some((scope) => runs.has(scope)));
}

export function callsIn(steps: readonly Finished[], unrecorded: Unrecorded = []): Call[] {
  const tools = toolCallsIn(steps, unrecorded);
  // A remote agent's reply is recorded as a model's, and is reported under that step's id.
  const remote = unrecorded
    .filter(({ toolCall }) => steps.some(({ id, kind }) => kind === "model" && id === toolCall.id))
    .map(({ agent, toolCall: { name, args } }): Call => {
      return { call: { agent, name, args, status: "unrecorded" }, key: canonicalJson([name]) };
    });
  return [...tools, ...codeRunsIn(steps, unrecorded), ...remote];
}

function toolCallsIn(steps: readonly Finished[], unrecorded: Unrecorded): Call[] {
  const all: Suggested[] = [];
  const scopesWithChats = new Set(steps.map(({ chat }) => parentOf(chat)));
  const edits = new Set(
    steps.flatMap(({ id, kind, outcome }) => (kind === "answer" && isRecord(outcome) && outcome.args ? id : [])),
  );
  // An id is unique only within its message.
  const waiting = (chat: string, id: string) => {
    const fits = (each: Suggested) => each.id === id && each.call.result === undefined;
    return all.findLast((each) => each.chat === chat && fits(each)) ?? all.findLast(fits);
  };

  for (const { id, chat, kind, input, outcome } of steps) {
    if (kind === "message" && outcome) {
      const { from: agent, toolCalls = [], toolResults = [] } = outcome as Message;
      for (const { toolCallId, content } of toolResults) {
        const answered = waiting(chat, toolCallId);
        if (answered) answered.call.result = content;
      }
      for (const { id, name, args } of toolCalls)
        all.push({ chat, id, call: { agent, name, args, status: "refused" } });
    } else if (kind === "question" && input?.toolCall && edits.has(positionAfter(id))) {
      // A call is known by what a person was asked, and not by their edit.
      const { id, name, args } = input.toolCall as ToolCall;
      const asked = waiting(chat, id);
      if (asked) Object.assign(asked, { isEdited: true, call: { ...asked.call, name, args } });
    } else if (kind === "tool" && outcome) {
      const result = outcome as ToolMessage;
      const ran = waiting(chat, result.toolCallId);
      if (!ran) continue;
      const { call } = ran;
      // A hook may have changed what the model wrote.
      if (input?.name && !ran.isEdited) Object.assign(call, { name: input.name, args: input.arguments });
      const isListed = unrecorded.some(({ toolCall }) => toolCall.id === ran.id && keyOf(toolCall) === keyOf(call));
      const isAgent = scopesWithChats.has(parentOf(id));
      // An agent is live, and its answer may quote the error that one of its own calls got.
      const hasNoRecord = isListed || (!isAgent && result.content.includes(NO_RECORD));
      call.status = hasNoRecord ? "unrecorded" : result.isError ? "error" : "ok";
      if (call.name === SEARCH_TOOLS && call.status !== "unrecorded") ran.live = "search";
      else if (isAgent) ran.live = "agent";
    }
  }
  return all.map(({ call, live }) => ({ call, key: keyOf(call), live }));
}

const keyOf = ({ name, args }: Pick<ToolCall, "name" | "args">): string => canonicalJson([name, args]);

/** A code step holds only a hash, so the message that held the code stands for its arguments. */
function codeRunsIn(steps: readonly Finished[], unrecorded: Unrecorded): Call[] {
  const runs: Call[] = [];
  let source: Message | undefined;
  for (const { kind, agent, input, outcome } of steps) {
    if (kind === "message" && /```|~~~/.test((outcome as Message | undefined)?.content ?? ""))
      source = outcome as Message;
    if (kind !== "code") continue;
    const { exitCode, output, problem } = (outcome ?? {}) as { exitCode?: number; output?: string; problem?: string };
    const isListed = unrecorded.some(
      ({ toolCall: { name, args } }) => name === RUN_CODE && hashOf(args.blocks) === input?.code,
    );
    const status = isListed || problem === NO_RECORD ? "unrecorded" : exitCode === 0 ? "ok" : "error";
    const args = { code: source?.content ?? "" };
    runs.push({
      call: { agent: source?.from ?? agent, name: RUN_CODE, args, result: output ?? problem, status },
      key: canonicalJson([RUN_CODE, input?.code]),
    });
  }
  return runs;
}

/** Takes out the calls that `fits` pairs up, each at most once, and gives the rest of each side. */
export function unpaired(
  [before, after]: readonly [readonly Call[], readonly Call[]],
  fits: (before: Call, after: Call) => boolean,
): [Call[], Call[]] {
  const dropped = [...before];
  const added = after.filter((call) => {
    const at = dropped.findIndex((earlier) => fits(earlier, call));
    if (at >= 0) dropped.splice(at, 1);
    return at < 0;
  });
  return [dropped, added];
}
