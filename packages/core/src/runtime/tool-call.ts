// The one path of a tool call: find, validate, beforeTool, approve, run, afterTool, record.
// A local tool, an agent as a tool, a remote tool and a call from a script differ only in "run".
import type { Finished } from "../journal/format.ts";
import type { Step } from "../journal/journal.ts";
import type { Original } from "../journal/original.ts";
import { jsonSchemaOf } from "../schema/schema.ts";
import { mended } from "../schema/validate.ts";
import { type CheckedArgs, checkCall, withDefaults } from "../tools/arguments.ts";
import { isEnabled } from "../tools/definition.ts";
import { needsApproval } from "../tools/run.ts";
import { targetOf } from "../tools/tool.ts";
import { errorResult, type ToolCall, type ToolMessage, withEditedArgs } from "../types/messages.ts";
import type { Approval } from "../types/question.ts";
import type { ScriptCallOptions, Tool } from "../types/tool.ts";
import { canonicalJson, messageOf } from "../util/values.ts";
import { askForApproval, denialOf } from "./ask.ts";
import type { CallOutcome, Turn } from "./conversation.ts";
import {
  applyAfterTool,
  applyHooks,
  checksResults,
  filterResult,
  hooksOf,
  withheldResult,
  workFiltersOf,
} from "./hooks.ts";
import { recordedCall } from "./rerun.ts";
import { withoutSecrets } from "./run.ts";
import {
  isSettled,
  type ReadyCall,
  runAgent,
  runFromOriginal,
  runLocally,
  runRemotely,
  toolRunOf,
  withoutKeys,
} from "./tool-runners.ts";
import { type Identity, identityOf, trackOutcome, unresolvedAttempt } from "./unknown-outcomes.ts";

/** A call to answer. The turn's speaker is its executor, and the turn's position is the call's own. */
export type CallRequest = {
  turn: Turn;
  call: ToolCall;
  /** The tool that the caller may use under this name. It throws with advice for the model. */
  find(name: string): Tool;
  /** Why the call must not run, if that is known beforehand. */
  refusal?: string;
  /** Set when a script makes the call. */
  script?: ScriptCallOptions;
};

export type PreparedCall = CallRequest & ({ ready: ReadyCall } | { ready?: undefined; refusal: string });

type ValidCall = { tool: Tool; call: ToolCall; checked: CheckedArgs };

/** A reason that the model is given for not running its call. */
class Refusal extends Error {}

/** All that comes before a call runs. It is a phase of its own, so that a message's approvals are gathered first. */
export async function prepareToolCall(request: CallRequest): Promise<PreparedCall> {
  try {
    const recorded = await takeFromJournal(request);
    if (recorded) return { ...request, ready: recorded };
    const suggested = await findAndValidate(request, request.call);
    const changed = await beforeTool(request.turn, suggested);
    const valid = changed ? await findAndValidate(request, changed) : suggested;
    const { original } = request.turn.chat.run;
    return {
      ...request,
      ready: await (original ? approveAsBefore(request, valid, original) : approve(request, valid)),
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    request.turn.steps.skip();
    return { ...request, refusal: error.message };
  }
}

/** Runs a prepared call, passes its result through the hooks, and records it. */
export async function executeToolCall(prepared: PreparedCall): Promise<CallOutcome> {
  const { turn, ready } = prepared;
  const { steps, speaker, chat } = turn;
  if (!ready) {
    const refusal = withoutKeys(turn, errorResult(prepared.call, prepared.refusal));
    return afterTool(prepared, refusal, refusal);
  }

  const { tool, call, checked, attempt } = ready;
  const { chat: agentChat, queue, isPure } = targetOf(tool);
  const recorded = steps.nextFinished;
  // Format 1 did not mark that `afterTool` had seen a local tool's result.
  const wasFormat1 = chat.run.isFormat1 && recorded && !recorded.replaced && queue === undefined;
  const hasPassed = wasFormat1 || (!isPure && ready.original?.hooked);
  const step: Step<CallOutcome> = {
    kind: "tool",
    agent: speaker.name,
    input: checked && (() => ({ name: call.name, arguments: call.args })),
    hook: checksResults(turn) ? (result) => afterTool(prepared, result, hasPassed ? result : undefined) : undefined,
  };

  let outcome: CallOutcome;
  if (agentChat) {
    const { result, verdict } = await runAgent(ready, agentChat);
    const hook = step.hook && (() => afterTool(prepared, result, verdict));
    outcome = await steps.step({ ...step, hook, isDerived: true }, () => result);
  } else if (chat.run.original && !isPure) {
    outcome = await runFromOriginal(ready, step);
  } else {
    const id = steps.nextId;
    outcome = await (queue === undefined ? runLocally(ready, step) : runRemotely(ready, step, queue));
    trackOutcome(turn, { id, toolCall: call, attempt, isReplayed: recorded !== undefined }, outcome);
  }
  const result = { ...outcome, name: prepared.call.name };
  // A script's result is data, and stays as it is.
  return ready.editedArgs && !ready.script ? withEditedArgs(result, ready.editedArgs) : result;
}

/** On a resume, what the journal says of a call stands. Gives the call if only its recorded result is needed. */
async function takeFromJournal(request: CallRequest): Promise<ReadyCall | undefined> {
  const { turn, call, refusal } = request;
  const { steps } = turn;
  // The model has been told that this call was refused. A tool added since, or a looser schema, must not run it now.
  if (isSettled(turn) && !steps.hasRecord) throw new Refusal(`${call.name} was not run.`);
  if (refusal && !steps.hasBegun) throw new Refusal(refusal);
  const recorded = steps.find("tool");
  if (!recorded || !("outcome" in recorded)) return undefined;
  const tool = await orRefuse(turn, () => request.find(call.name));
  // An agent's chat is read again, for its events and usage.
  if (targetOf(tool).chat) return undefined;
  steps.skip(recorded);
  const answer = (steps.find("answer") as Finished | undefined)?.outcome as Approval | undefined;
  return { ...readyCall(request, { tool, call }), editedArgs: answer?.args };
}

// Find and validate

async function findAndValidate({ turn, find }: CallRequest, call: ToolCall): Promise<ValidCall> {
  const tool = await orRefuse(turn, () => find(call.name));
  if (!turn.steps.hasBegun && !isEnabled(tool, turn.chat)) {
    const fix = tool.deferred && !turn.chat.foundTools.has(tool.name) ? " Search for it first." : "";
    throw new Refusal(`${call.name} is not available now, so it was not run.${fix}`);
  }
  return { tool, call, checked: await orRefuse(turn, () => checkCall(tool, call, turn.chat.handles.artifacts)) };
}

/** Turns a failure into a refusal, unless the journal shows that the call once got further. */
async function orRefuse<T>({ steps }: Turn, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    steps.close(`the call is now refused (${messageOf(error)})`);
    throw new Refusal(messageOf(error));
  }
}

// beforeTool

/** Gives the call if a hook changed it. One that a crash cut off is past blocking. */
async function beforeTool(turn: Turn, { call, checked: { input } }: ValidCall): Promise<ToolCall | undefined> {
  const hooks = hooksOf("beforeTool", turn);
  if (hooks.length === 0) return undefined;
  const verdict = await applyHooks("beforeTool", hooks, { ...call, args: structuredClone(input) }, turn.chat.state);
  if (verdict === "block") {
    if (turn.steps.hasBegun) return undefined;
    throw new Refusal(`${call.name} was not run, because it is not allowed here.`);
  }
  const isSame = verdict.name === call.name && canonicalJson(verdict.args) === canonicalJson(input);
  return isSame ? undefined : { ...call, name: verdict.name, args: verdict.args };
}

// Approve

async function approve(request: CallRequest, valid: ValidCall): Promise<ReadyCall> {
  const { turn, script } = request;
  const { tool, call, checked } = valid;
  const ready = readyCall(request, valid);
  const isRepeat = unresolvedAttempt(turn, ready.attempt)?.needsApproval === true;
  if (!(await mustAsk(ready, checked, isRepeat))) return ready;

  const shown = withDefaults(checked.input, checked.value);
  const check = (args: ToolCall["args"]) => checkCall(tool, { ...call, args }, turn.chat.handles.artifacts);
  const edits = { parameters: jsonSchemaOf(tool.parameters), check };
  const answered = askForApproval(turn, { ...call, args: checked.input }, { shown, isRepeat, edits });
  script?.onQuestion?.(answered.catch(() => {}));
  const approval = await answered;
  if (typeof approval === "string") throw new Refusal(approval);

  // What runs is what the person saw or wrote, even if a computed default, such as a new id, differs on a resume.
  const { args, isEdited } = approval;
  const seen = canonicalJson(args) === canonicalJson(shown) ? checked : await orRefuse(turn, () => check(args));
  if (!isEdited) return { ...ready, checked: seen, approvedArgs: args };
  const edited = { tool, call: { ...call, args }, checked: seen };
  // A hook may still block the edit, but not change what a person chose.
  await beforeTool(turn, edited);
  return { ...readyCall(request, edited), approvedArgs: args, editedArgs: args };
}

/** A rerun asks nobody, since nothing will run. What a person refused or edited in the original stays so. */
async function approveAsBefore(request: CallRequest, valid: ValidCall, original: Original): Promise<ReadyCall> {
  const { approval, step } = (await recordedCall(request.turn, original, valid)) ?? {};
  if (approval?.approve === false) throw new Refusal(denialOf(valid.call, approval));
  const editedArgs = approval?.args;
  // An agent that is called as a tool does run, and so on what the person chose.
  const isEditRun = editedArgs && targetOf(valid.tool).chat;
  const { checked } = isEditRun ? await findAndValidate(request, { ...valid.call, args: editedArgs }) : valid;
  return { ...readyCall(request, valid), checked, original: step, editedArgs };
}

/** A function's verdict is a step, so that a resume cannot skip a question. */
async function mustAsk({ turn, tool, run }: ReadyCall, { args }: CheckedArgs, isRepeat: boolean): Promise<boolean> {
  const { steps, speaker, chat } = turn;
  const decide = () =>
    needsApproval(tool, args, run).catch((error) => {
      run.signal.throwIfAborted();
      return withoutSecrets(chat.run, messageOf(error));
    });
  const verdict =
    typeof tool.needsApproval === "function"
      ? await steps.step({ kind: "needsApproval", agent: speaker.name }, decide)
      : tool.needsApproval === true;
  if (typeof verdict === "string")
    throw new Refusal(`${tool.name} was not run, because its approval check failed: ${verdict}`);
  return verdict || (steps.hasNext ? steps.next?.kind === "question" : isRepeat);
}

/** A repeat of a call whose outcome is unknown gets the first attempt's idempotency key. */
function readyCall(
  request: CallRequest,
  { tool, call, checked }: Omit<ValidCall, "checked"> & Partial<ValidCall>,
): ReadyCall {
  const { turn, script } = request;
  const identity = callIdentity(tool, request.call, checked);
  const { run, updates } = toolRunOf(turn, call.id, unresolvedAttempt(turn, identity)?.idempotencyKey);
  const attempt = () => ({ ...identity(), idempotencyKey: run.idempotencyKey });
  return { turn, tool, call, checked, script, run, updates, attempt };
}

export function callIdentity(tool: Tool, { name, args }: ToolCall, checked?: CheckedArgs): Identity {
  return identityOf(name, () => mended(tool.parameters, args), checked?.value);
}

// Run: see tool-runners.ts

// afterTool

/**
 * `afterTool`, and then the hooks that check the message which will carry the result. With a `verdict`, the result is
 * past `afterTool`, which made that of it.
 */
async function afterTool(
  { turn, call }: CallRequest,
  result: CallOutcome,
  verdict?: ToolMessage,
): Promise<CallOutcome> {
  // The recorded message holds what the hooks made of it.
  if (isSettled(turn)) return result;
  const { isJson, outcomeUnknown, foundTools, ...visible } = result;
  const kept = { toolCallId: call.id, name: call.name, ...(outcomeUnknown && { outcomeUnknown }) };
  try {
    const checked = await filterResult(
      workFiltersOf(turn),
      verdict ?? (await applyAfterTool(turn, visible, call)),
      call,
    );
    if (checked === "block") return { ...withheldResult(call), ...kept, isBlocked: true };
    return { ...checked, ...kept, ...(isJson && { isJson }), ...(foundTools && !checked.isError && { foundTools }) };
  } catch (error) {
    // The chat fails, but not before it has recorded that the tool ran.
    turn.chat.run.failure ??= { error };
    return { ...withheldResult(call), ...kept };
  }
}
