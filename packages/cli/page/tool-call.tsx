import { type DynamicToolUIPart, getToolName, type ToolUIPart } from "ai";
import { useState } from "preact/hooks";

type Call = ToolUIPart | DynamicToolUIPart;
export type OnAnswer = (id: string, approved: boolean, reason?: string) => void;

const LABELS: Partial<Record<Call["state"], string>> = {
  "output-available": "Done",
  "output-error": "Failed",
  "output-denied": "Refused",
};

/** Marks that hide or reorder text are spelt out, so that an approver reads what will run. */
function show(value: unknown, indent = 2): string {
  const text = typeof value === "string" ? value : (JSON.stringify(value, null, indent) ?? "");
  return text.replace(/[\u200b\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

/** `onAnswer` is given while the call's turn waits for this page. */
export function ToolCall({ call, isLive, onAnswer }: { call: Call; isLive: boolean; onAnswer?: OnAnswer }) {
  if (call.state === "approval-requested" && onAnswer) return <Approval call={call} onAnswer={onAnswer} />;
  const answered = call.state === "approval-responded" && (call.approval.approved ? "Approved" : "Refused");
  const label = LABELS[call.state] ?? (answered || (isLive ? "Running" : onAnswer ? "Waiting" : "No result"));
  const result = call.output ?? call.errorText ?? call.approval?.reason;
  return (
    <details class="call">
      <summary>
        <code>{getToolName(call)}</code>
        <span>{show(call.input, 0).replace(/^{}$/, "").slice(0, 200)}</span>
        <small data-status={label.toLowerCase()}>{label}</small>
      </summary>
      <pre>{show(call.input)}</pre>
      {result !== undefined && <pre>{show(result)}</pre>}
    </details>
  );
}

function Approval({ call, onAnswer }: { call: Call & { state: "approval-requested" }; onAnswer: OnAnswer }) {
  const [reason, setReason] = useState("");
  const name = getToolName(call);
  // Enter in the box for a reason must refuse, so that is what the form does.
  function refuse(event: Event) {
    event.preventDefault();
    onAnswer(call.approval.id, false, reason.trim() || undefined);
  }
  return (
    <form class="approval" aria-label={`Approval of ${name}`} onSubmit={refuse}>
      <p>
        Run <code>{name}</code>?
      </p>
      {call.approval.requestReason && <p class="notice">{call.approval.requestReason}</p>}
      <pre>{show(call.input)}</pre>
      <div>
        <input
          aria-label="Reason to refuse"
          placeholder="Reason to refuse (optional)"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        <button type="submit">Refuse</button>
        <button type="button" class="primary" onClick={() => onAnswer(call.approval.id, true)}>
          Approve
        </button>
      </div>
    </form>
  );
}
