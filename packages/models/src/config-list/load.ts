import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { checkOptions, rules } from "#core";
import { fromEnv } from "../env.ts";
import { type Json, recordOf } from "../loose.ts";
import { redact } from "../remote/redact.ts";
import { type ConfigEntry, canonicalKey, checkEntry, isField, normaliseEntry } from "./entry.ts";

type Filter = Record<string, unknown[]>;
type Source = { text: string; label: string };

const isList = (text: string): boolean => /^\s*([[{]|\/\/.*\n|\/\*|'\s*[[{])/.test(text);

/**
 * Reads an AutoGen config list. `source` names an environment variable, which holds the list or a path, or else a file.
 * An entry is kept if, for every key of `filter`, it has one of the listed values.
 *
 * @example
 * const model = modelFromConfigList(await loadConfigList("OAI_CONFIG_LIST", { filter: { tags: ["small"] } }));
 */
export async function loadConfigList(
  source = "OAI_CONFIG_LIST",
  options: { filter?: Filter } = {},
): Promise<ConfigEntry[]> {
  if (typeof source !== "string" || source === "") {
    throw new TypeError("loadConfigList takes the name of a variable or the path of a file, and then its options.");
  }
  const isFilter = (value: unknown): boolean =>
    recordOf(value) === value && Object.values(recordOf(value)).every(Array.isArray);
  checkOptions("loadConfigList", options, {
    filter: rules.rule('lists by key, such as { tags: ["local"] }', isFilter),
  });

  const { text, label } = await find(source);
  const value = await parse(text, label);
  // An `llm_config` holds its list under this key, beside settings for every entry.
  const { config_list: list, ...beside } = recordOf(value);
  const entries = [list ?? value].flat();
  const shared = Object.entries(list ? normaliseEntry(beside, label) : {}).filter(([key]) => isField(key));
  // Entries that are filtered out are not checked, so a template's unused ones may stay as they are.
  return entries.flatMap((given, at) => {
    const place = `${label}, entry ${at + 1} of ${entries.length}`;
    const entry = { ...Object.fromEntries(shared), ...normaliseEntry(given, place) };
    return matches(entry, options.filter ?? {}) ? [checkEntry(entry, place)] : [];
  });
}

function matches(entry: Json, filter: Filter): boolean {
  return Object.entries(filter).every(([key, accepted]) =>
    [entry[canonicalKey(key)] ?? []].flat().some((value) => accepted.includes(value)),
  );
}

async function find(source: string): Promise<Source> {
  if (isList(source)) return { text: source, label: "The config list" };
  const variable = fromEnv(source);
  if (variable && isList(variable))
    return { text: variable.replace(/^'(.*)'$/s, "$1"), label: `The variable ${source}` };
  const path = variable || source;
  try {
    return { text: decode(await readFile(path)), label: path };
  } catch (error) {
    // The system's own message quotes the path, and a variable that is no path may hold a key.
    const { code } = recordOf(error);
    if (variable)
      throw new Error(`The variable ${source} holds neither a JSON list nor the path of a readable file (${code}).`);
    const name = redact(source, []);
    if (code !== "ENOENT") throw new Error(`The config list ${name} cannot be read as a file (${code}).`);
    throw new Error(
      `No config list: there is no variable ${name} and no file ${resolve(name)}. Create either, or pass a path.`,
    );
  }
}

/** Windows tools save UTF-16, which starts with a byte-order mark or has a zero in its first character. */
function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const encoding = first === 0xfe || first === 0 ? "utf-16be" : first === 0xff || second === 0 ? "utf-16le" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

/** What the text from the point of a syntax error on suggests. */
const SLIPS: [RegExp, string][] = [
  [/^\s*$/, "the text ends too soon; close every quote and bracket"],
  [/^["'{[]/, "a comma or a colon is missing before this point"],
  [/^[“”„‘’]/, 'use straight quotes ("), not typographic ones'],
  [/^```/, "remove the Markdown fence around the list"],
  [/^#/, "a comment starts with //, not #"],
  [/^(True|False|None)\b/, "write true, false and null, not Python's True, False and None"],
  [/^\n/, "a quote is not closed"],
  [/^[\]},]/, "a value is missing, or a comma or a bracket is out of place"],
  [
    /^/,
    "this is not a JSON value; put text in quotes, and write values themselves, not Python code such as os.environ",
  ],
];

async function parse(raw: string, label: string): Promise<unknown> {
  const text = raw.replace(/\r\n?/g, "\n");
  if (text.trim() === "") throw new Error(`${label} is empty. It should hold a list, such as [{ "model": "…" }].`);
  const { default: json5 } = await import("json5");
  try {
    return json5.parse(text);
  } catch (error) {
    const { lineNumber, columnNumber } = error as { lineNumber: number; columnNumber: number };
    const lines = text.split("\n");
    // The parser counts a line break as column 0 of the next line.
    const line = columnNumber === 0 ? lineNumber - 1 : lineNumber;
    const rest =
      columnNumber === 0
        ? "\n…"
        : lines
            .slice(line - 1)
            .join("\n")
            .slice(columnNumber - 1);
    const [, advice] = SLIPS.find(([pattern]) => pattern.test(rest)) ?? [];
    throw new SyntaxError(`${label}, line ${line}${columnNumber ? `, column ${columnNumber}` : ""}: ${advice}.`);
  }
}
