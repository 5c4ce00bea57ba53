// The command line. Each action is imported when it runs, so that --help loads the parser alone.
import { createRequire } from "node:module";
import { Command, InvalidArgumentError, Option } from "commander";

const { version } = createRequire(import.meta.url)("../../../package.json");

const storeOption = () =>
  new Option("-s, --store <place>", "a fileStore's folder, or a postgres:// URL").default("chats");
const jsonOption = () => new Option("--json", "print JSON");
const collect = (value: string, earlier: string[] = []) => [...earlier, value];

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number, 1 or more, in digits alone.");
  return Number(text);
}

function parseCost(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError("Give a number such as 2.50, with no currency.");
  return Number(text);
}

function parseJson(text: string): unknown {
  try {
    // Commander would turn a bare null into an empty string.
    return { value: JSON.parse(text) };
  } catch {
    throw new InvalidArgumentError("It is not JSON. For plain text, use --replace.");
  }
}

export function createProgram(): Command {
  const program = new Command("conversable")
    .description("Talk to an agent, and see inside stored chats.")
    .version(version)
    .allowExcessArguments(false)
    .configureOutput({ outputError: (text, write) => write(`${text.trim().replace(/\s*\n\s*/g, " ")}\n`) })
    .exitOverride();

  program
    .command("chat")
    .summary("talk to a model, with your functions as its tools")
    .description("Talk to the model that the OPENAI_* variables name, or else to the embedded model.")
    .argument("[message]", "ask this and exit (default: read messages until the input ends)")
    .option("-t, --tools <file>", "a TypeScript file of exported, documented functions; repeatable", collect)
    .option("--mcp <server>", "an MCP server's command line or URL; repeatable", collect)
    .option("--tool-search", "have the model search for its tools (default: when there are more than 40)")
    .option("--no-tool-search", "offer every tool with every request")
    .option("--embedder <name>", 'search for tools by meaning too: "local", or the endpoint\'s embedding model')
    .option("--ask", "ask before each tool call (default: only before an MCP server's)")
    .addOption(new Option("-y, --yes", "run every tool call without asking").conflicts("ask"))
    .option("-m, --model <name>", "the endpoint's model, or a GGUF file or Hugging Face name for the embedded one")
    .option("--system <text>", "the system message")
    .option("-s, --store <place>", "keep the chat in this folder, or at this postgres:// URL")
    .option("--resume <chat>", "go on with a stored thread")
    .addOption(jsonOption())
    .action(async (message, options) => (await import("./commands/chat.ts")).chat(message, options));

  program
    .command("serve")
    .summary("serve an agent on this machine, with a chat page")
    .description("Serve the agent that <file> exports by default: a chat page, useChat, AG-UI, A2A and MCP.")
    .argument("<file>", "a TypeScript or JavaScript file")
    .addOption(storeOption())
    .option("-p, --port <number>", "the port on 127.0.0.1 (default: 4280, or else any free one)", parsePort)
    .addOption(jsonOption())
    .action(async (file, options) => (await import("./commands/serve.ts")).serve(file, options));

  program
    .command("list")
    .description("list the stored chats, newest first")
    .option("--search <text>", "list only those that hold this text, in any message, call, result or artifact")
    .addOption(storeOption())
    .addOption(jsonOption())
    .action(async (options) => (await import("./commands/list.ts")).list(options));

  program
    .command("show")
    .description("print a stored chat, with its monologues and nested chats")
    .argument("<chat>", "a chat's id, or the start of one")
    .addOption(storeOption())
    .addOption(new Option("--markdown", "print Markdown").conflicts(["json", "steps"]))
    .addOption(new Option("--steps", "print a line for each step, with its id").conflicts("json"))
    .addOption(jsonOption())
    .action(async (chat, options) => (await import("./commands/show.ts")).show(chat, options));

  program
    .command("fork")
    .description("copy a chat up to a step, and print the copy's id")
    .argument("<chat>", "a chat's id, or the start of one")
    .requiredOption("--at <step>", "the last step to keep, as in `show --steps`")
    .addOption(new Option("--replace <text>", "another outcome for that step").conflicts("replaceJson"))
    .option("--replace-json <json>", "the same, for an outcome that is not text", parseJson)
    .addOption(storeOption())
    .addOption(jsonOption())
    .action(async (chat, options) => (await import("./commands/fork.ts")).fork(chat, options));

  program
    .command("eval")
    .summary("rerun stored chats with your agent as it is now, and report regressions")
    .description("Rerun stored chats with live models and recorded tool results. No tool runs, and no chat is changed.")
    .argument(
      "<file>",
      "a module whose default export is your agent or a list of agents; it may export checks and a judge",
    )
    .argument("[chats...]", "ids, or their starts (default: every chat)")
    .addOption(storeOption())
    .option("--last <number>", "take only this many chats, the most recently active", parseCount)
    .option("--budget-tokens <number>", "stop, and fail, when this many tokens are spent in all", parseCount)
    .option("--budget-cost <amount>", "the same for cost, in the unit of your models' prices", parseCost)
    .option("--budget-requests <number>", "the same for model requests", parseCount)
    .option("--concurrency <number>", "how many chats to rerun at once (default: 4)", parseCount)
    .option("--save <place>", "keep the reruns and their originals in this store, for `conversable inspect`")
    .addOption(jsonOption())
    .action(async (file, chats, options) => (await import("./commands/eval.ts")).evalChats(file, chats, options));

  program
    .command("delete")
    .description("remove a stored chat or thread for good")
    .argument("<chat>", "a chat's whole id")
    .addOption(storeOption())
    .addOption(jsonOption())
    .action(async (chat, options) => (await import("./commands/delete.ts")).deleteChat(chat, options));

  program
    .command("inspect")
    .description("serve a local page that shows the stored chats")
    .addOption(storeOption())
    .option("-p, --port <number>", "the port on 127.0.0.1 (default: any free one)", parsePort)
    .addOption(jsonOption())
    .action(async (options) => (await import("./commands/inspect.ts")).inspect(options));

  program
    .command("tools")
    .summary("write a typed module of tools from documented functions")
    .description(
      "Write a typed module with one tool for each function that <file> exports. It needs no compiler to run.",
    )
    .argument("<file>", "a TypeScript file of exported, documented functions")
    .option("-o, --out <file>", "where to write (default: beside <file>, as <name>.generated.ts)")
    .option("--check", "write nothing, and fail if the module is missing or out of date")
    .addOption(jsonOption())
    .action(async (file, options) => (await import("./commands/tools.ts")).writeTools(file, options));

  return program;
}
