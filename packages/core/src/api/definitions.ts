// From the objects and options that users write to the definitions and configs that the runtime reads.
import { isOnlyStopWord } from "../prompt/stop-word.ts";
import type { Agent, AgentDefinition, AgentOptions, ChatConfig } from "../types/agent.ts";
import type { ChatOptions } from "../types/options.ts";
import { preview } from "../util/values.ts";

// Kept beside the agents rather than on them, so that none of it becomes public.
const definitions = new WeakMap<object, AgentDefinition>();

export function define(agent: Agent, options: AgentOptions): AgentDefinition {
  const definition: AgentDefinition = {
    ...options,
    agent,
    description: options.description ?? (typeof options.systemMessage === "string" ? options.systemMessage : ""),
    humanInputMode: options.humanInputMode ?? "NEVER",
    isTerminationMsg: options.isTerminationMsg ?? ((message) => isOnlyStopWord(message.content)),
    maxConsecutiveAutoReply: options.maxConsecutiveAutoReply ?? 100,
    hasOwnLimit: options.maxConsecutiveAutoReply !== undefined,
    hasOwnStop: options.isTerminationMsg !== undefined,
    defaultAutoReply: options.defaultAutoReply ?? "",
    llmTools: [],
    executableTools: new Map(),
    replies: [],
    nestedChats: [],
    hooks: { beforeModel: [], beforeSend: [], beforeTool: [], afterTool: [] },
  };
  definitions.set(agent, definition);
  return definition;
}

/** `role` names the argument, for the error when it is not an agent. */
export function definitionOf(agent: unknown, role: string): AgentDefinition {
  const definition = definitions.get(agent as object);
  if (!definition)
    throw new TypeError(`${role} must be an agent, such as new ConversableAgent({ name }), not ${preview(agent)}.`);
  return definition;
}

/** Messages name their authors, so each name in a chat must mean one agent. */
export function checkDistinct(agents: readonly AgentDefinition[]): void {
  const names = new Set<string>();
  for (const { name } of agents) {
    if (names.has(name))
      throw new TypeError(`Two agents in one chat have the same name, "${name}". Give each a name of its own.`);
    names.add(name);
  }
}

export function chatConfigOf(
  from: Agent,
  to: Agent,
  options: ChatOptions & Pick<ChatConfig, "skipSummaries" | "after">,
): ChatConfig {
  const sender = definitionOf(from, "A chat's sender");
  const recipient = definitionOf(to, "A chat's recipient");
  if (sender.group)
    throw new TypeError(`${sender.name} manages a group, so it cannot open a chat. Open one with it as the recipient.`);
  checkDistinct([sender, recipient, ...(recipient.group?.members.filter((member) => member !== sender) ?? [])]);
  const { message, maxTurns, history, summary, carryover, skipSummaries, after } = options;
  if (typeof summary === "object" && !recipient.model && !sender.model) {
    throw new TypeError(
      `A summary with a prompt needs a model, and neither ${sender.name} nor ${recipient.name} has one.`,
    );
  }
  const own = { history: history && [...history], summary, carryover, skipSummaries, after: after && [...after] };
  return { sender, recipient, message, maxTurns, ...own };
}
