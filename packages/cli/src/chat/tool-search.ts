import { type Embedder, isRecord, messageOf, type Tool } from "#core";
import { report } from "../output.ts";
import type { ResumedChat } from "./resume.ts";
import type { Settings } from "./settings.ts";
import type { Closables } from "./setup.ts";

/** Up to this many tools are offered with every request, unless a search is asked for. */
const MOST_OFFERED = 40;

/** The tools as the model gets them: all at once, or behind `search_tools`. */
export async function offerTools(
  tools: Tool[],
  { toolSearch: wanted, embedder: embedderName }: Settings,
  resumed: ResumedChat | undefined,
  closables: Closables,
): Promise<{ tools: Tool[]; isSearched: boolean }> {
  const allAtOnce = { tools, isSearched: false };
  const hasOwnSearch = tools.some(({ name }) => name === "search_tools");
  // Steps that will be run again must meet the tools that they were taken with.
  const hasOpenSteps = resumed && (resumed.thread?.hasOpenTurn ?? true);
  const fits = hasOpenSteps ? resumed.toolsRun.includes("search_tools") : tools.length > MOST_OFFERED;
  const isAskedFor = wanted ?? embedderName !== undefined;
  if (tools.length === 0 || wanted === false || !(isAskedFor || (fits && !hasOwnSearch))) return allAtOnce;

  const { toolSearch } = await import("../../../search/src/index.ts");
  const embedder = embedderName === undefined ? undefined : await chooseEmbedder(embedderName, closables);
  try {
    return { tools: await toolSearch(tools, { embedder }), isSearched: true };
  } catch (error) {
    const { cause } = error as Error;
    if (isAskedFor || !isRecord(cause) || !/MODULE_NOT_FOUND$/.test(String(cause.code))) throw error;
    report("warning", `All ${tools.length} tools are sent with every request, since ${messageOf(error)}`);
    return allAtOnce;
  }
}

async function chooseEmbedder(name: string, closables: Closables): Promise<Embedder> {
  const { localEmbedder, openaiEmbedder } = await import("../../../entry/src/search/index.ts");
  if (name !== "local") return openaiEmbedder({ model: name });
  const embedder = await localEmbedder();
  closables.push(embedder);
  return embedder;
}
