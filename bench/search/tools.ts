// Tool search with its default settings: how often the right tool is among the five found, and the tokens it saves.
// Argument: a folder that holds metatool/tools-and-queries.json (MetaTool: Huang and others; MIT) and bfcl/.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { type Embedder, localEmbedder, toolSearch } from "../../dist/entry/src/search/index.js";
import { strictServer } from "../../dist/testing/src/index.js";
import { type Definition, readCases } from "../bfcl/cases.ts";
import { ConversableAgent, openaiChat, type Tool, tool } from "../lib/product.mjs";
import { median } from "../lib/stats.mjs";

type Queries = [text: string, right: string][];

const [data] = process.argv.slice(2);
if (!data) throw new Error("Name the folder with the data: npm run bench:tool-search -- FOLDER");

const toolOf = (definition: Omit<Definition, "parameters">): Tool => tool({ ...definition, execute: () => "Done." });

function metaTool(): { tools: Tool[]; queries: Queries } {
  const { tools, queries } = JSON.parse(readFileSync(join(data as string, "metatool/tools-and-queries.json"), "utf8"));
  return { tools: Object.entries<string>(tools).map(([name, description]) => toolOf({ name, description })), queries };
}

/** Every case's functions in one pool, with the first of each name. */
function bfcl(): { tools: Tool[]; queries: Queries } {
  const cases = readCases(join(data as string, "bfcl"), ["simple_python", "multiple"]);
  const byName = new Map(cases.toReversed().flatMap(({ functions }) => functions.map((each) => [each.name, each])));
  const queries: Queries = cases.map(({ messages, expected }) => [
    `${messages.at(-1)?.content}`,
    `${expected[0]?.name}`,
  ]);
  return { tools: [...byName.values()].map(toolOf), queries };
}

async function foundShare({ tools, queries }: { tools: Tool[]; queries: Queries }, embedder?: Embedder) {
  const [search] = (await toolSearch(tools, { embedder })) as [Tool];
  let found = 0;
  for (const [query, right] of queries) {
    const { foundTools } = await search.invoke({ type: "tool_call", id: "1", name: search.name, args: { query } });
    if (foundTools?.includes(right)) found++;
  }
  return Number(((100 * found) / queries.length).toFixed(1));
}

/** All the requests of one chat, in which a scripted model calls `name`, after a search if it must. */
async function requestsOf(tools: Tool[], question: string, name: string): Promise<string[]> {
  const search = { toolCalls: [{ name: "search_tools", args: { query: question } }] };
  const server = await strictServer([
    ...(tools[0]?.name === "search_tools" ? [search] : []),
    { toolCalls: [{ name }] },
    "Done.",
  ]);
  const model = openaiChat({ model: "scripted", baseURL: server.baseURL });
  await new ConversableAgent({ name: "Assistant", model, tools }).run(question).finally(() => server.close());
  // A search whose finds were never offered would pass for a great saving.
  const offered = ((server.requests.at(-1)?.tools ?? []) as unknown[]).length;
  if (offered <= 5) throw new Error(`The last request had ${offered} tools, and not the five that were found.`);
  return server.requests.map(({ messages, tools }) => JSON.stringify([messages, tools]));
}

const embedder = await localEmbedder();
const sets = { MetaTool: metaTool(), BFCL: bfcl() };
const rows = [];
for (const [name, set] of Object.entries(sets)) {
  const [keywords, both] = [await foundShare(set), await foundShare(set, embedder)];
  rows.push({ name, tools: set.tools.length, queries: set.queries.length, keywords, both });
}
console.log("The right tool is among five, % of queries, by keywords alone and with localEmbedder():");
console.table(rows);

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "conversable/models", embedder.id);
const read = (file: string) => JSON.parse(readFileSync(join(cache, file), "utf8"));
const tokenizer = new Tokenizer(read("tokenizer.json"), read("tokenizer_config.json"));
const tools = sets.BFCL.tools.slice(0, 500);
const names = new Set(tools.map(({ name }) => name));
const questions = sets.BFCL.queries.filter(([, name], at) => at % 25 === 0 && names.has(name));
async function tokensOf(offered: Tool[]): Promise<number[]> {
  const tokens: number[] = [];
  for (const [question, right] of questions)
    tokens.push(tokenizer.encode((await requestsOf(offered, question, right)).join("")).ids.length);
  return tokens;
}
const all = await tokensOf(tools);
// With an embedder every search finds five tools, which is the dearer case.
const searched = await tokensOf(await toolSearch(tools, { embedder }));
const savings = all.map((tokens, at) => tokens / (searched[at] as number));
console.log(`Input tokens of a chat with one call, among ${tools.length} tools, by the embedder's tokenizer:`);
console.table({ "all offered": median(all), "tool search": median(searched) });
const [typical, least] = [median(savings), Math.min(...savings)].map(Math.floor) as [number, number];
console.log(
  `Those are medians of ${questions.length} chats. Tool search sends ${typical} times fewer, and ${least} at least.`,
);
process.exitCode = (rows[0]?.both ?? 0) >= 79 && least >= 10 ? 0 : 1;
