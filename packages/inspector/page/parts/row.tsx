import type { ComponentChildren } from "preact";
import type { Excerpt, Step, UnansweredTurn } from "../../src/wire.ts";
import type { Fold, Row, ToolUse } from "../chat/rows.ts";
import { count } from "../format.ts";
import { Match, StepLink } from "./labels.tsx";
import { CallAndResult, Message, ModelLink } from "./message.tsx";
import { Marked } from "./text.tsx";

/** Why an earlier turn has no reply, by its status. */
const NO_REPLY: Record<string, string> = {
  failed: "it failed",
  aborted: "it was aborted",
  budget: "it ran out of budget",
  paused: "a new message came while it waited for a person",
  unfinished: "it was cut off",
};

const VERBS: Record<string, string> = {
  message: "sent nothing:",
  model: "consulted its model:",
  question: "asked a person:",
  answer: "was answered:",
  speaker: "picked",
  summary: "summed up:",
  tool: "ran",
  code: "ran code:",
  reply: "replied:",
};

type Props = {
  row: Row;
  /** For a fold. Without it, the fold is open for good. */
  folding?: { isOpen: boolean; toggle(): void };
  /** For a note, whose one line may not reach the text that was found. */
  match?: Excerpt;
  isStart?: boolean;
  children?: ComponentChildren;
};

/** One row of a conversation, indented by the folds around it. */
export const RowView = ({ row, folding, match, isStart, children }: Props) => (
  <div
    class="row"
    data-inner={row.folds.length > 0 || undefined}
    data-start={isStart || undefined}
    tabIndex={isStart ? -1 : undefined}
    style={{ "--depth": row.folds.length }}
  >
    {row.kind === "message" && <Message {...row} isHistory={!row.step} />}
    {row.kind === "scriptCall" && <ScriptCall {...row} />}
    {row.kind === "note" && <Note {...row} match={match} />}
    {row.kind === "divider" && <h2 class="divider">{row.title}</h2>}
    {row.kind === "divider" && row.unanswered && <NoReply {...row.unanswered} />}
    {row.kind === "fold" && <FoldButton fold={row.fold} isOpen={folding?.isOpen ?? true} onClick={folding?.toggle} />}
    {children}
  </div>
);

function FoldButton({ fold, isOpen, onClick }: { fold: Fold; isOpen: boolean; onClick?: () => void }) {
  return (
    <button type="button" class="fold" aria-expanded={isOpen} disabled={!onClick} onClick={onClick}>
      <b>{fold.title}</b>
      <span class="faint cut">{[count(fold.messages, "message"), ...fold.tools].join(" · ")}</span>
      {fold.errors > 0 && (
        <span class="status" data-status="error">
          {count(fold.errors, "error")}
        </span>
      )}
    </button>
  );
}

const NoReply = ({ status, cause }: UnansweredTurn) => (
  <p class="no-reply faint">
    This turn got no reply: {NO_REPLY[status] ?? `it ended as ${status}`}.{" "}
    {cause && <span class="warning">{cause}</span>}
  </p>
);

const ScriptCall = ({ step, toolUse }: { step: Step; toolUse: ToolUse }) => (
  <div class="note script">
    <span class="gist">{step.agent} called from a script:</span>
    <StepLink step={step.id} label={`Step ${step.id}`}>
      #{step.id}
    </StepLink>
    <CallAndResult toolUse={toolUse} awaitsResult />
  </div>
);

type NoteProps = { step: Step; model?: Step; match?: Excerpt };

function Note({ step, model = step.kind === "model" ? step : undefined, match }: NoteProps) {
  return (
    <div class="note" data-error={step.isError || undefined}>
      <span class="gist">
        {step.agent} {VERBS[step.kind]}{" "}
        {step.gist && <q>{match ? <Match {...match} /> : <Marked text={step.gist} />}</q>}
      </span>
      {step.isError && <span class="chip failed">failed</span>}
      {step.isEdited && <span class="chip edited">edited</span>}
      {model && <ModelLink step={model} />}
      <StepLink step={step.id} label={`Step ${step.id}`}>
        #{step.id}
      </StepLink>
    </div>
  );
}
