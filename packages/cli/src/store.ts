import { existsSync, statSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Library } from "../../inspector/src/index.ts";
import { STALE_MS } from "../../stores/src/file/claim.ts";
import { fileNameOf } from "../../stores/src/file/names.ts";
import { fileStore } from "../../stores/src/index.ts";

export type StoreOptions = { store: string; json?: boolean };

export function checkFolder(folder: string, { mayBeNew = false }: { mayBeNew?: boolean } = {}): void {
  const exists = existsSync(folder);
  if (exists ? statSync(folder).isDirectory() : mayBeNew) return;
  const problem = exists ? `${resolve(folder)} is not a folder` : `There is no folder ${resolve(folder)}`;
  throw new Error(`${problem}. Give --store the folder that your program gives to fileStore().`);
}

/** The chats of a `fileStore`, whose folder must exist. */
export function openFolder(folder: string): Library {
  checkFolder(folder);
  const statOf = (path: string) => stat(path).catch(() => undefined);
  return new Library({
    store: fileStore(folder),
    async probe(chatId) {
      const path = join(folder, fileNameOf(chatId));
      const claims = await readdir(`${path}.lock`).catch(() => []);
      const beats = await Promise.all(claims.map((name) => statOf(join(`${path}.lock`, name))));
      const file = await statOf(path);
      return {
        version: `${file?.ino} ${file?.size} ${file?.ctimeMs}`,
        isHeld: beats.some((beat) => beat && Date.now() - beat.mtimeMs < STALE_MS),
      };
    },
  });
}

export const noChatsIn = (folder: string): string => `There are no chats in ${resolve(folder)} yet.`;

/** The chat with this id, or else the only one whose id starts so. */
export async function findChat({ store }: Library, given: string): Promise<string> {
  const ids = await store.list();
  if (ids.includes(given)) return given;
  const [only, ...others] = ids.filter((id) => given !== "" && id.startsWith(given));
  if (only === undefined)
    throw new Error(`The store has no chat "${given}". \`conversable list\` shows those that it has.`);
  if (others.length > 0)
    throw new Error(`${others.length + 1} chats have an id that starts with "${given}". Give more of it.`);
  return only;
}
