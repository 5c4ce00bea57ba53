import { postgresStore } from "conversable/postgres";
import pg from "pg";
import { expect, test } from "vitest";
import { freePort } from "../../../examples/cluster/servers.ts";

test.each([
  [undefined, /is the variable set/],
  ["", /a Pool from pg, or a URL/],
  ["mysql://app:hunter2@localhost/db", /a Pool from pg, or a URL/],
  ["postgres://app:hunter2#1@localhost/db", /percent-encode/],
  ["postgres://app:12/hunter2@localhost/db", /percent-encode/],
  ["postgres://app:12?hunter2@localhost/db", /percent-encode/],
  ["postgres://app:hunter2@localhost/db?schema=a;b", /schema's name/],
  [new pg.Client({ password: "hunter2" }), /a Pool from pg/],
])("a bad source is refused at once, without its password (%#)", (source, message) => {
  expect(() => postgresStore(source)).toThrow(message);
  expect(() => postgresStore(source)).not.toThrow(/hunter2/);
});

test.each([" postgresql://localhost/db\n", "postgres://app@/db?host=/run/postgresql", "postgres://app:a@b@localhost"])(
  "%j is taken",
  (url) => expect(() => postgresStore(url)).not.toThrow(),
);

test("a server that is not there is named, and its password is not", async () => {
  const port = await freePort();
  const store = postgresStore(`postgres://app:hunter2@localhost:${port}/shop`);
  const error = await store.list().catch((thrown) => thrown);
  expect(error.code).toBe("unreachable");
  expect(error.message).toMatch(new RegExp(`^PostgreSQL at localhost:${port}/shop is unreachable: .*ECONNREFUSED`));
  expect(error.message).not.toContain("hunter2");
  await store.close();
  await expect(store.list()).rejects.toThrow("was closed");
});

test.each(["a\0b", "\ud800", "x".repeat(501)])("an id that PostgreSQL would change is refused (%#)", async (id) => {
  await expect(postgresStore("postgres://localhost:1/db").open(id)).rejects.toThrow("cannot be stored");
});
