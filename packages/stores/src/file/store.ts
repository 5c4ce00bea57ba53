import { mkdir, readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { busy, lastOf, preview, type Store } from "#core";
import { claim } from "./claim.ts";
import { ClaimedFile } from "./claimed-file.ts";
import { ignoring } from "./errno.ts";
import { FileFollower } from "./follower.ts";
import { chatIdOf, fileNameOf, lockOf } from "./names.ts";
import { readTail, readWhole } from "./read.ts";
import { FileWriter, writeError } from "./writer.ts";

/** A scheme, but not a Windows drive. */
export const URL_START: RegExp = /^\s*[a-z][\w+:]+:\/+/i;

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
  const follower = new FileFollower();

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
    async read(chatId, skip) {
      const path = pathOf(chatId);
      return skip === undefined ? (await readWhole(path)).entries : follower.read(path, skip);
    },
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
