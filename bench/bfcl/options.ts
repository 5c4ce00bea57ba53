import { Command, InvalidArgumentError } from "commander";
import { CATEGORIES } from "./cases.ts";

const PATHS = ["plain", "native", "text"] as const;
export type PathName = (typeof PATHS)[number];

export type Options = {
  folder: string;
  file?: string;
  hub?: string;
  baseUrl?: string;
  model?: string;
  paths: PathName[];
  categories: string[];
  size: number;
  seed: number;
  skip: number;
  maxTokens: number;
  threads?: number;
  concurrency: number;
  out: string;
  failures?: boolean;
};

const atLeast = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
};

const listOf = (text: string): string[] => [...new Set(text.split(","))];

function pathsOf(text: string): string[] {
  if (listOf(text).every((name) => PATHS.includes(name as PathName))) return listOf(text);
  throw new InvalidArgumentError(`The paths are ${PATHS.join(", ")}.`);
}

export function readOptions(args: string[]): Options {
  const command = new Command("npm run bench:bfcl --")
    .description("Scores a model's tool calls on Berkeley Function Calling Leaderboard cases.")
    .argument("<folder>", "holds BFCL_v4_*.json and possible_answer/")
    .option("--file <gguf>", "run the embedded model on this file")
    .option("--hub <name>", "run the embedded model on these weights from Hugging Face")
    .option("--base-url <url>", "a Chat Completions server; its key, if it needs one, is read from BFCL_API_KEY")
    .option("--model <name>", "the model on that server")
    .option("--paths <list>", "of plain, native, text (default: all that the given models allow)", pathsOf)
    .option("--categories <list>", "single-turn Python categories", listOf, CATEGORIES)
    .option("--size <n>", "cases in the sample, drawn evenly from the categories", atLeast(1), 200)
    .option("--seed <n>", "fixes the order in which cases are drawn", atLeast(0), 1)
    .option("--skip <n>", "pass over this many, for a sample that shares no case with another", atLeast(0), 0)
    .option("--max-tokens <n>", "the longest reply", atLeast(1), 384)
    .option("--threads <n>", "for the embedded model", atLeast(1))
    .option("--concurrency <n>", "requests to the server at once", atLeast(1), 1)
    .option("--out <folder>", "where results are kept, to resume from", ".cache/bfcl")
    .option("--failures", "list each wrong answer")
    .parse(args, { from: "user" });
  const options = command.opts<Omit<Options, "folder" | "paths"> & { paths?: PathName[] }>();
  const { file, hub, baseUrl, model } = options;
  const { paths = PATHS.filter((name) => name !== "plain" || baseUrl) } = options;
  if (file && hub) throw new Error("Give --file or --hub, not both.");
  if (!baseUrl !== !model) throw new Error("A server needs both --base-url and --model.");
  if (!(file ?? hub ?? baseUrl)) throw new Error("Name a model: --file, --hub, or --base-url with --model.");
  if (paths.includes("plain") && !baseUrl) throw new Error("The plain path needs a server: --base-url and --model.");
  return { ...options, paths, folder: command.args[0] as string };
}
