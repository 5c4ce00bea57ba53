import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { createJiti } from "jiti";
import { ConversableAgent, isRecord, messageOf } from "#core";

const EXAMPLE = "export default new ConversableAgent({ name, model })";

/** Runs a user's TypeScript or JavaScript file, and gives the agent that is its default export, and its other exports. */
export async function loadAgent(file: string): Promise<{ agent: ConversableAgent; named: Record<string, unknown> }> {
  const exported = await loadFile(file);
  return { agent: await agentIn(file, exported), named: Object(exported) };
}

/** The same for a default export that may be a list of agents. */
export async function loadAgents(
  file: string,
): Promise<{ agents: ConversableAgent[]; named: Record<string, unknown> }> {
  const exported = await loadFile(file);
  const named = Object(exported);
  const list: unknown = await ("default" in named ? named.default : exported);
  if (!Array.isArray(list)) return { agents: [await agentIn(file, exported)], named };
  const at = list.findIndex((item) => !(item instanceof ConversableAgent));
  if (at >= 0) throw new Error(`Item ${at + 1} of the list that ${file} exports is ${faultOf(list[at])}`);
  return { agents: list, named };
}

async function agentIn(file: string, exported: unknown): Promise<ConversableAgent> {
  // A CommonJS file's `module.exports` is its default export.
  const value = await (isRecord(exported) && "default" in exported ? exported.default : exported);
  if (value instanceof ConversableAgent) return value;
  if (value !== exported) throw new Error(`The default export of ${file} is ${faultOf(value)}`);

  const named = Object.keys(Object(exported)).find((name) => Object(exported)[name] instanceof ConversableAgent);
  throw new Error(`${file} has no default export. Add: ${named ? `export default ${named}` : EXAMPLE}`);
}

async function loadFile(file: string): Promise<unknown> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`There is no file ${path}.`);
  if (!/\.[cm]?[jt]s$/.test(path)) throw new Error(`${file} is not a .ts or .js file. Name the one with your agent.`);
  const options = {
    fsCache: false,
    interopDefault: false,
    tsconfigPaths: true,
    virtualModules: ownModules(),
  };
  // Making the loader reads tsconfig.json, which can fail too.
  const load = async () => createJiti(path, options).import(path);
  return load().catch((cause) => {
    const [problem] = messageOf(cause).split("\nRequire stack:");
    const place = String(cause?.stack)
      .split("\n")
      .map((line) => /^\s+at .*?\(?((?:file:\/\/|\/|[A-Z]:)[^()]+:\d+):\d+\)?$/.exec(line)?.[1])
      .find((at) => at?.includes(path));
    throw new Error(`${file} could not be loaded: ${problem}${place ? ` (at ${place})` : ""}`, { cause });
  });
}

/** This copy of the package, whichever the file would find by itself, since one copy cannot run another's agents. */
function ownModules(): Record<string, unknown> {
  const require = createRequire(import.meta.url);
  const names = Object.keys(require("conversable/package.json").exports).map((path) => `conversable${path.slice(1)}`);
  return Object.defineProperties({}, Object.fromEntries(names.map((name) => [name, { get: () => require(name) }])));
}

function faultOf(value: unknown): string {
  if (typeof value === "function") return "a function, not an agent. Export what it returns.";
  if (isRecord(value) && typeof value.initiateChat === "function")
    return "an agent of another copy of conversable. Run the one that the file imports, with npx in its folder.";
  if (isRecord(value) && value.constructor?.name === "GroupChat")
    return "a GroupChat. Export its manager: export default new GroupChatManager({ groupChat })";
  return `not an agent. Write: ${EXAMPLE}`;
}
