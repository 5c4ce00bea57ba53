import { Console } from "node:console";
import { transcriptPrinter } from "../../../platform/src/terminal/transcript.ts";
import { withApproval } from "../chat/approval.ts";
import { resumePair } from "../chat/pair.ts";
import { checkTools, findResumed } from "../chat/resume.ts";
import { STILL_CALLING } from "../chat/session.ts";
import { type Settings, savingSettings } from "../chat/settings.ts";
import { type Closables, chooseModel, gatherTools } from "../chat/setup.ts";
import { TerminalInput } from "../chat/terminal-input.ts";
import { talk } from "../chat/thread.ts";
import { offerTools } from "../chat/tool-search.ts";
import { printJson, report } from "../output.ts";
import { storeAt } from "../store.ts";

const INTERRUPTED = 130;

type Options = {
  tools?: string[];
  mcp?: string[];
  toolSearch?: boolean;
  embedder?: string;
  ask?: boolean;
  yes?: boolean;
  model?: string;
  system?: string;
  store?: string;
  resume?: string;
  json?: boolean;
};

export async function chat(message: string | undefined, options: Options): Promise<void> {
  const { resume, store: where = resume === undefined ? undefined : "chats" } = options;
  if (message?.trim() === "") throw new Error("The message is empty. Leave it out to type at a prompt.");
  const resumed = resume === undefined ? undefined : await findResumed(where as string, resume);
  if (resumed && !resumed.thread && message)
    throw new Error(
      `Chat "${resumed.id}" is not a thread, so it takes messages only from the input. Leave this one out.`,
    );
  const { ask, system, model: modelName, toolSearch, embedder } = { ...resumed?.settings, ...options };
  const settings: Settings = { ask, system, model: modelName, toolSearch, embedder };
  const store = where === undefined ? undefined : savingSettings(storeAt(where), settings);
  // A store that cannot be reached should show before a person has typed anything.
  await store?.read("any-chat");
  // What a tool logs must not get into the JSON.
  if (options.json) globalThis.console = new Console(process.stderr);

  const stop = new AbortController();
  const person = new TerminalInput(() => process.kill(process.pid, "SIGINT"));
  const closables: Closables = [person];
  try {
    // Tools first, so that a fault in a file shows before a model is downloaded.
    const gathered = await gatherTools(options.tools ?? [], options.mcp ?? [], closables);
    const all = gathered.map(({ tool, isMcp }) => withApproval(tool, !options.yes && (ask || isMcp), resumed));
    const { tools, isSearched } = await offerTools(all, settings, resumed, closables);
    if (isSearched) settings.toolSearch = true;
    if (resumed) checkTools(resumed, tools);
    const model = await chooseModel(modelName, closables);
    process.once("SIGINT", () => stop.abort());
    const names = isSearched
      ? `a search of ${all.length} tools`
      : tools.map(({ name }) => name).join(", ") || "no tools";
    if (process.stdin.isTTY && !message) report("note", `${model.id}, with ${names}. "exit" or Ctrl-D ends the chat.`);

    const session = { model, tools, system, store, person, signal: stop.signal, message, json: options.json };
    const result = await (resumed && !resumed.thread ? resumePair(resumed.id, session) : talk(session, resumed));
    if (!result) return;
    const { stopReason, usage } = result;
    if (options.json) printJson(result);
    else transcriptPrinter(process.stdout)("end", { id: "", stopReason, usage, depth: 0 });
    if (stopReason === "maxAutoReplies") throw new Error(STILL_CALLING);
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    if (process.stderr.isTTY) process.stderr.write("\n");
    process.exitCode = INTERRUPTED;
  } finally {
    await Promise.all(closables.map((resource) => resource.close()));
  }
}
