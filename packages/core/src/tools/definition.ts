import { checkableOf } from "../schema/checkable.ts";
import { fieldList, typeName } from "../schema/describe.ts";
import { jsonSchemaOf, propertiesOf, resolveRef } from "../schema/schema.ts";
import type { ToolDefinition } from "../types/model.ts";
import type { Tool, Toolbox } from "../types/tool.ts";
import { hashOf } from "../util/hash.ts";
import { isRecord, messageOf, preview } from "../util/values.ts";
import type { FoundTools } from "./found-tools.ts";

/** The names that every provider takes, for tools and for speakers. */
export const LEGAL_NAME: RegExp = /^[a-zA-Z0-9_-]{1,64}$/;

export function legalName(name: string): string {
  return name.replace(/[^a-zA-Z0-9_-]/g, "_").slice(0, 64) || "unnamed";
}

/** A legal form of an agent's name. Names in other scripts would all become underscores, so they get a hash. */
export function distinctLegalName(name: string): string {
  return /^[ -~]{1,64}$/.test(name) ? legalName(name) : `${legalName(name).slice(0, 57)}_${hashOf(name).slice(0, 6)}`;
}

/** A definition is plain JSON, so a tool that is not always offered is kept beside it. */
const conditionalTools = new WeakMap<ToolDefinition, Tool>();

/** What decides which tools a chat offers. */
type Circumstances = { state: { state: unknown; context: unknown }; foundTools: FoundTools };

export function isEnabled(tool: Tool | undefined, chat: Circumstances): boolean {
  if (tool?.deferred && !chat.foundTools.has(tool.name)) return false;
  if (!tool?.enabled) return true;
  const { state, context } = chat.state;
  const verdict: unknown = tool.enabled({ state, context });
  // A promise is truthy, and would enable the tool for everyone.
  if (verdict instanceof Promise) throw new TypeError(`The "enabled" function of ${tool.name} must not be async.`);
  return Boolean(verdict);
}

/** The definitions whose tools are enabled. It is the same list if all are, so that adapters can cache by it. */
export function enabledOnly(definitions: readonly ToolDefinition[], chat: Circumstances): readonly ToolDefinition[] {
  const enabled = definitions.filter((definition) => isEnabled(conditionalTools.get(definition), chat));
  return enabled.length === definitions.length ? definitions : enabled;
}

/** What a model is told about a tool. Throws for a tool that no provider would take. */
export function defineTool(tool: Tool, as: { name?: string; description?: string } = {}): ToolDefinition {
  if (typeof tool?.invoke !== "function") {
    throw new TypeError(
      `Expected a tool, not ${preview(tool)}. Wrap it: tool({ name, description, parameters, execute }).`,
    );
  }
  const { name = tool.name, description = tool.description } = as;
  if (typeof name !== "string" || !LEGAL_NAME.test(name)) {
    const fix = `Use 1 to 64 letters, digits, "_" or "-", such as "${legalName(String(name ?? ""))}".`;
    throw new TypeError(`${preview(name)} is not a legal tool name. ${fix}`);
  }
  if (typeof description !== "string") {
    throw new TypeError(`The tool "${name}" needs a description: the model reads it to decide when to call the tool.`);
  }
  try {
    for (const schema of [tool.parameters, tool.returns]) if (schema) checkableOf(schema);
    const returns = tool.returns && jsonSchemaOf(tool.returns);
    const definition = { name, description, parameters: parametersOf(tool), ...(returns && { returns }) };
    if (tool.enabled || tool.deferred) conditionalTools.set(definition, tool);
    return definition;
  } catch (cause) {
    throw new TypeError(`The tool "${name}" has an unusable schema. ${messageOf(cause)}`, { cause });
  }
}

function parametersOf(tool: Tool): ToolDefinition["parameters"] {
  const schema = jsonSchemaOf(tool.parameters);
  const node = resolveRef(schema, schema);
  if (schema.type === "object") return schema;
  const isComposed = [node.allOf, node.anyOf, node.oneOf].some(Array.isArray);
  const isBare = node.type === undefined && (isRecord(node.properties) || isComposed || Object.keys(node).length === 0);
  if (node.type === "object" || isBare) return { type: "object", properties: propertiesOf(node), ...schema };
  throw new TypeError("Its parameters must be an object schema, such as Type.Object({ text: Type.String() }).");
}

/** One line for a prompt. It is what `toString` gives and what `{tools_description}` is made of. */
export function describeTool({ name, description, parameters, returns }: ToolDefinition): string {
  const outputs = returns ? `, Outputs: ${typeName(returns, returns)}` : "";
  return `Tool Name: ${name}, Description: ${description}, Arguments: ${fieldList(parameters, parameters)}${outputs}`;
}

export function toolboxOf(list: readonly Tool[]): Toolbox {
  const definitions = list.map((tool) => defineTool(tool));
  const tools = new Map<string, Tool>();
  for (const tool of list) {
    if (tools.has(tool.name)) throw new TypeError(`Two tools are named "${tool.name}". Give each a name of its own.`);
    tools.set(tool.name, tool);
  }
  return { definitions, tools };
}
