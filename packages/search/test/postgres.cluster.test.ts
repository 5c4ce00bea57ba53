// Needs a server with pgvector: the system's, or one whose programs are in VECTOR_POSTGRES_BIN.
import { postgresIndex } from "conversable/search";
import pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startPostgres } from "../../../examples/cluster/servers.ts";
import { indexContract, largeIndexContract } from "./contract.ts";
import { closing, documentsOf, idsOf, topicEmbedder } from "./support.ts";

let server: Awaited<ReturnType<typeof startPostgres>>;
let pool: pg.Pool;
beforeAll(async () => {
  server = await startPostgres(process.env.VECTOR_POSTGRES_BIN);
  pool = new pg.Pool({ connectionString: server.url }).on("error", () => {});
});
afterAll(async () => {
  await pool?.end();
  await server?.remove();
});

let schemas = 0;
function newPlace() {
  const url = `${server.url}?schema=Test_${++schemas}`;
  return (options?) => postgresIndex(url, options);
}

indexContract(newPlace);
largeIndexContract(newPlace);

test("many clients make one index and replace the same documents at once", async () => {
  const open = newPlace();
  const indexes = await Promise.all(Array.from({ length: 6 }, () => closing(open({ embedder: topicEmbedder() }))));
  await Promise.all(indexes.map((index, at) => index.add(documentsOf({ a: `tea ${at}`, b: `tea ${at}` }))));
  const [a, b, ...rest] = await indexes[0].search("drink");
  expect([a.text, rest]).toEqual([b.text, []]);
});

test("a user who may not install pgvector is told so, and can search by keyword", async () => {
  await pool.query("CREATE ROLE plain LOGIN PASSWORD 'hunter2'");
  await pool.query("CREATE DATABASE plain OWNER plain");
  const url = `postgres://plain:hunter2@${new URL(server.url).host}/plain`;
  await expect(postgresIndex(url, { embedder: topicEmbedder() })).rejects.toThrow(/needs pgvector.*CREATE EXTENSION/);
  const index = await closing(postgresIndex(url));
  await index.add(documentsOf({ a: "Tea." }));
  expect(await idsOf(index.search("tea"))).toEqual(["a"]);
  await expect(postgresIndex(url.replace("hunter2", "wrong1"))).rejects.toThrow(/^(?!.*wrong1).*authentication failed/);
});

test("a reader needs only the right to select, and a newer format is refused", async () => {
  const options = { schema: "shared", embedder: topicEmbedder() };
  await (await closing(postgresIndex(server.url, options))).add(documentsOf({ a: "Tea." }));
  await pool.query(`CREATE ROLE reader LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA shared TO reader;
    GRANT SELECT ON ALL TABLES IN SCHEMA shared TO reader`);
  const reader = await closing(postgresIndex(`postgres://reader:p@${new URL(server.url).host}/postgres`, options));
  expect(await idsOf(reader.search("drink"))).toEqual(["a"]);
  await pool.query("UPDATE shared.search_settings SET format = 2");
  await expect(postgresIndex(server.url, options)).rejects.toThrow("has format 2");
});

test("an outage is named, and the index works again after it", async () => {
  const index = await closing(newPlace()());
  await index.add(documentsOf({ a: "Tea." }));
  await server.halt();
  await expect(index.search("tea")).rejects.toThrow(/PostgreSQL at 127.0.0.1.*server is running/);
  await server.start();
  expect(await idsOf(index.search("tea"))).toEqual(["a"]);
});
