import { JournalError } from "#core";
import type { Database } from "./database.ts";

/** Version n is the first n of these. One that has been released is never changed. */
const MIGRATIONS = [
  (schema: string) => `
    CREATE SEQUENCE ${schema}.epochs;
    CREATE TABLE ${schema}.chats (
      id text COLLATE "C" PRIMARY KEY,
      length integer NOT NULL DEFAULT 0,
      epoch bigint NOT NULL DEFAULT nextval('${schema}.epochs'),
      held_until timestamptz NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now()
    ) WITH (fillfactor = 70);
    -- As jsonb, an entry would lose the order of its keys, and could not hold every string.
    CREATE TABLE ${schema}.entries (
      chat_id text COLLATE "C" REFERENCES ${schema}.chats ON DELETE CASCADE,
      position integer,
      entry text NOT NULL,
      PRIMARY KEY (chat_id, position)
    );`,
];

/** How many migrations a schema has had. Asking needs no right to create anything. */
export async function versionOf(database: Database, name: string): Promise<number> {
  const sql = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = $1 AND tablename = 'conversable_versions'";
  if ((await database.query(sql, [name])).length === 0) return 0;
  return (await database.query(`SELECT version FROM "${name}".conversable_versions`)).length;
}

/** Creates or upgrades the tables. Any number of processes may do so at once. */
export async function migrate(database: Database, name: string): Promise<void> {
  const version = await versionOf(database, name);
  if (version > MIGRATIONS.length) {
    const versions = `has version ${version}, and this version of conversable knows up to ${MIGRATIONS.length}`;
    throw new JournalError("newerFormat", `The schema "${name}" in ${database.name} ${versions}. Upgrade conversable.`);
  }
  if (version === MIGRATIONS.length) return;

  const schema = `"${name}"`;
  const steps = MIGRATIONS.map(
    (migration, at) => `
      IF NOT EXISTS (SELECT FROM ${schema}.conversable_versions WHERE version = ${at + 1}) THEN
        ${migration(schema)}
        INSERT INTO ${schema}.conversable_versions VALUES (${at + 1});
      END IF;`,
  );
  // One message is one transaction, so a client that dies or freezes leaves neither half a schema nor the lock held.
  await database.query(`
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SELECT pg_advisory_xact_lock(hashtext('conversable ${name}'));
    DO $$ BEGIN
      IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = '${name}') THEN CREATE SCHEMA ${schema}; END IF;
      CREATE TABLE IF NOT EXISTS ${schema}.conversable_versions (version integer PRIMARY KEY);
      ${steps.join("")}
    END $$`);
}
