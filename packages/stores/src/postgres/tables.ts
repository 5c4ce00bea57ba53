import { type JournalEntry, JournalError } from "#core";
import { parseEntry } from "../entry.ts";
import type { Probe } from "../probe.ts";
import type { Database } from "./database.ts";
import { migrate } from "./schema.ts";
import type { Priority } from "./semaphore.ts";

export const LEASE_MS = 5000;
/** From the clock, since `now()` is when the statement began, before any wait for a lock. */
const LEASE_END = `clock_timestamp() + interval '${LEASE_MS} milliseconds'`;
const RELEASED = "'-infinity'";
const PROBE = `created_at || ' ' || length AS version, held_until > now() AS "isHeld"`;

/** A writer's right to a chat. Each new claim has a higher epoch, which ends the one before it. */
export type Claim = {
  chatId: string;
  epoch: string;
  /** How many entries the chat had when it was claimed. */
  length: number;
};

export function damaged(chatId: string, position: number): JournalError {
  const problem = `entry ${position + 1} is missing or is not JSON. Restore it, or delete the chat.`;
  return new JournalError("damaged", `The journal of chat "${chatId}" is damaged: ${problem}`);
}

/**
 * The store's SQL. Each method is one statement, so a client that freezes is never holding a lock. Those of a claimed
 * chat have priority, so that under load chats finish before more are opened.
 */
export class Tables {
  readonly #database: Database;
  readonly #schema: string;
  readonly #chats: string;
  readonly #entries: string;
  #migrated: Promise<void> | undefined;

  constructor(database: Database, schema: string) {
    this.#database = database;
    this.#schema = schema;
    this.#chats = `"${schema}".chats`;
    this.#entries = `"${schema}".entries`;
  }

  /**
   * Gives nothing while another's lease lasts, and then only reads, so that it can be polled. `ON CONFLICT` alone would
   * lock the row each time, which costs a commit and makes the holder's renewal skip it.
   */
  async claim(chatId: string): Promise<Claim | undefined> {
    const [row] = await this.#query<{ epoch: string; length: number }>(
      `INSERT INTO ${this.#chats} AS chat (id, held_until) SELECT $1::text, ${LEASE_END}
       WHERE NOT EXISTS (SELECT FROM ${this.#chats} WHERE id = $1 AND held_until >= now())
       ON CONFLICT (id) DO UPDATE SET epoch = excluded.epoch, held_until = excluded.held_until
       WHERE chat.held_until < now() RETURNING epoch::text, length`,
      [chatId],
    );
    return row && { chatId, epoch: row.epoch, length: Number(row.length) };
  }

  /** One locked row must not hold up the others, and nobody can claim it meanwhile. */
  async renew(claims: Claim[]): Promise<void> {
    await this.#database.queryAtOnce(
      `UPDATE ${this.#chats} SET held_until = ${LEASE_END} WHERE id IN (
         SELECT id FROM ${this.#chats} AS chat JOIN unnest($1::text[], $2::bigint[]) AS claim (id, epoch) USING (id, epoch)
         WHERE held_until > ${RELEASED} FOR NO KEY UPDATE OF chat SKIP LOCKED)`,
      [claims.map(({ chatId }) => chatId), claims.map(({ epoch }) => epoch)],
    );
  }

  /** Gives false if the claim has ended. It is safe to repeat when its answer was lost. */
  async append({ chatId, epoch }: Claim, position: number, entry: string): Promise<boolean> {
    const rows = await this.#query(
      `WITH held AS (
         UPDATE ${this.#chats} SET length = $3 + 1, held_until = ${LEASE_END}
         WHERE id = $1 AND epoch = $2 AND held_until > ${RELEASED} AND length IN ($3, $3 + 1) RETURNING id
       ), added AS (INSERT INTO ${this.#entries} SELECT id, $3, $4 FROM held ON CONFLICT DO NOTHING)
       SELECT id FROM held`,
      [chatId, epoch, position, entry],
      "high",
    );
    return rows.length > 0;
  }

  /** A chat that is still empty leaves no row. */
  async release({ chatId, epoch }: Claim): Promise<void> {
    await this.#query(
      `WITH emptied AS (DELETE FROM ${this.#chats} WHERE id = $1 AND epoch = $2 AND length = 0)
       UPDATE ${this.#chats} SET held_until = ${RELEASED} WHERE id = $1 AND epoch = $2 AND length > 0`,
      [chatId, epoch],
      "high",
    );
  }

  /** Gives whether the chat had entries. */
  async delete({ chatId, epoch }: Claim): Promise<boolean> {
    const sql = `DELETE FROM ${this.#chats} WHERE id = $1 AND epoch = $2 RETURNING length`;
    const [row] = await this.#query<{ length: number }>(sql, [chatId, epoch], "high");
    return Number(row?.length) > 0;
  }

  async read(chatId: string, skip: number, priority?: Priority): Promise<JournalEntry[]> {
    const rows = await this.#query<{ position: number; entry: string }>(
      `SELECT position, entry FROM ${this.#entries} WHERE chat_id = $1 AND position >= $2 ORDER BY position`,
      [chatId, skip],
      priority,
    );
    return rows.map(({ position, entry }, at) => {
      const parsed = Number(position) === skip + at && parseEntry(entry);
      if (parsed) return parsed;
      throw damaged(chatId, skip + at);
    });
  }

  async list(): Promise<string[]> {
    const rows = await this.#query<{ id: string }>(`SELECT id FROM ${this.#chats} WHERE length > 0 ORDER BY id`);
    return rows.map(({ id }) => id);
  }

  async probe(chatId: string): Promise<Probe> {
    const [row] = await this.#query<Probe>(`SELECT ${PROBE} FROM ${this.#chats} WHERE id = $1`, [chatId]);
    return row ?? { version: "", isHeld: false };
  }

  /** The same for every chat, by id. */
  async probeAll(): Promise<Map<string, Probe>> {
    const sql = `SELECT id, ${PROBE} FROM ${this.#chats} WHERE length > 0`;
    return new Map((await this.#query<Probe & { id: string }>(sql)).map((row) => [row.id, row]));
  }

  async #query<Row>(text: string, values?: unknown[], priority?: Priority): Promise<Row[]> {
    this.#migrated ??= migrate(this.#database, this.#schema).catch((error) => {
      this.#migrated = undefined;
      throw error;
    });
    await this.#migrated;
    return this.#database.query(text, values, priority);
  }
}
