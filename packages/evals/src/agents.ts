import { type ConversableAgent, definitionOf } from "#core";

/** The agents by name. A group's manager brings its members, unless an agent of that name is given. */
export function agentsByName(given: unknown): Map<string, ConversableAgent> {
  const definitions = [...new Set([given].flat())].map((agent) => definitionOf(agent, "Each agent to evaluate"));
  if (definitions.length === 0) throw new TypeError("There is no agent to evaluate. Give one, or a list of several.");
  const twin = definitions.find(({ name }, at) => definitions.findIndex((other) => other.name === name) < at);
  if (twin)
    throw new TypeError(`Two agents are named "${twin.name}", and a stored chat knows only names. Give one of them.`);
  const members = definitions.flatMap(({ group }) => group?.members ?? []);
  return new Map([...members, ...definitions].map(({ name, agent }) => [name, agent as ConversableAgent]));
}
