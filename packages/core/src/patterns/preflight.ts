import type { Conversation } from "../runtime/conversation.ts";
import { warn } from "../runtime/observe.ts";
import { asBilled } from "../runtime/rerun.ts";
import type { AgentDefinition } from "../types/agent.ts";
import type { ToolDefinition } from "../types/model.ts";

const alreadyWarned = new WeakSet<ToolDefinition>();

const MAX_DEPTH = 32;
/** Recursion that branches would make millions of requests before it got deep. */
const MAX_OPEN_CHATS = 1000;

export function checkNesting({ depth, policy }: Conversation, openChats: number): void {
  if (depth <= MAX_DEPTH && openChats <= MAX_OPEN_CHATS) return;
  const limit =
    depth > MAX_DEPTH
      ? `the maximum depth of ${MAX_DEPTH}`
      : `the maximum of ${MAX_OPEN_CHATS} at once, at depth ${depth}`;
  const names = policy.members.map(({ name }) => name).join(" and ");
  const fix =
    "A nested chat's trigger probably fires inside that chat, or agents call each other as tools without end.";
  throw new Error(`Chats are nested beyond ${limit}, between ${names}. ${fix}`);
}

/** Notes the chat's models, and finds a developer's mistakes before a chat spends anything. */
export function preflight({ policy, run }: Conversation): void {
  if (policy.manager?.model) run.models.add(policy.manager.model);
  for (const agent of policy.members) {
    if (agent.model) run.models.add(agent.model);
    if (agent.model) run.budget.checkPriced(asBilled(run, agent.model));
    // A computed list may bring any executor.
    if (agent.nestedChats.some(({ chats }) => typeof chats === "function")) continue;
    const executors = [...policy.members, ...innerPartnersOf(agent)];
    for (const tool of agent.llmTools) {
      if (executors.some(({ executableTools }) => executableTools.has(tool.name))) continue;
      // A thousand chats of one pair should not print a thousand warnings.
      if (!run.logger && alreadyWarned.has(tool)) continue;
      alreadyWarned.add(tool);
      const fix = "Use registerFunction, or registerForExecution on the agent that should run it.";
      warn(`${agent.name} may suggest "${tool.name}", but nobody in this chat can execute it. ${fix}`, run.logger);
    }
  }
}

function innerPartnersOf({ nestedChats }: AgentDefinition): AgentDefinition[] {
  const chats = nestedChats.flatMap(({ chats }) => (typeof chats === "function" ? [] : chats));
  return chats.flatMap(({ sender, recipient }) => [sender, recipient, ...(recipient.group?.members ?? [])]);
}
