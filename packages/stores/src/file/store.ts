import { mkdir, readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { busy, lastOf, preview, type Store } from "#core";
import { claim, isClaimed } from "./claim.ts";
import { ClaimedFile } from "./claimed-file.ts";
import { ignoring } from "./errno.ts";
import { chatIdOf, fileNameOf } from "./names.ts";
import { readTail, readWhole } from "./read.ts";
import { FileWriter, writeError } from "./writer.ts";

/** A scheme, but not a Windows drive. */
export const URL_START: RegExp = /^\s*[a-z][\w+:]+:\/+/i;

const lockOf = (journal: string): string => `${journal}.lock`;

/**
 * Keeps each chat as a JSON Lines file in `folder`, which only its owner may read.
 *
 * @example
 * await agent.run("Refund me.", { store: fileStore("chats"), chatId: "order-17" });
 */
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

  async function claimChat(chatId: string): Promise<ClaimedFile> {
    const path = pathOf(chatId);
    await mkdir(root, { recursive: true, mode: 0o700 });
    const held = await claim(lockOf(path));
    if (!held) throw busy(chatId);
    return new ClaimedFile(path, held);
  }

  return {
    async open(chatId, options) {
      const last = lastOf(options);
      const file = await claimChat(chatId);
      try {
        await file.fence().catch((cause) => Promise.reject(writeError(file.path, cause)));
        return new FileWriter(file, await (last === undefined ? readWhole(file.path) : readTail(file.path, last)));
      } catch (error) {
        await file.close();
        throw error;
      }
    },
    read: async (chatId, skip) => (await readWhole(pathOf(chatId))).entries.slice(skip),
    async list() {
      const names = (await readdir(root).catch(ignoring("ENOENT"))) ?? [];
      return names.flatMap((name) => chatIdOf(name) ?? []).sort();
    },
    async delete(chatId) {
      const file = await claimChat(chatId);
      return file.delete().finally(() => file.close());
    },
  };
}

/** Whether a run holds a chat, and a version that changes whenever its journal does. */
export async function probeFile(folder: string, chatId: string): Promise<{ version: string; isHeld: boolean }> {
  const path = join(folder, fileNameOf(chatId));
  const isHeld = await isClaimed(lockOf(path)).catch(() => false);
  const file = await stat(path).catch(() => undefined);
  return { version: `${file?.ino} ${file?.size} ${file?.ctimeMs}`, isHeld };
}
