import { isRecord, JournalError, loadOptional, messageOf } from "#core";

/** As much of `pg`'s `Pool` as a store uses, so that its types need not be installed. */
export type Pool = {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  readonly totalCount: number;
};

const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 60_000;

/** SQLSTATEs that pass: a lost connection, a conflict, no room, a shutdown, and a standby after a failover. */
const PASSING = /^(08|40|53|57|25006)/;
const NAME_TAKEN = "42P07";
/** Failures of the password or of TLS, which the client finds and so have no SQLSTATE. */
const HANDSHAKE = /^SASL|not support SSL|certificate/;

/** A pool, whose failures name the server and say whether they may pass. */
export class Database {
  /** Holds no password, so it is safe to print. */
  readonly name: string;
  readonly #source: URL | Pool;
  #own: Promise<Pool & { end(): Promise<void> }> | undefined;
  #isClosed = false;

  constructor(source: URL | Pool) {
    this.#source = source;
    this.name = source instanceof URL ? `PostgreSQL at ${source.host}${source.pathname}` : "PostgreSQL";
  }

  async query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    const pool = await this.#pool();
    try {
      return (await pool.query(text, values)).rows as Row[];
    } catch (cause) {
      throw this.#explain(cause);
    }
  }

  /** Ends a pool that was made here. A user's pool stays open. */
  async close(): Promise<void> {
    const own = this.#isClosed ? undefined : this.#own;
    this.#isClosed = true;
    await (await own?.catch(() => undefined))?.end();
  }

  #pool(): Pool | Promise<Pool> {
    const source = this.#source;
    // As an outage, it makes a draining worker's chats move on and not fail.
    if (this.#isClosed)
      throw new JournalError("unreachable", "This store was closed. Make another with postgresStore().");
    if (!(source instanceof URL)) return source;
    this.#own ??= loadOptional("postgresStore()", "pg", () => import("pg")).then(({ default: pg }) => {
      const pool = new pg.Pool({
        connectionString: source.href,
        connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
        query_timeout: QUERY_TIMEOUT_MS,
        keepAlive: true,
        allowExitOnIdle: true,
      });
      // A restart breaks idle connections. The pool drops them, and an unheard error would end the process.
      return pool.on("error", () => {});
    });
    return this.#own;
  }

  #explain(cause: unknown): Error {
    const { severity, code } = isRecord(cause) ? cause : {};
    // A refused connection to a name with several addresses has no message of its own.
    const detail = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause).replace(/\.$/, "");
    if (severity ? !PASSING.test(String(code)) : HANDSHAKE.test(detail)) {
      const fix = code === NAME_TAKEN ? 'Give the store another "schema".' : "Check the URL and the user's rights.";
      return new Error(`${this.name} refused the store: ${detail}. ${fix}`, { cause });
    }
    const fix = "Check the URL and that the server is running, then try again.";
    return new JournalError("unreachable", `${this.name} is unreachable: ${detail}. ${fix}`, { cause });
  }
}
