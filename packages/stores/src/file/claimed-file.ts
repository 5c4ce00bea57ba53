import { constants } from "node:fs";
import { copyFile, type FileHandle, open, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { JournalError } from "#core";
import type { Claim } from "./claim.ts";
import { ignoring } from "./errno.ts";

/**
 * Every change to a journal, made so that a writer which has lost its claim cannot make it, wherever it stalled:
 *
 * - The journal's name changes hands only by a rename through the claim's folder, which is gone with the claim.
 * - Whoever follows a revoked claim first replaces the journal with a copy, so older handles reach a nameless file.
 * - A file is only ever appended to, so a copy taken at any moment is a prefix of it.
 * - An append counts only if the claim is still held after it, which puts it before any copy.
 */
export class ClaimedFile {
  readonly path: string;
  readonly #claim: Claim;
  #handle: FileHandle | undefined;

  constructor(path: string, claim: Claim) {
    this.path = path;
    this.#claim = claim;
  }

  /** Shuts out the writers whose claims were revoked. It must come before the journal is read. */
  fence(): Promise<void> {
    return this.#claim.fence(() => this.rewrite().catch(ignoring("ENOENT")));
  }

  /** Replaces the journal with a copy of its first `length` bytes, or of all. With 0, it need not exist. */
  rewrite(length?: number): Promise<void> {
    return this.#whileHeld(async () => {
      const draft = join(this.#claim.folder, "draft");
      if (length !== 0) await copyFile(this.path, draft, constants.COPYFILE_FICLONE);
      const copy = await open(draft, length === 0 ? "w" : "r+", 0o600);
      try {
        if (length) await copy.truncate(length);
        if (length !== 0) await copy.datasync();
      } finally {
        await copy.close();
      }
      await rename(draft, this.path);
      await syncFolder(dirname(this.path));
    });
  }

  async append(text: string | Iterable<string>, { sync }: { sync: boolean }): Promise<void> {
    // A handle opened under the claim cannot be to a later holder's copy.
    await this.#whileHeld(async () => {
      this.#handle ??= await open(this.path, constants.O_WRONLY | constants.O_APPEND);
    });
    await this.#whileHeld(async () => {
      await writeFile(this.#handle as FileHandle, text);
      if (sync) await this.sync();
    });
  }

  async sync(): Promise<void> {
    await this.#handle?.datasync();
  }

  /** Gives whether there was a journal. */
  async delete(): Promise<boolean> {
    const moved = rename(this.path, join(this.#claim.folder, "deleted"));
    const existed = await moved.then(() => true, ignoring("ENOENT"));
    if (!existed) this.#checkClaim();
    // Older handles now reach a nameless file, so there is nothing to copy.
    await this.#claim.fence(async () => {});
    return existed ?? false;
  }

  async close(): Promise<void> {
    await Promise.all([this.#handle?.close(), this.#claim.release()]);
  }

  /** The outcome of `work`, if the claim is still held when it ends. */
  #whileHeld<T>(work: () => Promise<T>): Promise<T> {
    return work().finally(() => this.#checkClaim());
  }

  #checkClaim(): void {
    if (this.#claim.isHeld()) return;
    throw new JournalError(
      "busy",
      `Another run took over ${this.path} while this one was unresponsive, so this one has stopped.`,
    );
  }
}

/** A new name survives a power cut only once its folder is synced. Windows neither needs nor allows this. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path, "r");
  await folder
    .sync()
    .catch(ignoring("EINVAL"))
    .finally(() => folder.close());
}
