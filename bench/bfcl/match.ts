import { isDeepStrictEqual } from "node:util";
import type { Case, Expected, Parameter } from "./cases.ts";

/** `args` is absent if they could not be read. */
export type Call = { name: string; args?: Record<string, unknown> };

/** Why these calls are not the case's answer by BFCL's rules. Nothing, if they are. */
export function faultOf(calls: Call[], { expected, functions }: Case): string | undefined {
  if (expected.length === 0) return calls.some(({ args }) => args) ? "called a tool where none fits" : undefined;
  if (calls.length !== expected.length) return `made ${calls.length} calls, not ${expected.length}`;
  const unused = [...calls];
  for (const wanted of expected) {
    const schema = functions.find(({ name }) => name === wanted.name)?.parameters ?? {};
    const faults = unused.map(({ name, args }) => (name === wanted.name ? argsFault(args, wanted, schema) : null));
    const at = faults.indexOf(undefined);
    if (at < 0) return `${wanted.name}: ${faults.find(Boolean) ?? "not called"}`;
    unused.splice(at, 1);
  }
  return undefined;
}

function argsFault(args: Call["args"], { accepted }: Expected, schema: Parameter): string | undefined {
  if (!args) return "unreadable arguments";
  const needed = [...(schema.required ?? []), ...Object.keys(accepted).filter((key) => !accepted[key]?.includes(""))];
  const missing = needed.find((key) => !Object.hasOwn(args, key));
  if (missing) return `${missing} is missing`;
  for (const [key, value] of Object.entries(args)) {
    const [parameter, options] = [own(schema.properties, key), own(accepted, key)];
    if (!parameter || !options) return `${key} is not expected`;
    if (!isAccepted(value, options, parameter)) {
      return `${key} is ${JSON.stringify(value)}, not one of ${JSON.stringify(options)}`;
    }
  }
  return undefined;
}

function isAccepted(value: unknown, options: unknown[], { type }: Parameter): boolean {
  const declared = type === "integer" ? "number" : type;
  const given = options.find((option) => option !== "");
  // An answer of another type than the schema's stands for a variable, and is compared as it is.
  if (given !== undefined && kindOf(given) !== declared) {
    return [declared, kindOf(given)].includes(kindOf(value)) && options.some((each) => isDeepStrictEqual(value, each));
  }
  if (kindOf(value) !== declared) return false;
  return options.some((option) => {
    if (!Array.isArray(value)) return isItem(value, option);
    const items = option === "" ? [] : option;
    return Array.isArray(items) && items.length === value.length && value.every((item, at) => isItem(item, items[at]));
  });
}

/** An object's answer again lists the accepted values of each key. */
function isItem(value: unknown, option: unknown): boolean {
  if (kindOf(value) !== "object" || kindOf(option) !== "object") return isSame(value, option);
  const [fields, accepted] = [value as Record<string, unknown>, option as Record<string, unknown>];
  return [...Object.keys(fields), ...Object.keys(accepted)].every((key) => {
    const options = [own(accepted, key) ?? []].flat();
    return Object.hasOwn(fields, key) ? options.some((each) => isSame(fields[key], each)) : options.includes("");
  });
}

function isSame(one: unknown, other: unknown): boolean {
  return isDeepStrictEqual(plain(one), plain(other));
}

function plain(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const bare = value.replace(/[ ,./\-_*^]/g, "");
  return bare.toLowerCase().replaceAll("'", '"');
}

function kindOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function own<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}
