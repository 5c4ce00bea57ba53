// How an approval is put to a person, in the protocols that carry a prompt and a form.
import type { CallPart } from "../turns/reply.ts";

type ApprovalSchema = {
  type: "object";
  properties: Record<string, { type: "boolean"; title: string } | { type: "string"; title: string }>;
  required: string[];
};

export const APPROVAL_SCHEMA: ApprovalSchema = {
  type: "object",
  properties: { approved: { type: "boolean", title: "Approve" }, reason: { type: "string", title: "Reason" } },
  required: ["approved"],
};

/** What the approver must know beyond the call itself, if anything. */
export function warningOf({ question }: CallPart): string | undefined {
  const isRepeat = question?.kind === "approval" && question.repeatsUnknownOutcome;
  return isRepeat ? "The same call was cut off earlier, and may have taken effect." : undefined;
}

export function approvalPromptOf(call: CallPart): string {
  return `May ${call.agent} run ${call.name} with ${JSON.stringify(call.args)}? ${warningOf(call) ?? ""}`.trimEnd();
}
