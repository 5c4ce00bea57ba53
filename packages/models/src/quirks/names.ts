import type { ToolDefinition } from "#core";

/** What models and their servers wrap a tool's name in. */
const WRAPPINGS: [RegExp, string][] = [
  [/<\|.*$/s, ""], // a leaked template token: calculator<|channel|>commentary
  [/^\s+|\s+$/g, ""],
  [/^(functions?|tools?|default_api)[./:]/, ""],
  [/(:\d+|\(\))$/, ""],
  [/^(.{1,64}?)\1+$/, "$1"], // a gateway joined the name from every delta
];

/** The offered tool that `name` plainly stands for. Any other name is left for the chat to refuse. */
export function mendName(name: string, tools: readonly ToolDefinition[]): string {
  if (name.length > 4096 || tools.some((tool) => tool.name === name)) return name;
  let bare = name;
  for (const [wrapping, replacement] of WRAPPINGS) {
    bare = bare.replace(wrapping, replacement);
    if (tools.some((tool) => tool.name === bare)) return bare;
  }
  return name;
}
