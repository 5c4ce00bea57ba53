import type { Pool } from "pg";
import { isRecord, loadOptional, messageOf } from "#core";
import type { Candidate, Engine, KeywordQuery, Row, Settings, SourceFile } from "./engine.ts";
import { MOST_RANKED, signsOf } from "./engine.ts";

type Query = <T>(sql: string, values?: unknown[]) => Promise<T[]>;

// What every search scans is in narrow tables of its own.
const tablesIn = (schema: string): string => `
  CREATE TABLE ${schema}.search_settings (format integer NOT NULL, embedder text, dimensions integer);
  CREATE TABLE ${schema}.search_documents (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, scope uuid NOT NULL, id uuid NOT NULL,
    folder text, path text, version text, terms text NOT NULL, body text NOT NULL, UNIQUE (scope, id)
  );
  CREATE INDEX ON ${schema}.search_documents (scope, folder, md5(path)) WHERE folder IS NOT NULL;
  CREATE TABLE ${schema}.search_keywords (
    key bigint PRIMARY KEY REFERENCES ${schema}.search_documents ON DELETE CASCADE,
    length integer NOT NULL, terms tsvector NOT NULL
  );
  CREATE INDEX ON ${schema}.search_keywords USING gin (terms) WITH (gin_pending_list_limit = 256);
  CREATE TABLE ${schema}.search_signs (
    key bigint PRIMARY KEY REFERENCES ${schema}.search_documents ON DELETE CASCADE,
    scope uuid NOT NULL, bits varbit NOT NULL
  );
  CREATE INDEX ON ${schema}.search_signs (scope);`;

const ROWS_PER_INSERT = 500;

const ADVICE: Record<string, string> = {
  "42501": "Have an administrator grant the right, or open the index once with their account.",
  "54000": "Split the document into passages.",
};

const textOf = (vector: Float32Array): string => `[${vector.join()}]`;
const bitsOf = (vector: Float32Array): string => Array.from(signsOf(vector), (sign) => (sign > 0 ? 1 : 0)).join("");
/** The scope is one more term of each row, which no word can equal. */
const scopeTerm = (scope: string): string => `#${scope}`;
const tsquery = (scope: string, groups: string[][]): string =>
  [[scopeTerm(scope)], ...groups].map((terms) => `(${terms.map((term) => `'${term}'`).join(" | ")})`).join(" & ");

/** Connects to PostgreSQL. `schema` must be safe to quote as a name. */
export async function postgresEngine(url: string, schema: string): Promise<Engine> {
  const { default: pg } = await loadOptional("postgresIndex()", "pg", () => import("pg"));
  const { host, port, database } = new pg.Client(url);
  const limits = { connectionTimeoutMillis: 10_000, query_timeout: 60_000 };
  const pool = new pg.Pool({ ...limits, connectionString: url, keepAlive: true, allowExitOnIdle: true });
  // A restart breaks connections. The pool drops them, and an unheard error would end the process.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return new PostgresEngine(pool, schema, `the schema "${schema}" of PostgreSQL at ${host}:${port}/${database}`);
}

class PostgresEngine implements Engine {
  readonly name: string;
  readonly #pool: Pool;
  readonly #schema: string;
  /** The schema that pgvector is installed in, which need not be on the search path. */
  #pgvector = "";

  constructor(pool: Pool, schema: string, name: string) {
    this.name = name;
    this.#pool = pool;
    this.#schema = `"${schema}"`;
  }

  open({ format, embedder }: Settings): Promise<Settings> {
    const schema = this.#schema;
    return this.#transaction("open", async (query) => {
      // Asking first means that a user with no right to create anything can open an index that is there.
      const has = async (sql: string) => (await query(`${sql} = $1::text`, [schema.slice(1, -1)])).length > 0;
      if (!(await has("SELECT FROM pg_tables WHERE tablename = 'search_settings' AND schemaname"))) {
        if (!(await has("SELECT FROM pg_namespace WHERE nspname"))) await query(`CREATE SCHEMA ${schema}`);
        await query(tablesIn(schema));
        if (embedder !== null) {
          const type = `${await this.#findPgvector(query)}.vector`;
          await query(`ALTER TABLE ${schema}.search_documents ADD vector ${type}, ALTER vector SET STORAGE MAIN`);
        }
        await query(`INSERT INTO ${schema}.search_settings VALUES ($1, $2)`, [format, embedder]);
      }
      const settings = (await query<Settings>(`SELECT * FROM ${schema}.search_settings`))[0] as Settings;
      if (settings.embedder !== null) this.#pgvector = await this.#findPgvector(query);
      return settings;
    });
  }

  async claimDimensions(dimensions: number): Promise<number> {
    const sql = `UPDATE ${this.#schema}.search_settings SET dimensions = coalesce(dimensions, $1) RETURNING dimensions`;
    return (await this.#numbers(sql, [dimensions]))[0] as number;
  }

  locate(folder: string): string {
    return folder;
  }

  write(scope: string, rows: Row[], file?: SourceFile): Promise<void> {
    const schema = this.#schema;
    const [vectorColumn, vectorValue] = this.#pgvector ? [", vector", `, vector::${this.#pgvector}.vector`] : ["", ""];
    const remove = `DELETE FROM ${schema}.search_documents WHERE scope = $1`;
    const insert = `
      WITH given AS (
        SELECT * FROM json_to_recordset($1) AS (id uuid, body text, terms text, vector text, bits varbit)
      ), documents AS (
        INSERT INTO ${schema}.search_documents (scope, id, folder, path, version, terms, body${vectorColumn})
        SELECT $2::uuid, id, $3, $4, $5, terms, body${vectorValue} FROM given RETURNING key, id
      ), signs AS (
        INSERT INTO ${schema}.search_signs
        SELECT key, $2::uuid, bits FROM documents JOIN given USING (id) WHERE bits IS NOT NULL
      )
      INSERT INTO ${schema}.search_keywords
      SELECT key, length(terms), array_to_tsvector(string_to_array(terms, ' ') || $6::text)
      FROM documents JOIN given USING (id)`;
    return this.#transaction(scope, async (query) => {
      if (file) await query(`${remove} AND folder = $2 AND md5(path) = md5($3)`, [scope, file.folder, file.path]);
      await query(`${remove} AND id = ANY ($2)`, [scope, rows.map(({ id }) => id)]);
      for (let at = 0; at < rows.length; at += ROWS_PER_INSERT) {
        const given = rows
          .slice(at, at + ROWS_PER_INSERT)
          .map(({ vector, ...row }) => ({ ...row, ...(vector && { vector: textOf(vector), bits: bitsOf(vector) }) }));
        await query(insert, [JSON.stringify(given), scope, file?.folder, file?.path, file?.version, scopeTerm(scope)]);
      }
    });
  }

  delete(scope: string, ids: string[]): Promise<number> {
    const sql = `DELETE FROM ${this.#schema}.search_documents WHERE scope = $1 AND id = ANY ($2) RETURNING key`;
    return this.#transaction(scope, async (query) => (await query(sql, [scope, ids])).length);
  }

  async bodies(scope: string): Promise<string[]> {
    const sql = `SELECT body FROM ${this.#schema}.search_documents WHERE scope = $1 ORDER BY key`;
    return (await this.#query<{ body: string }>(sql, [scope])).map(({ body }) => body);
  }

  files(scope: string, folder: string): Promise<Omit<SourceFile, "folder">[]> {
    const sql = `SELECT DISTINCT path, version FROM ${this.#schema}.search_documents WHERE scope = $1 AND folder = $2`;
    return this.#query(sql, [scope, folder]);
  }

  async count(scope: string): Promise<number> {
    const sql = `SELECT count(*) FROM ${this.#schema}.search_documents WHERE scope = $1`;
    return (await this.#numbers(sql, [scope]))[0] as number;
  }

  frequencies(scope: string, terms: string[], most: number): Promise<number[]> {
    const matches = `SELECT FROM ${this.#schema}.search_keywords WHERE terms @@ query LIMIT $2`;
    const sql = `SELECT (SELECT count(*) FROM (${matches}) AS matches) FROM unnest($1::tsquery[]) AS query`;
    return this.#numbers(sql, [terms.map((term) => tsquery(scope, [[term]])), most]);
  }

  /** PostgreSQL's own ranking takes no account of how rare a term is. */
  match(scope: string, { groups, weights }: KeywordQuery, limit: number): Promise<number[]> {
    const terms = [...new Set(groups.flat())];
    const score = terms.map((_, at) => `(terms @@ $${2 * at + 3}::tsquery)::int * $${2 * at + 4}::real`).join(" + ");
    const matches = `SELECT * FROM ${this.#schema}.search_keywords WHERE terms @@ $1::tsquery LIMIT ${MOST_RANKED}`;
    const sql = `SELECT key FROM (${matches}) AS matches ORDER BY ${score} DESC, length, key LIMIT $2`;
    const scores = terms.flatMap((term) => [`'${term}'`, weights.get(term)]);
    return this.#numbers(sql, [tsquery(scope, groups), limit, ...scores]);
  }

  nearest(scope: string, vector: Float32Array, limit: number, shortlist?: number): Promise<number[]> {
    const inFull = (condition: string) =>
      `SELECT key FROM ${this.#schema}.search_documents WHERE ${condition} ORDER BY ${this.#distanceTo("$2")} LIMIT $3`;
    const values = [scope, textOf(vector), limit];
    if (!shortlist) return this.#numbers(inFull("scope = $1"), values);
    const bySigns = `SELECT key FROM ${this.#schema}.search_signs WHERE scope = $1 ORDER BY bit_count(bits # $4::varbit) LIMIT $5`;
    return this.#numbers(inFull(`key = ANY (ARRAY(${bySigns}))`), [...values, bitsOf(vector), shortlist]);
  }

  read(scope: string, keys: number[], vector?: Float32Array): Promise<Candidate[]> {
    const sql = `
      SELECT body, terms, ${vector ? `1 - (${this.#distanceTo("$3")})` : "NULL"} AS similarity
      FROM ${this.#schema}.search_documents WHERE scope = $1 AND key = ANY ($2) ORDER BY key`;
    return this.#query(sql, [scope, keys, ...(vector ? [textOf(vector)] : [])]);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  #distanceTo(parameter: string): string {
    return `vector OPERATOR(${this.#pgvector}.<=>) ${parameter}::${this.#pgvector}.vector`;
  }

  async #findPgvector(query: Query): Promise<string> {
    const sql = "SELECT extnamespace::regnamespace::text AS schema FROM pg_extension WHERE extname = 'vector'";
    const [found] = await query<{ schema: string }>(sql);
    if (found) return found.schema;
    await query("CREATE EXTENSION vector").catch(({ cause }) => {
      const fix = "Install pgvector on the server, and have an administrator run: CREATE EXTENSION vector;";
      throw new Error(`An index with an embedder needs pgvector: ${messageOf(cause)}. ${fix}`, { cause });
    });
    return this.#findPgvector(query);
  }

  /** Transactions with the same `lock` take turns, across processes. */
  async #transaction<T>(lock: string, work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect().catch((cause) => this.#fail(cause));
    const query: Query = (sql, values) => this.#query(sql, values, client);
    try {
      // A process that freezes must not keep the lock.
      await query("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'");
      await query("SELECT pg_advisory_xact_lock(hashtext($1))", [`conversable search ${lock}`]);
      const result = await work(query);
      await query("COMMIT");
      client.release();
      return result;
    } catch (error) {
      // Ending the connection rolls back, whatever state it is in.
      client.release(true);
      throw error;
    }
  }

  async #query<T>(sql: string, values?: unknown[], on: Pick<Pool, "query"> = this.#pool): Promise<T[]> {
    return (await on.query(sql, values).catch((cause) => this.#fail(cause))).rows;
  }

  async #numbers(sql: string, values: unknown[]): Promise<number[]> {
    return (await this.#query<object>(sql, values)).map((row) => Number(Object.values(row)[0]));
  }

  #fail(cause: unknown): never {
    // A refused connection to a name with several addresses has no message of its own.
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    const advice = (isRecord(cause) && ADVICE[String(cause.code)]) || "Check the URL, and that the server is running.";
    throw new Error(`Cannot use the index in ${this.name}: ${reason}. ${advice}`, { cause });
  }
}
