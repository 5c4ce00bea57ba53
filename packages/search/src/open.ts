import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { checkOptions, messageOf, preview, rules } from "#core";
import { checkDocuments, embedderRule, signalRule } from "./checks.ts";
import { Collection } from "./collection.ts";
import { addFolder } from "./documents/add-folder.ts";
import { searchTool } from "./documents/search-tool.ts";
import { libsqlEngine } from "./engines/libsql.ts";
import { postgresEngine } from "./engines/postgres.ts";
import type { IndexOptions, SearchIndex } from "./types.ts";

/** Options of `postgresIndex`. */
export type PostgresIndexOptions = IndexOptions & {
  /** Where its tables are. A schema holds one index. Default: the URL's `?schema=`, or else "conversable". */
  schema?: string;
};

/**
 * Opens the index in a folder, and makes it if there is none. It needs the package `libsql`.
 *
 * @example
 * const index = await fileIndex("index");
 * await index.add([{ id: "returns", text: "Returns are free for 30 days." }]);
 * const [best] = await index.search("Can I return this?");
 */
export async function fileIndex(folder: string, options: IndexOptions = {}): Promise<SearchIndex> {
  if (rules.name(folder) || /^\s*\w{2,}:\/\//.test(folder))
    throw new TypeError('fileIndex() takes the path of a folder, such as "index". For a URL, use postgresIndex().');
  checkOptions("fileIndex()", options, { embedder: embedderRule });
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((cause) => {
    throw new Error(`fileIndex() cannot make the folder ${folder}: ${messageOf(cause)}. Choose another.`, { cause });
  });
  const engine = await libsqlEngine("fileIndex()", join(await realpath(folder), "index.db"));
  return indexOf(await Collection.open(engine, options.embedder));
}

/**
 * Opens the index in a PostgreSQL database, and makes its tables if there are none. It needs the package `pg`, and
 * with an embedder the server's pgvector extension.
 *
 * @example
 * const index = await postgresIndex("postgres://localhost/app", { embedder: await localEmbedder() });
 */
export async function postgresIndex(url: string, options: PostgresIndexOptions = {}): Promise<SearchIndex> {
  // No message repeats the URL, which may hold a password. An "@" past the host means that one ended the host early.
  if (typeof url !== "string" || !/^\s*postgres(ql)?:\/\/[^/?#]*(\/[^@?#]*(\?[^#]*)?|\?[^@#]*)?$/i.test(url)) {
    const hint = url === undefined ? "It got undefined: is the variable set?" : 'Percent-encode any "/", "?" or "#".';
    throw new TypeError(`postgresIndex() takes a URL such as postgres://user:password@host:5432/database. ${hint}`);
  }
  checkOptions("postgresIndex()", options, { embedder: embedderRule, schema: rules.text });
  const schema = options.schema ?? new URLSearchParams(url.trim().split("?")[1]).get("schema") ?? "conversable";
  if (!/^\w{1,63}$/.test(schema))
    throw new TypeError(`postgresIndex(): a schema's name is 1 to 63 letters, digits or "_", not ${preview(schema)}.`);
  return indexOf(await Collection.open(await postgresEngine(url.trim(), schema), options.embedder));
}

function indexOf(collection: Collection): SearchIndex {
  const scope = rules.name;
  return {
    async add(documents, options = {}) {
      checkDocuments(documents);
      checkOptions("add()", options, { signal: signalRule });
      await collection.add(documents, options.signal);
    },
    async search(query, options = {}) {
      if (typeof query !== "string") throw new TypeError(`search() takes a string, not ${preview(query)}.`);
      checkOptions("search()", options, { limit: rules.between(1, 1000), scope, signal: signalRule });
      return collection.search(query, options);
    },
    async list(options = {}) {
      checkOptions("list()", options, { scope });
      return collection.list(options.scope);
    },
    async delete(given, options = {}) {
      const ids = typeof given === "string" ? [given] : given;
      if (!Array.isArray(ids) || ids.some((id) => typeof id !== "string"))
        throw new TypeError(`delete() takes an id or an array of ids, not ${preview(given)}.`);
      checkOptions("delete()", options, { scope });
      return collection.delete(options.scope, ids);
    },
    addFolder: (folder, options = {}) => addFolder(collection, folder, options),
    asTool: (options = {}) => searchTool(collection, options),
    close: () => collection.close(),
  };
}
