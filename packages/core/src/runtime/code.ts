import type { Step } from "../journal/journal.ts";
import type { Original } from "../journal/original.ts";
import { findCodeBlocks } from "../tools/code-blocks.ts";
import type { Draft, Message, ToolCall, ToolMessage } from "../types/messages.ts";
import type { CodeBlock, CodeExecutor, CodeResult } from "../types/tool.ts";
import { hashOf } from "../util/hash.ts";
import { askForApproval, denialOf } from "./ask.ts";
import type { Outgoing, Turn } from "./conversation.ts";
import { applyAfterTool, filterMessage, hooksOf, workFiltersOf } from "./hooks.ts";
import { observed } from "./observe.ts";
import { NO_RECORD, stepFromOriginal } from "./rerun.ts";
import { ScriptCalls } from "./script-calls.ts";
import { stateStepOf, toolRunOf } from "./tool-runners.ts";
import { identityOf, trackOutcome, unresolvedAttempt } from "./unknown-outcomes.ts";

const RUN_CODE = "run_code";

type CodeOutcome = Partial<CodeResult> &
  Pick<ToolMessage, "outcomeUnknown"> & {
    /** Why there is no exit code. */
    problem?: string;
    /** Set when `output` is the whole message, as the hooks left it. */
    isMessage?: true;
    isBlocked?: true;
  };

/** Runs the newest code that the speaker has received since it last spoke, unless somebody has run it. */
export async function codeReply(turn: Turn): Promise<Outgoing | undefined> {
  const { speaker, steps } = turn;
  if (!speaker.codeExecutor) return undefined;
  const { next } = steps;
  const asked = next?.input?.toolCall as ToolCall | undefined;
  if (steps.hasNext && next?.kind !== "code" && asked?.name !== RUN_CODE) return undefined;

  const blocks = takeCode(turn, speaker.codeExecutor);
  if (asked) return runCode(turn, asked.args.blocks as CodeBlock[]);
  return blocks.length > 0 || next ? runCode(turn, blocks) : undefined;
}

/** The newest blocks that a model or a reply function wrote, which then count as run. */
function takeCode({ chat, speaker }: Turn, executor: CodeExecutor): CodeBlock[] {
  const { messages, start, run } = chat;
  const ownName = chat.policy.address(speaker, chat).from;
  for (let at = messages.length - 1; at >= start && messages[at]?.from !== ownName; at--) {
    const message = messages[at] as Message;
    const { code } = run.origins.get(message) ?? {};
    const authored = findCodeBlocks(code?.text, executor).map((block) => block.code);
    const found = findCodeBlocks(message.content, executor).filter((block) => authored.includes(block.code));
    if (!code || found.length === 0) continue;
    if (code.hasRun) return [];
    code.hasRun = true;
    // Carryover may repeat a relayed block.
    return found.slice(0, authored.length);
  }
  return [];
}

async function runCode(turn: Turn, blocks: CodeBlock[]): Promise<Outgoing> {
  const { speaker, steps, chat } = turn;
  const executor = speaker.codeExecutor as CodeExecutor;
  const toolCall: ToolCall = { type: "tool_call", id: `code_${steps.id}`, name: RUN_CODE, args: { blocks } };
  if (chat.run.original) return codeFromOriginal(turn, chat.run.original, toolCall);
  const identity = identityOf(RUN_CODE, () => blocks);
  const earlier = unresolvedAttempt(turn, identity);
  const isRepeat = earlier !== undefined;
  if (steps.next ? steps.next.kind === "question" : executor.needsApproval || isRepeat) {
    const verdict = await askForApproval(turn, toolCall, { isRepeat });
    if (typeof verdict === "string") return { source: "code", draft: { content: `Error: ${verdict}` } };
  }

  const [id, isReplayed] = [steps.nextId, steps.nextFinished !== undefined];
  const { run, updates } = toolRunOf(turn, toolCall.id, earlier?.idempotencyKey);
  const attempt = () => ({ ...identity(), idempotencyKey: run.idempotencyKey });
  const calls = new ScriptCalls({ ...turn, steps: steps.under(id) }, run);
  const step: Step<CodeOutcome> = {
    kind: "code",
    agent: speaker.name,
    input: () => ({ code: hashOf(blocks) }),
    hook: hookOf(turn, toolCall),
    state: stateStepOf(turn, updates),
    effect: {
      attempt,
      isNeverReplayed: chat.run.isFormat1 && Boolean(executor.tools?.length),
      isSuspended: () => calls.stopped !== undefined,
      failed: (problem, flags) => ({ problem, ...flags }),
    },
  };
  const outcome = await steps.step(step, () =>
    observed(
      turn,
      { id, kind: "code", name: RUN_CODE },
      () => calls.during((codeRun) => executor.execute(blocks, codeRun)),
      ({ exitCode }) => (exitCode === 0 ? {} : { error: `Exit code ${exitCode}.`, errorType: "codeError" }),
    ),
  );
  calls.takeFromJournal();
  if (chat.run.failure) throw chat.run.failure.error;
  trackOutcome(turn, { id, toolCall, attempt, isReplayed }, outcome);
  return { source: "code", draft: outcome.isBlocked ? "block" : draftOf(outcome), filters: [] };
}

async function codeFromOriginal(turn: Turn, original: Original, toolCall: ToolCall): Promise<Outgoing> {
  const input = { code: hashOf(toolCall.args.blocks) };
  const matches = original.callsTo(RUN_CODE).filter(({ args }) => (args.code ?? hashOf(args.blocks)) === input.code);
  const { approval, step: recorded } = original.take(matches, turn.speaker.name, turn.chat.steps.id) ?? {};
  if (approval?.approve === false)
    return { source: "code", draft: { content: `Error: ${denialOf(toolCall, approval)}` } };
  const hook = recorded?.hooked ? undefined : hookOf(turn, toolCall);
  const step = { kind: "code", agent: turn.speaker.name, input: () => input, hook } as const;
  const outcome = await stepFromOriginal(
    turn,
    step,
    { toolCall, recorded },
    (given) => given ?? { problem: NO_RECORD },
  );
  return { source: "code", draft: outcome.isBlocked ? "block" : draftOf(outcome), filters: [] };
}

function draftOf({ exitCode, output = "", artifact, problem, isMessage }: CodeOutcome): Draft {
  if (exitCode === undefined) return { content: `Error in the code run: ${problem}.` };
  const status = `Exit code ${exitCode} (${exitCode === 0 ? "success" : "failure"}).`;
  const content = isMessage ? output : `${status} ${output === "" ? "No output." : `Output:\n${output}`}`;
  return { content, exitCode, ...(artifact !== undefined && { artifact }) };
}

/** `afterTool` sees the output as the result of `run_code`, and `beforeSend` the message that will carry it. */
function hookOf(turn: Turn, call: ToolCall): Step<CodeOutcome>["hook"] {
  const filters = workFiltersOf(turn);
  if (filters.length === 0 && hooksOf("afterTool", turn).length === 0) return undefined;
  return async (outcome) => {
    const { exitCode, output = "", artifact } = outcome;
    if (exitCode === undefined) return outcome;
    try {
      const result = {
        toolCallId: call.id,
        name: call.name,
        content: output,
        ...(artifact !== undefined && { artifact }),
      };
      const checked = await applyAfterTool(turn, result, call);
      const hooked = { exitCode, output: checked.content, artifact: checked.artifact };
      if (filters.length === 0) return hooked;
      const draft = await filterMessage(filters, draftOf(hooked));
      if (draft === "block") return { exitCode, output: "", isBlocked: true };
      return { exitCode, output: draft.content ?? "", artifact: draft.artifact, isMessage: true };
    } catch (error) {
      // The chat fails, but not before it has recorded that the code ran.
      turn.chat.run.failure ??= { error };
      return { exitCode, output: "(The output was withheld.)" };
    }
  };
}
