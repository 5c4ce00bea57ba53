import { postgresStore } from "conversable/postgres";
import pg from "pg";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { startPostgres } from "../../../examples/cluster/servers.ts";

/** A server for the file's tests. Each `fresh()` is an empty schema in it. */
export function usePostgres() {
  let schemas = 0;
  let pool: pg.Pool;
  const postgres = {
    server: undefined,
    sql: async (text, values) => (await pool.query(text, values)).rows,
    fresh(options) {
      const schema = `test_${++schemas}`;
      const url = `${postgres.server.url}?schema=${schema}`;
      return { schema, url, store: storeAt(url, options) };
    },
  };
  beforeAll(async () => {
    postgres.server = await startPostgres();
    pool = new pg.Pool({ connectionString: postgres.server.url }).on("error", () => {});
  });
  afterAll(async () => {
    await pool?.end();
    await postgres.server?.remove();
  });
  return postgres;
}

export function storeAt(source, options) {
  const store = postgresStore(source, options);
  onTestFinished(() => store.close());
  return store;
}
