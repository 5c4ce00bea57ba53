// The cache with its `folder` option, which needs Node.
import { chmod, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Model } from "#core";
import { type CacheOptions, type ReplyStore, withCache } from "./cache.ts";

/**
 * Answers a request that `model` has answered before with the same reply, for no tokens.
 *
 * @example
 * const model = cachedModel(modelFromEnv(), { folder: ".cache/replies" });
 */
export function cachedModel(model: Model, options: CacheOptions = {}): Model {
  return withCache(model, options, (folder) => inFolder(resolve(folder)));
}

function inFolder(folder: string): ReplyStore {
  let isChecked = false;
  return {
    read: (key) => readFile(join(folder, `${key}.json`), "utf8").catch(() => undefined),
    async write(key, text) {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      if (!isChecked) await makePrivate(folder);
      isChecked = true;
      // Renaming is atomic, so another process never reads half a file.
      const draft = join(folder, `${crypto.randomUUID()}.tmp`);
      try {
        await writeFile(draft, text, { mode: 0o600 });
        await rename(draft, join(folder, `${key}.json`));
      } finally {
        await rm(draft, { force: true });
      }
    },
  };
}

/** A folder that holds other files too, or that is another user's, is left as it is. Each reply is private anyway. */
async function makePrivate(folder: string): Promise<void> {
  const isCacheAlone = (await readdir(folder)).every((name) => /^[\da-f-]{36,64}\.(json|tmp)$/.test(name));
  if (isCacheAlone) await chmod(folder, 0o700).catch(() => {});
}
