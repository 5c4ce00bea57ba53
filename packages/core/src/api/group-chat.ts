import { legalName, toolboxOf } from "../tools/definition.ts";
import { setTarget, tool } from "../tools/tool.ts";
import {
  type AgentDefinition,
  type AgentOptions,
  type GroupRules,
  SELECTION_METHODS,
  type SelectionMethod,
  type SpeakerFunction,
} from "../types/agent.ts";
import type { Toolbox } from "../types/tool.ts";
import { hashOf } from "../util/hash.ts";
import { callback, checkOptions, either, flag, object, oneOf, rule, wholeNumber } from "../util/options.ts";
import { type ListOf, preview } from "../util/values.ts";
import { ConversableAgent } from "./conversable-agent.ts";
import { checkDistinct, definitionOf } from "./definitions.ts";

/** What `GroupChat` takes. */
export type GroupChatOptions<Members extends ConversableAgent = ConversableAgent> = {
  /** The members. */
  agents: ListOf<Members>;
  /** The most messages, the opening one included. 10 by default. */
  maxRound?: number;
  /** "auto", the default, asks the manager's model. With "handoff", whoever answers without handing off ends the chat. */
  speakerSelection?: SelectionMethod | SpeakerFunction<ConversableAgent>;
  /** Whether a member may speak twice in a row. True by default. */
  allowRepeatSpeaker?: boolean;
  /** Who may follow whom, by name. After a member with no entry, the chat ends. */
  transitions?: Record<string, readonly string[]>;
  /** To whom each member may pass the turn, by calling a `transfer_to_<name>` tool. */
  handoffs?: Record<string, readonly string[]>;
  /** Gives the turn back to a tool's caller once its calls are answered. */
  returnToCaller?: boolean;
  /** How often the manager's model is corrected before round robin decides. 2 by default. */
  maxSelectorRetries?: number;
};

const rulesOf = new WeakMap<GroupChat, GroupRules>();

/**
 * The members of a group, and the rules for who speaks when.
 *
 * @example
 * const groupChat = new GroupChat({ agents: [writer, critic], maxRound: 5 });
 * await new GroupChatManager({ groupChat, model }).run("A slogan for a bakery.");
 */
export class GroupChat<Members extends ConversableAgent = ConversableAgent> {
  readonly agents: readonly Members[];

  constructor(options: GroupChatOptions<Members>) {
    rulesOf.set(this, groupRulesOf(options));
    this.agents = [...options.agents];
  }
}

/**
 * Runs a group, and is the agent that you talk to. Its model picks the speakers if `speakerSelection` is "auto", and
 * its `isTerminationMsg` is tested on the members' messages. Its name is "chat_manager" by default.
 *
 * @example
 * const groupChat = new GroupChat({ agents: [assistant, support], speakerSelection: "handoff" });
 * const { summary } = await new GroupChatManager({ groupChat }).run("I was charged twice.");
 */
export class GroupChatManager<
  Context = unknown,
  Members extends ConversableAgent = ConversableAgent,
> extends ConversableAgent<Context, Members> {
  constructor(options: Omit<AgentOptions<Context, never>, "name"> & { name?: string; groupChat: GroupChat<Members> }) {
    const { groupChat, name = "chat_manager", ...agentOptions } = options ?? {};
    super({ ...agentOptions, name });
    const group = rulesOf.get(groupChat);
    if (!group) throw new TypeError(`${name} needs the option groupChat: new GroupChat({ agents }).`);
    if (group.speakerSelection === "auto" && !options.model) {
      throw new TypeError(
        `${name} needs a model to pick speakers. Give it one, or set speakerSelection to "roundRobin".`,
      );
    }
    const self = definitionOf(this, "The manager");
    checkDistinct([self, ...group.members]);
    self.group = group;
  }
}

const RULES = {
  agents: rule("an array of one or more agents", (value) => Array.isArray(value) && value.length > 0),
  maxRound: wholeNumber(1),
  speakerSelection: either(oneOf(...SELECTION_METHODS), callback),
  allowRepeatSpeaker: flag,
  transitions: object,
  handoffs: object,
  returnToCaller: flag,
  maxSelectorRetries: wholeNumber(0),
};

function groupRulesOf(options: GroupChatOptions): GroupRules {
  checkOptions("GroupChat", options, RULES, ["agents"]);
  const members = options.agents.map((agent) => definitionOf(agent, "A group's member"));
  checkDistinct(members);
  const manager = members.find(({ group }) => group);
  if (manager)
    throw new TypeError(
      `${manager.name} manages a group, so it cannot be a member of one. Give a member ${manager.name}.asTool() instead.`,
    );
  const byHandoff = options.speakerSelection === "handoff";
  const toAllOthers = members
    .filter(({ model }) => model && byHandoff)
    .map((from) => [from.name, members.filter((to) => to !== from && to.model).map(({ name }) => name)]);
  const handoffs = Array.from(
    graphOf("handoffs", options.handoffs ?? Object.fromEntries(toAllOthers), members),
    ([from, to]) => [from, handoffsOf(from, to)] as const,
  );
  return {
    members,
    maxRound: options.maxRound,
    speakerSelection: options.speakerSelection ?? "auto",
    allowRepeatSpeaker: options.allowRepeatSpeaker ?? true,
    transitions: options.transitions && graphOf("transitions", options.transitions, members),
    handoffs: new Map(handoffs),
    returnToCaller: byHandoff || (options.returnToCaller ?? false),
    maxSelectorRetries: options.maxSelectorRetries ?? 2,
  };
}

function graphOf(
  option: string,
  edges: Record<string, readonly string[]>,
  members: AgentDefinition[],
): Map<AgentDefinition, AgentDefinition[]> {
  const find = (name: unknown) => {
    const member = members.find((candidate) => candidate.name === name);
    if (member) return member;
    throw new TypeError(
      `"${option}" has ${preview(name)}, which is not a member's name. The members are: ${members.map((each) => each.name).join(", ")}.`,
    );
  };
  return new Map(Object.entries(edges).map(([from, to]) => [find(from), [to].flat().map(find)]));
}

function handoffsOf(from: AgentDefinition, to: AgentDefinition[]): Toolbox & { targets: Map<string, AgentDefinition> } {
  if (!from.model)
    throw new TypeError(`${from.name} has no model, so it cannot call a handoff. Use "transitions" for it.`);
  const targets = new Map<string, AgentDefinition>();
  const tools = [...new Set(to)].map((target) => {
    const plain = legalName(`transfer_to_${target.name}`);
    const name = targets.has(plain) ? `${plain.slice(0, 57)}_${hashOf(target.name).slice(0, 6)}` : plain;
    targets.set(name, target);
    const description = `Pass the conversation to ${target.name}. ${target.description}`.trim();
    const handoff = tool({ name, description, idempotent: true, execute: () => `${target.name} takes over.` });
    setTarget(handoff, { isPure: true });
    return handoff;
  });
  return { ...toolboxOf(tools), targets };
}
