import type { Embedder, Tool } from "#core";

/** Options of `fileIndex`. */
export type IndexOptions = {
  /** Adds search by meaning. An index is always opened with the embedder that it was made with. */
  embedder?: Embedder;
};

/** A text to find again. */
export type SearchDocument = {
  /** Unique within its scope. */
  id: string;
  /** Up to 1,000,000 characters. Only its start is searched by meaning, so split a long text into passages. */
  text: string;
  /** Whose it is, such as a user's id. Only a search of that scope finds it. */
  scope?: string;
  /** Any JSON object. It comes back with the document, and is not searched. */
  metadata?: object;
};

/** A document as an index gives it back. */
export type StoredDocument = { id: string; text: string; metadata: Record<string, unknown> };

/** A document that matches. */
export type SearchResult = StoredDocument & {
  /** Higher is a better match. Compare it only within one search. */
  score: number;
};

/** Picks the documents of one scope. Without `scope`, it picks those that were added with none. */
export type ScopeOptions = { scope?: string };

/** Options of `SearchIndex.search`. */
export type SearchOptions = ScopeOptions & {
  /** The most results, up to 1,000. Default 5. */
  limit?: number;
  signal?: AbortSignal;
};

/** Options of `SearchIndex.addFolder`. */
export type FolderOptions = ScopeOptions & {
  /** Identifies the folder in place of its path, and starts its files' sources. For a folder that moves. */
  name?: string;
  /** Called after each file, in place of the progress on stderr. */
  onProgress?(progress: { file: string; done: number; total: number }): void;
  /** Writes nothing to stderr. */
  silent?: boolean;
  /** Stops the work. The files that were finished stay, and the next run goes on from there. */
  signal?: AbortSignal;
};

/** What `addFolder` did with each file. Paths are relative to the folder. */
export type FolderReport = {
  added: string[];
  updated: string[];
  removed: string[];
  unchanged: string[];
  /** Files of other kinds than Markdown, text and PDF. */
  ignored: string[];
  /** What could not be read. Passages from an earlier run stay. */
  failed: { file: string; reason: string }[];
};

/** Options of `SearchIndex.asTool`. */
export type SearchToolOptions<Context = unknown> = {
  /** Default "search_documents". */
  name?: string;
  /** Say what the documents are about, so that the model knows when to search. */
  description?: string;
  /** Passages in each result. Default 5. */
  limit?: number;
  /** The scope to search, or a function that finds it in the run's `context`. The model cannot choose it. */
  scope?: string | ((context: Context) => string | undefined);
};

/** What the search tool gives a model. `source` is a file's path, or else the document's id. */
export type Passage = { source: string; page?: number; text: string };

/** Texts that are found by keyword and, with an embedder, by meaning. `fileIndex` and `postgresIndex` open one. */
export interface SearchIndex {
  /** Stores documents. One that has the id and scope of an earlier one replaces it. */
  add(documents: readonly SearchDocument[], options?: { signal?: AbortSignal }): Promise<void>;
  /** The best matches first. A query is plain text: no character or word in it is an operator. */
  search(query: string, options?: SearchOptions): Promise<SearchResult[]>;
  /** Every document of a scope, oldest first. */
  list(options?: ScopeOptions): Promise<StoredDocument[]>;
  /** Removes documents by id, and gives the number that there were. */
  delete(ids: string | readonly string[], options?: ScopeOptions): Promise<number>;
  /** Indexes a folder's Markdown, text and PDF files. A later run takes only what changed or went away. */
  addFolder(folder: string, options?: FolderOptions): Promise<FolderReport>;
  /** A tool with which a model searches the index, and gets passages with their sources. */
  asTool<Context = unknown>(
    options?: SearchToolOptions<Context>,
  ): Tool<{ query: string }, Passage[] | string, { query: string }, Context>;
  /** Waits for the writes in progress, and frees the database. The embedder stays open. */
  close(): Promise<void>;
}
