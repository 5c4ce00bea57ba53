import type { Embedder, Tool, ToolDefinition, ToolRun } from "#core";
import { checkOptions, deferTool, isRecord, preview, rules, setTarget, tool, toolboxOf, withFoundTools } from "#core";
import { embedderRule } from "./checks.ts";
import { Collection } from "./collection.ts";
import { libsqlEngine } from "./engines/libsql.ts";
import { splitName } from "./ranking/terms.ts";

/** Options of `toolSearch`. */
export type ToolSearchOptions = {
  /** Adds search by meaning. Each tool is embedded once, when `toolSearch` is called. */
  embedder?: Embedder;
  /** The most tools that one search finds, up to 64. Default 5. */
  limit?: number;
  /** The description of `search_tools`. Say what kinds of tools there are, so that the model knows to look. */
  description?: string;
};

const NAME = "search_tools";
const DESCRIPTION =
  "Find tools for a task. Many more tools exist than you are shown, so search before you say that you cannot do " +
  "something. The tools that it finds can be called afterwards.";
/** As many as a chat keeps on offer. */
const MOST_FOUND = 64;

/**
 * Puts tools behind a search. A model is offered `search_tools` alone, and the tools that it finds from its next request
 * on. Use what this gives in place of `tools`. It needs the package `libsql`.
 *
 * @example
 * const tools = await toolSearch([clock, multiply], { embedder: await localEmbedder() });
 * const helper = new ConversableAgent({ name: "Helper", model, tools });
 */
export async function toolSearch<Each extends Tool>(
  tools: readonly Each[],
  options: ToolSearchOptions = {},
): Promise<(Each | Tool<{ query: string }, string>)[]> {
  if (!Array.isArray(tools)) throw new TypeError(`toolSearch() takes an array of tools, not ${preview(tools)}.`);
  const known = { embedder: embedderRule, limit: rules.between(1, MOST_FOUND), description: rules.name };
  checkOptions("toolSearch()", options, known);
  const { embedder, limit = 5, description = DESCRIPTION } = options;
  const { definitions, tools: byName } = toolboxOf(tools);
  if (byName.has(NAME))
    throw new TypeError(`toolSearch() adds a tool named "${NAME}", and was given one. Rename it or leave it out.`);
  const index = await Collection.open(await libsqlEngine("toolSearch()", ":memory:"), embedder);
  await index.add(definitions.map((definition) => ({ id: definition.name, text: textOf(definition) })));

  async function find(query: string, { state, context, signal }: ToolRun): Promise<string[]> {
    // Not even the name of a tool that is switched off is shown, and it takes no place from another.
    const isEnabled = (each: Tool) => !each.enabled || each.enabled({ state, context });
    const enabled = new Set([...byName.values()].filter(isEnabled).map(({ name }) => name));
    const matches = await index.search(query, { limit: limit + byName.size - enabled.size, signal });
    // A model that knows a tool's name asks for it by that.
    const names = new Set([query.trim(), ...matches.map(({ id }) => id)]);
    return [...names].filter((name) => enabled.has(name)).slice(0, limit);
  }

  const search = tool({
    name: NAME,
    description,
    parameters: {
      type: "object",
      properties: { query: { type: "string", description: "What you need to do, or a tool's name." } },
      required: ["query"],
    },
    idempotent: true,
    async execute({ query }, run) {
      const names = await find(query, run);
      if (names.length === 0) return "No tool matches. Try other words.";
      return withFoundTools(`You can now call: ${names.join(", ")}.`, names);
    },
  });
  setTarget(search, { isPure: true });
  return [search, ...tools.map((each) => deferTool(each) as Each)];
}

function textOf({ name, description, parameters: { properties } }: ToolDefinition): string {
  const fields = Object.keys(isRecord(properties) ? properties : {});
  return `${splitName(name)}: ${description} ${fields.map(splitName).join(", ")}`;
}
