import type { Call, MessageView, Result, Step, UnansweredTurn } from "../../src/wire.ts";
import { agentResultsIn, isInside, parentOf } from "./positions.ts";
import type { LiveChat } from "./use-chat.ts";

/** A call beside its result. `run` is the tool's step, and `by` is who ran it, if that was another agent. */
export type ToolUse = { call?: Call; result?: Result; run?: Step; by?: string; isAgent?: boolean };

/** A monologue or a nested chat. The counts cover what is nested in it too. */
export type Fold = { id: string; title: string; messages: number; errors: number; tools: Set<string> };

/** `folds` are those around the row, outermost first. */
export type Row = { key: string; folds: Fold[] } & (
  | { kind: "message"; said: MessageView; toolUses: ToolUse[]; step?: Step; model?: Step; isError?: boolean }
  | { kind: "scriptCall"; step: Step; toolUse: ToolUse }
  | { kind: "note"; step: Step; model?: Step }
  | { kind: "fold"; fold: Fold }
  | { kind: "divider"; title: string; unanswered?: UnansweredTurn }
);

/** Steps whose effect shows in the steps after them. */
const BOOKKEEPING = ["needsApproval", "system", "window", "chats", "recall"];

export const toolUsesOf = ({ calls, results }: MessageView): ToolUse[] => [
  ...results.map((result) => ({ result })),
  ...calls.map((call) => ({ call })),
];

/** Whether a step's outcome is just what the next step says, so that one row can stand for both. */
function leadsTo(step: Step, next: Step | undefined): boolean {
  if (!next || !isInside(step.id, parentOf(next.id))) return false;
  if (next.agent !== step.agent && next.agent !== `${step.agent}_tools`) return false;
  if (step.kind === "model") return ["message", "speaker", "summary"].includes(next.kind);
  return (step.kind === "code" || step.kind === "reply") && next.kind === "message";
}

/** Names a fold by its first step, and the one that led to it. */
function foldTitleOf({ agent, said }: Step, source: Step | undefined): string {
  if (!said || source?.inMonologue) return `${agent}'s monologue`;
  // Recalled memories open a monologue from the side of its tools.
  return agent === `${said.to}_tools` ? `${said.to}'s monologue` : `${agent}'s chat with ${said.to}`;
}

/** A chat as a flat list, which is what can be drawn a screenful at a time. */
export function rowsOf({ steps, opening, summary, unanswered }: LiveChat): Row[] {
  const noun = summary.turns === undefined ? "Chat" : "Turn";
  const unansweredById = new Map(unanswered.map((turn) => [turn.id, turn]));
  const rows: Row[] = [];
  /** For each chat, its latest calls. */
  const waiting = new Map<string, { caller: string; toolUses: ToolUse[] }>();
  /** The calls that scripts made, by their positions. */
  const scriptCalls = new Map<string, ToolUse>();
  const agentResults = agentResultsIn(steps);
  let root: string | undefined;
  let folds: Fold[] = [];
  let source: Step | undefined;

  function enter(step: Step): void {
    const outermost = opening.isSequence ? (step.id.split(".")[0] as string) : "";
    if (root !== outermost) {
      root = outermost;
      folds = [];
      if (root)
        rows.push({
          kind: "divider",
          key: `chat ${root}`,
          folds,
          title: `${noun} ${root}`,
          unanswered: unansweredById.get(root),
        });
      const history = opening.histories[root ? Number(root) - 1 : 0] ?? [];
      for (const [at, said] of history.entries()) addMessage(`history:${root}:${at}`, root, said);
    }
    if (folds.some(({ id }) => !isInside(step.chat, id))) folds = folds.filter(({ id }) => isInside(step.chat, id));
    if (step.chat === root || step.chat === folds.at(-1)?.id) return;
    const fold = { id: step.chat, title: foldTitleOf(step, source), messages: 0, errors: 0, tools: new Set<string>() };
    rows.push({ kind: "fold", key: `fold ${fold.id}`, folds, fold });
    folds = [...folds, fold];
  }

  function pair(chat: string, result: Result, by: string, run?: Step): boolean {
    const { caller, toolUses = [] } = waiting.get(chat) ?? {};
    const ofScript = run && scriptCalls.get(parentOf(run.id));
    const toolUse = ofScript ?? toolUses.find(({ call }) => call?.id === result.callId);
    if (result.isError && !toolUse?.result?.isError) for (const fold of folds) fold.errors++;
    if (!toolUse) return false;
    const isByAnother = !ofScript && by !== caller && by !== `${caller}_tools`;
    Object.assign(toolUse, { result }, run && { run, isAgent: agentResults.has(run) }, isByAnother && { by });
    return true;
  }

  function addScriptCall(step: Step, call: Call): void {
    const toolUse = { call };
    scriptCalls.set(parentOf(step.id), toolUse);
    for (const fold of folds) fold.tools.add(call.name);
    rows.push({ kind: "scriptCall", key: step.id, folds, step, toolUse });
  }

  function addMessage(key: string, chat: string, said: MessageView, step?: Step): void {
    const results = said.results.filter((result) => !pair(chat, result, said.from));
    const toolUses = toolUsesOf({ ...said, results });
    const isError = source?.isError;
    for (const fold of folds) {
      fold.messages++;
      if (isError) fold.errors++;
      for (const { name } of said.calls) fold.tools.add(name);
    }
    if (said.calls.length > 0) waiting.set(chat, { caller: said.from, toolUses });
    if (said.results.length > 0 && !said.text && toolUses.length === 0) return;
    rows.push({
      kind: "message",
      key,
      folds,
      said,
      toolUses,
      step,
      isError,
      model: source?.name ? source : undefined,
    });
  }

  for (const [at, step] of steps.entries()) {
    const next = steps[at + 1];
    if (leadsTo(step, next)) {
      source = step;
      continue;
    }
    // A reply or selector function that passed has nothing to show either.
    const isSilent = BOOKKEEPING.includes(step.kind) || (step.gist === "" && ["reply", "speaker"].includes(step.kind));
    if (!isSilent) {
      enter(step);
      if (step.said) addMessage(step.id, step.chat, step.said, step);
      else if (step.call) addScriptCall(step, step.call);
      else if (!step.result || !pair(step.chat, step.result, step.agent, step))
        rows.push({ kind: "note", key: step.id, folds, step, model: source });
    }
    source = undefined;
  }
  return rows;
}

export const toolUsesIn = (row: Row): ToolUse[] =>
  row.kind === "message" ? row.toolUses : row.kind === "scriptCall" ? [row.toolUse] : [];

/** The texts that a row shows. Two rows with the same calls have corresponding texts at the same index. */
export function textsOf(row: Row): string[] {
  if (row.kind === "note") return [row.step.gist];
  const ofTools = toolUsesIn(row).flatMap(({ call, result }) => [
    call?.name ?? "",
    call?.args ?? "",
    result?.text ?? "",
  ]);
  return row.kind === "message" ? [row.said.text, ...ofTools] : ofTools;
}
