import { dirname, relative, sep } from "node:path";
import type Database from "libsql";
import { isRecord, loadOptional, messageOf } from "#core";
import type { Candidate, Engine, KeywordQuery, Row, Settings, SourceFile } from "./engine.ts";
import { MOST_RANKED, signsOf } from "./engine.ts";

// `secure_delete` and "secure-delete" overwrite what is removed, so that an erased memory leaves the file too.
const PRAGMAS = "PRAGMA busy_timeout = 30000; PRAGMA secure_delete = ON; PRAGMA mmap_size = 2000000000";
const TABLES = `
  CREATE TABLE settings (format INTEGER NOT NULL, embedder TEXT, dimensions INTEGER);
  CREATE TABLE scopes (key INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, size INTEGER NOT NULL);
  CREATE TABLE documents (
    key INTEGER PRIMARY KEY, scope INTEGER NOT NULL, id TEXT NOT NULL, folder TEXT, path TEXT, version TEXT,
    vector BLOB, terms TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (scope, id)
  );
  CREATE INDEX files ON documents (scope, folder, path, version) WHERE folder IS NOT NULL;
  CREATE TABLE signs (scope INTEGER, key INTEGER, bits BLOB NOT NULL, PRIMARY KEY (scope, key)) WITHOUT ROWID;
  CREATE VIRTUAL TABLE keywords USING fts5(terms, content = '', tokenize = 'ascii');
  INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);`;

const ADVICE: Record<string, string> = {
  SQLITE_BUSY: "Another process has held it for 30 s. Try again.",
  SQLITE_NOTADB: "Choose another folder, or delete the file and add the documents again.",
  SQLITE_CORRUPT: "Restore the file from a backup, or delete it and add the documents again.",
};

/** Each scope has terms of its own, so a search reads no other scope's matches. */
const scoped = (scope: number, terms: string): string => terms.replace(/^(?=.)|(?<= )/g, `${scope}x`);
const phrase = (scope: number, term: string): string => `"${scoped(scope, term)}"`;
const blobOf = ({ buffer, byteOffset, byteLength }: Float32Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

/** Opens a libSQL database: a file, or ":memory:". `owner` is the function to name if the package is missing. */
export async function libsqlEngine(owner: string, file: string): Promise<Engine> {
  const { default: Libsql } = await loadOptional(owner, "libsql", () => import("libsql"));
  return new LibsqlEngine(file, () => new Libsql(file));
}

/** libSQL's calls are synchronous, so no two transactions of one process overlap. */
class LibsqlEngine implements Engine {
  readonly name: string;
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();

  constructor(file: string, connect: () => Database.Database) {
    this.name = file;
    this.#database = this.#explaining(connect);
  }

  async open(settings: Settings): Promise<Settings> {
    this.#exec(PRAGMAS);
    const isNew = () => this.#column("SELECT 1 FROM sqlite_schema WHERE name = 'settings'").length === 0;
    if (isNew()) {
      this.#transaction(() => {
        if (!isNew()) return;
        this.#exec(TABLES);
        this.#all("INSERT INTO settings VALUES (?, ?, NULL)", settings.format, settings.embedder);
      });
    }
    return this.#all<Settings>("SELECT * FROM settings")[0] as Settings;
  }

  async claimDimensions(dimensions: number): Promise<number> {
    const sql = "UPDATE settings SET dimensions = coalesce(dimensions, ?) RETURNING dimensions";
    return this.#column<number>(sql, dimensions)[0] as number;
  }

  /** From the index's own folder, so that a project can move with both in it. */
  locate(folder: string): string {
    return relative(dirname(this.name), folder).replaceAll(sep, "/");
  }

  async write(digest: string, rows: Row[], file?: SourceFile): Promise<void> {
    const source = [file?.folder ?? null, file?.path ?? null, file?.version ?? null];
    this.#transaction(() => {
      const grow = "INSERT INTO scopes VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET size = size + ?2 RETURNING key";
      const scope = this.#column<number>(grow, digest, rows.length)[0] as number;
      if (file) this.#remove(scope, "folder = ? AND path = ?", file.folder, file.path);
      for (const { id } of rows) this.#remove(scope, "id = ?", id);
      const keys = rows.map(({ id, body, terms, vector }) => {
        const insert = "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key";
        const [key] = this.#column(insert, scope, id, ...source, vector ? blobOf(vector) : null, terms, body);
        if (vector) this.#all("INSERT INTO signs VALUES (?, ?, vector1bit(?))", scope, key, blobOf(signsOf(vector)));
        return key;
      });
      // FTS5 writes out its buffer when other statements come between its own, which is several times slower.
      for (const [at, { terms }] of rows.entries())
        this.#all("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", keys[at], scoped(scope, terms));
    });
  }

  async delete(digest: string, ids: string[]): Promise<number> {
    const scope = this.#keyOf(digest);
    return this.#transaction(() => ids.reduce((count, id) => count + this.#remove(scope, "id = ?", id), 0));
  }

  async bodies(digest: string): Promise<string[]> {
    const scope = this.#keyOf(digest);
    return this.#column("SELECT body FROM documents WHERE scope = ? ORDER BY key", scope);
  }

  async files(digest: string, folder: string): Promise<Omit<SourceFile, "folder">[]> {
    const scope = this.#keyOf(digest);
    return this.#all("SELECT DISTINCT path, version FROM documents WHERE scope = ? AND folder = ?", scope, folder);
  }

  async count(digest: string): Promise<number> {
    return this.#column<number>("SELECT size FROM scopes WHERE digest = ?", digest)[0] ?? 0;
  }

  async frequencies(digest: string, terms: string[], most: number): Promise<number[]> {
    const scope = this.#keyOf(digest);
    const sql = "SELECT count(*) FROM (SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT ?)";
    return terms.flatMap((term) => this.#column<number>(sql, phrase(scope, term), most));
  }

  async match(digest: string, { groups }: KeywordQuery, limit: number): Promise<number[]> {
    const scope = this.#keyOf(digest);
    const query = groups.map((terms) => `(${terms.map((term) => phrase(scope, term)).join(" OR ")})`).join(" AND ");
    const matches = `SELECT rowid AS key, bm25(keywords) AS cost FROM keywords WHERE keywords MATCH ? LIMIT ${MOST_RANKED}`;
    return this.#column(`SELECT key FROM (${matches}) ORDER BY cost LIMIT ?`, query, limit);
  }

  async nearest(digest: string, vector: Float32Array, limit: number, shortlist?: number): Promise<number[]> {
    const scope = this.#keyOf(digest);
    const inFull = (keys: string) =>
      `SELECT key FROM documents WHERE key IN (${keys}) ORDER BY vector_distance_cos(vector, ?) LIMIT ?`;
    const all = "SELECT key FROM signs WHERE scope = ?";
    if (!shortlist) return this.#column(inFull(all), scope, blobOf(vector), limit);
    const bySigns = `${all} ORDER BY vector_distance_cos(bits, vector1bit(?)) LIMIT ?`;
    return this.#column(inFull(bySigns), scope, blobOf(signsOf(vector)), shortlist, blobOf(vector), limit);
  }

  async read(digest: string, keys: number[], vector?: Float32Array): Promise<Candidate[]> {
    const scope = this.#keyOf(digest);
    // The plus keeps the planner from walking the whole scope's index.
    const sql = `
      SELECT body, terms, CASE WHEN ?1 IS NOT NULL THEN 1 - vector_distance_cos(vector, ?1) END AS similarity
      FROM documents WHERE key IN (SELECT value FROM json_each(?2)) AND +scope = ?3 ORDER BY key`;
    return this.#all(sql, vector ? blobOf(vector) : null, JSON.stringify(keys), scope);
  }

  async close(): Promise<void> {
    this.#statements.clear();
    this.#database.close();
  }

  /** A scope that was never written to gets 0, which no row has. */
  #keyOf(digest: string): number {
    return this.#column<number>("SELECT key FROM scopes WHERE digest = ?", digest)[0] ?? 0;
  }

  #remove(scope: number, condition: string, ...values: string[]): number {
    const found = `SELECT key, terms FROM documents WHERE scope = ? AND ${condition}`;
    const rows = this.#all<{ key: number; terms: string }>(found, scope, ...values);
    for (const { key, terms } of rows) {
      this.#all("INSERT INTO keywords (keywords, rowid, terms) VALUES ('delete', ?, ?)", key, scoped(scope, terms));
      this.#all("DELETE FROM signs WHERE scope = ? AND key = ?", scope, key);
      this.#all("DELETE FROM documents WHERE key = ?", key);
      this.#all("UPDATE scopes SET size = size - 1 WHERE key = ?", scope);
    }
    return rows.length;
  }

  #transaction<T>(work: () => T): T {
    this.#exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.#exec("COMMIT");
      return result;
    } catch (error) {
      if (this.#database.inTransaction) this.#exec("ROLLBACK");
      throw error;
    }
  }

  #exec(sql: string): void {
    this.#explaining(() => this.#database.exec(sql));
  }

  #all<T>(sql: string, ...values: unknown[]): T[] {
    return this.#explaining(() => {
      const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
      this.#statements.set(sql, statement);
      if (statement.columns().length > 0) return statement.all(values) as T[];
      statement.run(values);
      return [];
    });
  }

  #column<T>(sql: string, ...values: unknown[]): T[] {
    return this.#all<Record<string, T>>(sql, ...values).map((row) => Object.values(row)[0] as T);
  }

  #explaining<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      const advice = (isRecord(cause) && ADVICE[String(cause.code)]) || "Check the folder's rights and free space.";
      throw new Error(`Cannot use the index in ${this.name}: ${messageOf(cause)}. ${advice}`, { cause });
    }
  }
}
