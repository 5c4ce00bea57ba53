import { mkdir, readdir, readFile, unlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { preview, type Store } from "#core";
import { busy } from "../busy.ts";
import { type Claim, claim } from "./claim.ts";
import { ignoring } from "./errno.ts";
import { type Parsed, parseLines } from "./lines.ts";
import { chatIdOf, fileNameOf } from "./names.ts";
import { FileWriter } from "./writer.ts";

/** A scheme, but not a Windows drive. */
export const URL_START: RegExp = /^\s*[a-z][\w+:]+:\/+/i;

/** Keeps each chat as a JSON Lines file in `folder`, which only its owner may read. */
export function fileStore(folder: string | URL): Store {
  if (!(folder instanceof URL) && (typeof folder !== "string" || folder === "")) {
    throw new TypeError(`fileStore() takes a folder, such as fileStore("chats"), not ${preview(folder)}.`);
  }
  // It would make a folder, with any password in its name.
  if (typeof folder === "string" && URL_START.test(folder)) {
    throw new TypeError(
      `fileStore() takes a folder, not the URL ${preview(folder)}. For a database, use postgresStore().`,
    );
  }
  const root = resolve(folder instanceof URL ? fileURLToPath(folder) : folder);
  const pathOf = (chatId: string) => join(root, fileNameOf(chatId));

  async function load(path: string): Promise<Parsed> {
    return parseLines((await readFile(path).catch(ignoring("ENOENT"))) ?? Buffer.alloc(0), path);
  }

  async function claimChat(chatId: string): Promise<Claim> {
    const lock = `${pathOf(chatId)}.lock`;
    await mkdir(root, { recursive: true, mode: 0o700 });
    const held = await claim(lock);
    if (!held) throw busy(chatId);
    return held;
  }

  return {
    async open(chatId) {
      const held = await claimChat(chatId);
      try {
        return new FileWriter(pathOf(chatId), held, await load(pathOf(chatId)));
      } catch (error) {
        await held.release();
        throw error;
      }
    },
    read: async (chatId, skip) => (await load(pathOf(chatId))).entries.slice(skip),
    async list() {
      const names = (await readdir(root).catch(ignoring("ENOENT"))) ?? [];
      return names.flatMap((name) => chatIdOf(name) ?? []).sort();
    },
    async delete(chatId) {
      const held = await claimChat(chatId);
      const removed = await unlink(pathOf(chatId))
        .then(() => true, ignoring("ENOENT"))
        .finally(held.release);
      return removed ?? false;
    },
  };
}
