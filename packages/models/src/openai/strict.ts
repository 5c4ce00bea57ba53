import { isRecord, type JsonSchema, type ModelRequest, type ToolDefinition } from "#core";
import { fieldsWhere, type Json } from "../loose.ts";
import { memoize } from "../memoize.ts";
import { inWords, mapValues, portableSchema, withPortablePattern } from "../schemas/portable.ts";

const UNSUPPORTED = [
  "allOf",
  "not",
  "if",
  "patternProperties",
  "propertyNames",
  "dependentRequired",
  "dependentSchemas",
  "prefixItems",
];
/** Strict mode refuses other keywords, and arguments are checked against the original schema in any case. */
const KEPT =
  /^(type|title|description|enum|const|\$ref|\$defs|definitions|properties|required|additionalProperties|items|pattern|format|multipleOf|(min|max)(imum|Length|Items)|exclusiveM(in|ax)imum)$/;
const FORMATS = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;

class NotStrict extends Error {}

export function functionOf({ name, description, parameters }: ToolDefinition, strict?: boolean): Json {
  const closed = strict ? strictSchema(parameters) : undefined;
  return { name, description, parameters: closed ?? portableSchema(parameters), strict: closed !== undefined };
}

/** Gives the same wire form for the same list of tools, so that it is also serialised only once. */
export function memoizeTools(
  toWire: (tool: ToolDefinition, strict?: boolean) => Json,
): (tools: readonly ToolDefinition[], strict?: boolean) => Json[] {
  const formsOf = memoize((_: readonly ToolDefinition[]) => new Map<boolean | undefined, Json[]>());
  return (tools, strict) => {
    const forms = formsOf(tools);
    const form = forms.get(strict) ?? tools.map((tool) => toWire(tool, strict));
    forms.set(strict, form);
    return form;
  };
}

export function outputFormatOf({ outputSchema }: ModelRequest, strict?: boolean): Json | undefined {
  const schema = strict && outputSchema ? strictSchema(outputSchema) : undefined;
  return schema && { name: "output", schema, strict: true };
}

/** The schema in the form that strict mode wants, or undefined if that form cannot say the same. */
function strictSchema(schema: JsonSchema): Json | undefined {
  try {
    return schema.type === "object" && !schema.anyOf && !schema.oneOf
      ? close({ properties: {}, ...schema })
      : undefined;
  } catch (error) {
    if (error instanceof NotStrict) return undefined;
    throw error;
  }
}

function close(schema: unknown): Json {
  if (!isRecord(schema) || UNSUPPORTED.some((key) => key in schema)) throw new NotStrict();
  const { oneOf, anyOf = oneOf, ...rest } = schema;
  if (typeof rest.$ref === "string" && !rest.$ref.startsWith("#")) throw new NotStrict();
  if (!rest.type && !rest.$ref && !anyOf && !rest.enum) throw new NotStrict();
  const kept = withPortablePattern(fieldsWhere(rest, (key) => KEPT.test(key)));
  const node = "format" in kept && !FORMATS.test(String(kept.format)) ? inWords(kept, "format") : kept;
  const types = [node.type].flat();
  if (Array.isArray(anyOf)) node.anyOf = anyOf.map(close);
  if (types.includes("array")) node.items = close(node.items);
  for (const key of ["$defs", "definitions"]) if (node[key]) node[key] = mapValues(node[key], close);
  if (!types.includes("object")) return node.$ref && !node.type ? { $ref: node.$ref } : node;

  if (node.additionalProperties || (!node.properties && node.additionalProperties !== false)) throw new NotStrict();
  const required = Array.isArray(node.required) ? node.required : [];
  // Every property must be required, so an optional one may be null. The chat reads that null as absence.
  const properties = mapValues(node.properties, (property, key) =>
    required.includes(key) ? close(property) : { anyOf: [close(property), { type: "null" }] },
  );
  return { ...node, properties, required: Object.keys(properties), additionalProperties: false };
}
