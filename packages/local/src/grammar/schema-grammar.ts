import { branchesOf, isRecord, isRequired, type JsonSchema, propertiesOf, resolveRef } from "#core";
import { either, JSON_RULES, literal, repeat } from "./gbnf.ts";
import { integerRule, numberOr, numberRule, stringRule } from "./scalars.ts";

/** Where a schema stands: its document, and the rule of each schema that was met in it. */
type Scope = { root: JsonSchema; named: Map<string, string> };

/** Each optional property that may come anywhere doubles an object's rules. More than this keep the schema's order. */
const MOST_LOOSE = 5;

const listOf = (keyword: unknown): unknown[] => (Array.isArray(keyword) ? keyword : []);

/**
 * Turns JSON Schemas into the rules of one grammar. node-llama-cpp's own converter would make every property
 * required, and knows no `anyOf`. A keyword that has no rule here is left to the validator that checks every call.
 */
export class SchemaGrammar {
  readonly #rules: string[] = [];

  /** The name of a rule for values of this schema. */
  add(schema: JsonSchema): string {
    return this.#rule(schema, { root: schema, named: new Map() });
  }

  finish(root: string): string {
    return [`root ::= ${root}`, ...this.#rules.map((body, index) => `r${index} ::= ${body}`), ...JSON_RULES].join("\n");
  }

  #define(body: string): string {
    return `r${this.#rules.push(body) - 1}`;
  }

  #rule(schema: unknown, scope: Scope): string {
    if (!isRecord(schema)) return "value";
    // Named before it is built, because a schema may refer to itself.
    const key = JSON.stringify(schema);
    let name = scope.named.get(key);
    if (name === undefined) {
      const index = this.#rules.push("") - 1;
      name = `r${index}`;
      scope.named.set(key, name);
      // TypeBox puts the definitions of a recursive type on the type itself, wherever it is nested.
      const $defs = { ...(scope.root.$defs as object), ...(schema.$defs as object) };
      const inner = schema.$defs ? { ...scope, root: { ...scope.root, $defs } } : scope;
      this.#rules[index] = this.#body(flatten(schema, inner.root), inner);
    }
    return name;
  }

  #body(schema: JsonSchema, scope: Scope): string {
    const values = "const" in schema ? [schema.const] : listOf(schema.enum);
    if (values.length > 0) return either(values.map((value) => literal(JSON.stringify(value))));
    const { anyOf: _anyOf, oneOf: _oneOf, ...shared } = schema;
    const branches = branchesOf(schema).map((branch) => this.#rule(merge(shared, flatten(branch, scope.root)), scope));
    if (branches.length > 0) return either(branches);
    const implied = schema.properties ? "object" : schema.items || schema.prefixItems ? "array" : undefined;
    const types = [schema.type ?? implied, schema.nullable === true ? "null" : []].flat();
    return either(types.map((type) => this.#typed(type, schema, scope)));
  }

  #typed(type: unknown, schema: JsonSchema, scope: Scope): string {
    if (type === "object") return this.#object(schema, scope);
    if (type === "array") return this.#array(schema, scope);
    if (type === "string") return stringRule(schema);
    if (type === "integer") return integerRule(schema);
    if (type === "number") return numberRule(schema);
    return type === "boolean" || type === "null" ? type : "value";
  }

  /**
   * Required properties come in the schema's order. An optional one may come anywhere or not at all: a model writes
   * values in the order of the question, and would otherwise lose one that it had passed over.
   */
  #object(schema: JsonSchema, scope: Scope): string {
    const properties = propertiesOf(schema);
    const extra = this.#extraEntry(schema, scope);
    const keys = [...new Set([...Object.keys(properties), ...listOf(schema.required).map(String)])];
    const entries = keys
      .filter((key) => properties[key] !== false)
      .map((key) => {
        const value = this.#rule(properties[key] ?? schema.additionalProperties, scope);
        return { text: `${literal(JSON.stringify(key))} colon ${value}`, isOptional: !isRequired(schema, key) };
      });
    const optional = entries.filter(({ isOptional }) => isOptional);
    const loose = optional.length <= MOST_LOOSE ? optional : [];
    const ordered = entries.filter((entry) => !loose.includes(entry));
    const rules = new Map<string, string>();
    /** The object from `ordered[at]` on. `used` has a bit for each loose entry so far, and `lead` is any comma due. */
    const rest = (at: number, used: number, lead: string): string => {
      const state = `${at} ${used} ${lead}`;
      if (rules.has(state)) return rules.get(state) as string;
      const next = ordered[at];
      const ways = loose.flatMap(({ text }, bit) => {
        return used & (1 << bit) ? [] : `${lead} ${text} ${rest(at, used | (1 << bit), "comma")}`;
      });
      if (next) ways.push(`${lead} ${next.text} ${rest(at + 1, used, "comma")}`);
      else ways.push(extra ? `(${lead} ${extra} (comma ${extra})*)?` : '""');
      if (next?.isOptional) ways.push(rest(at + 1, used, lead));
      const name = this.#define(either(ways));
      rules.set(state, name);
      return name;
    };
    return `"{" ${rest(0, 0, "")} "}"`;
  }

  /** An object that lists its properties gets no others, unless it asks for them. */
  #extraEntry(schema: JsonSchema, scope: Scope): string | undefined {
    const { additionalProperties = schema.properties === undefined, patternProperties, propertyNames } = schema;
    const patterned = Object.values(isRecord(patternProperties) ? patternProperties : {});
    const values = patterned.length > 0 ? [...patterned, schema.additionalProperties] : [additionalProperties];
    const rules = values.filter(Boolean).map((value) => this.#rule(value, scope));
    if (rules.length === 0) return undefined;
    return this.#define(
      `${this.#rule({ ...(propertyNames as object), type: "string" }, scope)} colon ${either(rules)}`,
    );
  }

  #array(schema: JsonSchema, scope: Scope): string {
    const isOldTuple = Array.isArray(schema.items);
    const fixed = listOf(isOldTuple ? schema.items : schema.prefixItems);
    const rest = isOldTuple ? schema.additionalItems : schema.items;
    const least = numberOr(schema.minItems, 0);
    const most = Math.min(numberOr(schema.maxItems, Infinity), rest === false ? fixed.length : Infinity);
    const head = (fixed.length > 0 ? fixed : [rest]).slice(0, most).map((item) => this.#rule(item, scope));
    const tail = repeat(this.#define(`comma ${this.#rule(rest, scope)}`), least - head.length, most - head.length);
    const items = head.reduceRight((after, item, index) => {
      return `(${index > 0 ? "comma " : ""}${item} ${after})${index < least ? "" : "?"}`;
    }, tail);
    return `"[" ${items} "]"`;
  }
}

/** The schema with its `$ref` and its `allOf` folded in. */
function flatten(schema: unknown, root: JsonSchema, within: unknown[] = []): JsonSchema {
  if (!isRecord(schema) || within.includes(schema)) return {};
  const { $ref, allOf, ...own } = schema;
  const parts = [...($ref === undefined ? [] : [resolveRef(schema, root)]), ...listOf(allOf)];
  return [...parts.map((part) => flatten(part, root, [...within, schema])), own].reduce(merge);
}

function merge(one: JsonSchema, other: JsonSchema): JsonSchema {
  const merged: Record<string, unknown> = { ...one, ...other };
  if (one.required && other.required) merged.required = [...new Set([one.required, other.required].flat())];
  if (one.properties && other.properties) {
    const [first, second] = [propertiesOf(one), propertiesOf(other)];
    const both = Object.keys(second).filter((key) => Object.hasOwn(first, key) && first[key] !== second[key]);
    const joined = both.map((key) => [key, { allOf: [first[key], second[key]] }]);
    merged.properties = { ...first, ...second, ...Object.fromEntries(joined) };
  }
  return merged;
}
