import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Store } from "#core";
import { ChatReader, type Journals } from "../../inspector/src/index.ts";
import { probeFile, probeFolder, readInBulk } from "../../stores/src/file/scan.ts";
import { fileStore, URL_START } from "../../stores/src/file/store.ts";
import { isPostgresUrl, locate } from "../../stores/src/postgres/address.ts";
import { postgresStore } from "../../stores/src/postgres/index.ts";
import { versionOf } from "../../stores/src/postgres/schema.ts";
import { Tables } from "../../stores/src/postgres/tables.ts";

export type StoreOptions = { store: string; json?: boolean };

/** The store that --store names, which need not exist yet. */
export function storeAt(where: string): Store {
  if (isPostgresUrl(where)) return postgresStore(where);
  const [scheme] = URL_START.exec(where) ?? [];
  if (scheme) throw new Error(`--store takes a folder or a postgres:// URL, not one that starts with ${scheme}.`);
  if (existsSync(where) && !statSync(where).isDirectory()) throw noFolder(`${resolve(where)} is not a folder`);
  return fileStore(where);
}

const noFolder = (problem: string): Error =>
  new Error(`${problem}. Give --store the folder that your program gives to fileStore().`);

/** The chats of a store that exists, so that a slip in --store creates nothing. */
export async function openReader(where: string): Promise<ChatReader> {
  const store = storeAt(where);
  return new ChatReader({ store, ...(isPostgresUrl(where) ? await databaseProbes(where) : folderProbes(where)) });
}

type Probes = Omit<Journals, "store">;

async function databaseProbes(url: string): Promise<Probes> {
  const { database, schema } = locate(url);
  if ((await versionOf(database, schema)) === 0) {
    const fix = "Give --store the URL that your program gives to postgresStore(), with ?schema= if it names one.";
    throw new Error(`${database.name} has no chats in the schema "${schema}". ${fix}`);
  }
  const tables = new Tables(database, schema);
  return { probe: (chatId) => tables.probe(chatId), probeAll: () => tables.probeAll() };
}

function folderProbes(folder: string): Probes {
  if (!existsSync(folder)) throw noFolder(`There is no folder ${resolve(folder)}`);
  return {
    probe: (chatId) => probeFile(folder, chatId),
    probeAll: () => probeFolder(folder),
    readInBulk: (chatId) => readInBulk(folder, chatId),
  };
}

export const noChatsIn = (where: string): string =>
  `There are no chats in ${isPostgresUrl(where) ? locate(where).database.name : resolve(where)} yet.`;

/** The chat with this id, or else the only one whose id starts so. */
export async function findChat({ store }: ChatReader, given: string): Promise<string> {
  const ids = await store.list();
  if (ids.includes(given)) return given;
  const [only, ...others] = ids.filter((id) => given !== "" && id.startsWith(given));
  if (only === undefined)
    throw new Error(`The store has no chat "${given}". \`conversable list\` shows those that it has.`);
  if (others.length > 0)
    throw new Error(`${others.length + 1} chats have an id that starts with "${given}". Give more of it.`);
  return only;
}
