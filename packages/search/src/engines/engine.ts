/** The version of what engines store: their tables, and how text becomes terms. */
export const FORMAT = 1;

/** What an index was made with. `dimensions` is known once it has had a vector. */
export type Settings = { format: number; embedder: string | null; dimensions: number | null };

/**
 * A document as it is stored. `id` is a digest and `body` is JSON, since databases cut or refuse some strings.
 * `terms` are joined by spaces.
 */
export type Row = { id: string; body: string; terms: string; vector?: Float32Array };

/** The file that rows came from. `folder` is a digest, `path` is JSON, and `version` is a digest of its bytes. */
export type SourceFile = { folder: string; path: string; version: string };

/** A row that a search is to rank. `similarity` is the cosine to the query's vector. */
export type Candidate = { body: string; terms: string; similarity: number | null };

/** A match has a term from each of `groups`. Rarer terms have higher `weights`. */
export type KeywordQuery = { groups: string[][]; weights: ReadonlyMap<string, number> };

/** An engine ranks no more matches than this for one query, so that the commonest words stay quick. */
export const MOST_RANKED = 30_000;

/** The database behind an index. Each `scope` is a digest in hex, and each write is one transaction. */
export interface Engine {
  /** For messages, so it holds no password. */
  readonly name: string;
  /** Makes the tables if there are none, and gives the settings that they were made with. */
  open(settings: Settings): Promise<Settings>;
  /** Stores the vectors' length unless one is stored, and gives the stored one. */
  claimDimensions(dimensions: number): Promise<number>;
  /** How a folder's real path is remembered. */
  locate(folder: string): string;

  /** Replaces the rows with the same ids, and all those of `file`. */
  write(scope: string, rows: Row[], file?: SourceFile): Promise<void>;
  delete(scope: string, ids: string[]): Promise<number>;
  bodies(scope: string): Promise<string[]>;
  files(scope: string, folder: string): Promise<Omit<SourceFile, "folder">[]>;

  count(scope: string): Promise<number>;
  /** How many rows have each term, counted up to `most`. */
  frequencies(scope: string, terms: string[], most: number): Promise<number[]>;
  /** The keys of the best matches. */
  match(scope: string, query: KeywordQuery, limit: number): Promise<number[]>;
  /** The keys of the nearest rows. With `shortlist`, only that many are compared in full, chosen by their signs. */
  nearest(scope: string, vector: Float32Array, limit: number, shortlist?: number): Promise<number[]>;
  /** Those of the keys' rows that are in the scope, oldest first. */
  read(scope: string, keys: number[], vector?: Float32Array): Promise<Candidate[]>;
  close(): Promise<void>;
}

/** A vector's signs about its own mean, as 1 or -1. At one bit a dimension, they are quick to compare. */
export function signsOf(vector: Float32Array): Float32Array {
  const mean = vector.reduce((sum, value) => sum + value, 0) / vector.length;
  return vector.map((value) => (value > mean ? 1 : -1));
}
