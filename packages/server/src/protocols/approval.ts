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

export function approvalPromptOf({ agent, name, args, question }: CallPart): string {
  const isRepeat = question?.kind === "approval" && question.repeatsUnknownOutcome;
  const warning = isRepeat ? " The same call was cut off earlier, and may have taken effect." : "";
  return `May ${agent} run ${name} with ${JSON.stringify(args)}?${warning}`;
}
