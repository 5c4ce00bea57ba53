import { busy, checkOptions, lastOf, preview, rules, type Store, startOfLast } from "#core";
import { locate } from "./address.ts";
import { Leases } from "./leases.ts";
import type { Pool } from "./pools.ts";
import { type Claim, damaged, Tables } from "./tables.ts";
import { PostgresWriter } from "./writer.ts";

/** A store that keeps chats in PostgreSQL. */
export type PostgresStore = Store & {
  /** Gives up its claims, and ends the pool unless it is yours. A process can exit without this. */
  close(): Promise<void>;
};

type Options = {
  /** Where its tables are. By default, the URL's `schema` parameter, or else "conversable". */
  schema?: string;
  /** How long a running chat waits for a server that has gone away. 60,000 by default. */
  outageMs?: number;
};

const MAX_ID_BYTES = 500;

/**
 * Keeps chats in PostgreSQL, for any number of processes. It connects, and creates its tables, on first use.
 *
 * @example
 * const thread = agent.thread({ store: postgresStore("postgres://app@localhost/shop"), chatId: "ada" });
 */
export function postgresStore(source: string | URL | Pool, options: Options = {}): PostgresStore {
  checkOptions("postgresStore()", options, { schema: rules.text, outageMs: rules.wholeNumber(0) });
  const { outageMs = 60_000 } = options;
  const { database, schema } = locate(source, options.schema);
  const tables = new Tables(database, schema);
  const leases = new Leases(tables);

  /** Runs `use` with the chat's claim, which it keeps unless that fails. */
  async function withClaim<T>(chatId: string, use: (claim: Claim) => Promise<T>): Promise<T> {
    const claim = await tables.claim(checked(chatId));
    if (!claim) throw busy(chatId);
    leases.keep(claim);
    return use(claim).catch(async (error) => {
      await leases.release(claim);
      throw error;
    });
  }

  return {
    async open(chatId, options) {
      const last = lastOf(options);
      return withClaim(chatId, async (claim) => {
        const skip = startOfLast(claim.length, last);
        const entries = await tables.read(chatId, skip, "high");
        // A tail that has lost rows could pass for a whole chat, or for a new one.
        if (skip > 0 && skip + entries.length < claim.length) throw damaged(chatId, skip + entries.length);
        return new PostgresWriter(entries, skip, { tables, leases, claim, outageMs });
      });
    },
    read: async (chatId, skip = 0) => tables.read(checked(chatId), skip),
    list: () => tables.list(),
    delete: (chatId) => withClaim(chatId, (claim) => tables.delete(claim).finally(() => leases.release(claim))),
    close: () => leases.releaseAll().then(() => database.close()),
  };
}

/** PostgreSQL has no NUL in text, and would make one id of any two that differ in half a surrogate pair. */
function checked(chatId: string): string {
  const fits = typeof chatId === "string" && chatId !== "" && Buffer.byteLength(chatId) <= MAX_ID_BYTES;
  if (fits && !/[\0\p{Surrogate}]/u.test(chatId)) return chatId;
  throw new TypeError(`The chat id ${preview(chatId)} cannot be stored. Use 1 to ${MAX_ID_BYTES} bytes of plain text.`);
}
