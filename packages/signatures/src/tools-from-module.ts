import { type Tool, type ToolRun, tool } from "#core";
import { sourcePath } from "./analysis.ts";
import { cachedAnalysis } from "./cache.ts";
import { loadModule } from "./load/load-module.ts";
import type { Signature } from "./types.ts";

/**
 * One tool for each function that a TypeScript file exports, from its types and its doc comment. This runs the file.
 *
 * @example
 * const tools = await toolsFromModule("src/tools.ts");
 * const agent = new ConversableAgent({ name: "Assistant", model, tools: Object.values(tools) });
 */
export async function toolsFromModule(file: string | URL): Promise<Record<string, Tool>> {
  const path = sourcePath(file);
  const analysis = await cachedAnalysis(path);
  const exports = await loadModule(path, analysis);
  return Object.fromEntries(analysis.signatures.map((signature) => [signature.name, toolOf(signature, exports, path)]));
}

function toolOf(signature: Signature, exports: Record<string, unknown>, path: string): Tool {
  const { name, description, parameters, returns, exportName } = signature;
  // A loader that compiles to CommonJS may put the exports under `default`.
  const found = [exports, exports.default].map((holder) => Object(holder)[exportName]);
  const implementation = found.find((value) => typeof value === "function");
  if (!implementation) throw new Error(`${path} declares "${exportName}", but exports no such function when it runs.`);
  const execute = async (args: Record<string, unknown>, run: ToolRun) => {
    const values = signature.arguments.flatMap((argument) => {
      if (!("name" in argument)) return [argument.from === "run" ? run : args];
      const value = Object.hasOwn(args, argument.name) ? args[argument.name] : undefined;
      return argument.from === "rest" ? (value ?? []) : [value];
    });
    const result: unknown = await implementation(...values);
    return signature.mayReturnNothing ? (result ?? null) : result;
  };
  return tool({ name, description, parameters, returns, execute });
}
