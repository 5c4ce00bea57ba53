import { checkOptions, isRecord, type Memory, preview, rules, type Tool, tool } from "#core";
import { scopeOf } from "./checks.ts";
import { digestOf } from "./digest.ts";
import type { SearchIndex, StoredDocument } from "./types.ts";

/** Options of `memory`. */
export type MemoryOptions<Context = Record<string, string | undefined>> = {
  /** Whose memories a run uses, such as `(context) => context.userId`. A run for which it gives none fails. */
  scope(context: Context): string | undefined;
  /** The most memories to show with one message. Default 5. */
  limit?: number;
};

/** An agent's `memory`, with which a program can also see and erase what it holds. */
export interface SearchMemory extends Memory {
  /** A scope's memories, oldest first. */
  list(scope: string): Promise<{ id: string; text: string }[]>;
  /** Erases all of a scope's memories, or those with these ids, and gives their number. */
  erase(scope: string, ids?: readonly string[]): Promise<number>;
}

const LONGEST_MEMORY = 1000;
/** More are fetched than shown, since the scope may also hold passages. */
const CANDIDATES = 100;
/** As many as a search gives, for when passages have taken the places of the first. */
const MOST_CANDIDATES = 1000;

/** What `addFolder` put in the same scope is not the model's to recall or forget. */
const isMemory = ({ metadata }: StoredDocument): boolean => metadata.source === undefined;
/** Models copy an id with the brackets that it is shown in. */
const bare = (id: string): string => id.trim().replace(/^\[(.*)\]$/, "$1");

/**
 * Lets an agent remember facts from one chat to the next. Its model gets the tools `remember` and `forget`, and is
 * shown the memories that fit each message.
 *
 * @example
 * const index = await fileIndex("memories");
 * const concierge = new ConversableAgent({
 *   name: "Concierge",
 *   model,
 *   memory: memory(index, { scope: (context) => context.userId }),
 * });
 * await concierge.run("I am vegetarian.", { context: { userId: "ada" } });
 */
export function memory<Context = Record<string, string | undefined>>(
  index: SearchIndex,
  options: MemoryOptions<Context>,
): SearchMemory {
  if (!isRecord(index) || typeof index.search !== "function")
    throw new TypeError(`memory() takes an index, such as await fileIndex("memories"), not ${preview(index)}.`);
  checkOptions("memory()", options, { scope: rules.callback, limit: rules.between(1, CANDIDATES) }, ["scope"]);
  const { scope: findScope, limit = 5 } = options;
  const scopeIn = (context: unknown) => scopeOf("The memory", findScope, context);

  async function list(scope: string): Promise<{ id: string; text: string }[]> {
    if (rules.name(scope)) throw new TypeError(`Say whose memories: give a scope, not ${preview(scope)}.`);
    return (await index.list({ scope })).filter(isMemory).map(({ id, text }) => ({ id, text }));
  }

  async function erase(scope: string, ids?: readonly string[]): Promise<number> {
    if (ids !== undefined && !Array.isArray(ids))
      throw new TypeError(`erase() takes an array of ids, not ${preview(ids)}.`);
    const chosen = (await list(scope)).map(({ id }) => id).filter((id) => ids?.includes(id) ?? true);
    return index.delete(chosen, { scope });
  }

  const remember: Tool = tool({
    name: "remember",
    description:
      "Save a lasting fact or preference of the user's for later chats. " +
      "To correct a memory, save the right fact and give the wrong one's id as replaces.",
    parameters: {
      type: "object",
      properties: {
        text: { type: "string", maxLength: LONGEST_MEMORY, description: "One fact, as a sentence that stands alone." },
        replaces: { type: "string", description: "The id of a memory that this one makes out of date." },
      },
      required: ["text"],
    },
    // A memory's id comes from its text, so a second run changes nothing.
    idempotent: true,
    async execute({ text: given, replaces = "" }, { context, signal }) {
      const [scope, text, oldId] = [scopeIn(context), given.trim(), bare(replaces)];
      if (text === "") throw new Error("The text is empty. To remove a memory, call forget.");
      const id = digestOf([scope, text]).slice(0, 10);
      // The new one goes in first, so that a crash between the two loses nothing.
      await index.add([{ id, text, scope }], { signal });
      if (oldId === "" || oldId === id) return `Saved as [${id}].`;
      const isReplaced = (await erase(scope, [oldId])) > 0;
      return `Saved as [${id}]. ${isReplaced ? `It replaces [${oldId}]` : `There is no memory [${oldId}] to replace`}.`;
    },
  });

  const forget: Tool = tool({
    name: "forget",
    description: "Erase a memory that is wrong, or that the user wants forgotten.",
    parameters: {
      type: "object",
      properties: { id: { type: "string", description: "The id in brackets before the memory." } },
      required: ["id"],
    },
    idempotent: true,
    async execute({ id }, { context }) {
      if ((await erase(scopeIn(context), [bare(id)])) > 0) return "Forgotten.";
      throw new Error(`There is no memory [${bare(id)}]. Give the id in brackets before the memory.`);
    },
  });

  return {
    tools: [remember, forget],
    check: (context) => void scopeIn(context),
    async recall({ content }, { context, signal }) {
      const search = (most: number) => index.search(content ?? "", { scope: scopeIn(context), limit: most, signal });
      let found = await search(CANDIDATES);
      if (found.length === CANDIDATES && found.filter(isMemory).length < limit) found = await search(MOST_CANDIDATES);
      const shown = found.filter(isMemory).slice(0, limit);
      return shown.map(({ id, text }) => `[${id}] ${text}`);
    },
    list,
    erase,
  };
}
