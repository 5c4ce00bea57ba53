import { chatRecordOf, withHookedOpening } from "../runtime/opening.ts";
import type { ChatConfig, ChatRecord } from "../types/agent.ts";
import type { RunOptions } from "../types/options.ts";

/** A whole run: the call that the user made, and its chats. */
export type RunConfig = { call: "initiateChat" | "initiateChats" | "run"; configs: ChatConfig[] };

/** A run's config as a journal's header holds it. */
export type Opening = {
  call: RunConfig["call"];
  chats: ChatRecord[];
  hasNamesakes?: true;
  /** For a turn of a thread, its id. */
  position?: string;
};

export function openingOf({ call, configs }: RunConfig): Opening {
  const agents = new Set(configs.flatMap(({ sender, recipient }) => [sender, recipient]));
  const hasNamesakes = new Set(Array.from(agents, ({ name }) => name)).size < agents.size;
  return { call, chats: configs.map(chatRecordOf), ...(hasNamesakes && { hasNamesakes }) };
}

export async function withHookedOpenings({ call, configs }: RunConfig, options: RunOptions): Promise<RunConfig> {
  const { context, state = {} } = options;
  const usage = { inputTokens: 0, outputTokens: 0, requests: 0 };
  const hooked: ChatConfig[] = [];
  for (const config of configs)
    hooked.push(await withHookedOpening(config, options, { messages: config.history ?? [], usage, context, state }));
  return { call, configs: hooked };
}
