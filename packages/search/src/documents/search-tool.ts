import { checkOptions, rules, type Tool, type ToolRun, tool } from "#core";
import { scopeOf } from "../checks.ts";
import type { Collection } from "../collection.ts";
import type { Passage, SearchResult, SearchToolOptions } from "../types.ts";

/** A document from `add` may be far longer than a passage, and would fill the model's context. */
const LONGEST_SHOWN = 8000;

const RULES = {
  name: rules.name,
  description: rules.name,
  limit: rules.between(1, 100),
  scope: rules.either(rules.name, rules.callback),
};

export function searchTool<Context>(
  collection: Collection,
  options: SearchToolOptions<Context>,
): Tool<{ query: string }, Passage[] | string, { query: string }, Context> {
  checkOptions("asTool()", options, RULES);
  const { name = "search_documents", limit, scope: given } = options;
  return tool({
    name,
    description: options.description ?? "Search the documents. Answer from the passages found, and cite their source.",
    parameters: {
      type: "object",
      properties: { query: { type: "string", description: "A question, or the words to look for." } },
      required: ["query"],
    },
    idempotent: true,
    async execute({ query }, { context, signal }: ToolRun<Context>) {
      const scope = typeof given === "function" ? scopeOf(name, given, context) : given;
      const results = await collection.search(query, { limit, scope, signal });
      return results.length > 0 ? results.map(passageOf) : "No passage matches. Try other words.";
    },
  });
}

function passageOf({ id, text, metadata: { source, page } }: SearchResult): Passage {
  return {
    source: typeof source === "string" ? source : id,
    ...(typeof page === "number" && { page }),
    text: text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN).toWellFormed()} [cut short]` : text,
  };
}
