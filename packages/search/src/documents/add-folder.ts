import { readFile, realpath, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { checkOptions, isRecord, messageOf, preview, rules } from "#core";
import { signalRule } from "../checks.ts";
import type { Collection } from "../collection.ts";
import { digestOf } from "../digest.ts";
import type { FolderOptions, FolderReport } from "../types.ts";
import { type FilePassage, readerFor } from "./formats.ts";
import { folderProgress } from "./progress.ts";
import { type Listing, walk } from "./walk.ts";

const LARGEST_FILE_MB = 50;

const RULES = {
  scope: rules.name,
  name: rules.name,
  onProgress: rules.callback,
  silent: rules.flag,
  signal: signalRule,
};

/** Each file is one transaction, so a run that is cut off leaves whole files, and the next does the rest. */
export async function addFolder(collection: Collection, given: string, options: FolderOptions): Promise<FolderReport> {
  if (rules.name(given)) throw new TypeError(`addFolder() takes the path of a folder, not ${preview(given)}.`);
  checkOptions("addFolder()", options, RULES);
  const { scope, name = basename(resolve(given)), signal } = options;
  const { root, files, ignored, failed } = await listFolder(given);
  const folder = options.name === undefined ? `path:${collection.locate(root)}` : `name:${name}`;
  const known = await collection.files(scope, folder);
  const report: FolderReport = { added: [], updated: [], removed: [], unchanged: [], ignored, failed };

  async function update(path: string): Promise<void> {
    const change = await readChange(join(root, path), known.get(path)).catch((error) => {
      failed.push({ file: path, reason: messageOf(error) });
    });
    if (!change) return;
    const { version, passages } = change;
    // An empty file has nothing in the index, before or after.
    if (!passages || (passages.length === 0 && !known.has(path))) return void report.unchanged.push(path);
    const documents = passages.map(({ text, ...place }, at) => ({
      // The digest tells apart two folders of one name.
      id: `${name}/${path}#${at + 1}@${digestOf(folder).slice(0, 8)}`,
      text,
      metadata: { source: `${name}/${path}`, ...place },
    }));
    await collection.replaceFile(scope, { folder, path, version }, documents, signal);
    report[known.has(path) ? "updated" : "added"].push(path);
  }

  const present = new Set([...files, ...failed.map(({ file }) => file)]);
  for (const path of known.keys()) {
    // What is in a subfolder that cannot be listed has not gone away.
    if (present.has(path) || failed.some(({ file }) => path.startsWith(`${file}/`))) continue;
    await collection.replaceFile(scope, { folder, path, version: "" }, [], signal);
    report.removed.push(path);
  }
  const progress = folderProgress(given, options);
  try {
    for (const [at, path] of files.entries()) {
      signal?.throwIfAborted();
      await update(path);
      progress.onFile({ file: path, done: at + 1, total: files.length });
    }
  } catch (error) {
    progress.end();
    throw error;
  }
  progress.end(report);
  return report;
}

/** A missing folder is an error, since to take it for an empty one would erase its passages. */
async function listFolder(given: string): Promise<Listing & { root: string }> {
  try {
    const root = await realpath(given);
    return { root, ...(await walk(root)) };
  } catch (cause) {
    const reasons: Record<string, string> = { ENOENT: "there is no such folder", ENOTDIR: "it is not a folder" };
    const reason = (isRecord(cause) && reasons[String(cause.code)]) || messageOf(cause);
    throw new Error(`addFolder() cannot read ${resolve(given)}: ${reason}.`, { cause });
  }
}

/** Gives no passages if the file is still at `known`. Content decides, since copies and checkouts falsify dates. */
async function readChange(file: string, known?: string): Promise<{ version: string; passages?: FilePassage[] }> {
  const stats = await stat(file);
  if (!stats.isFile()) throw new Error("It is not a regular file.");
  if (stats.size > LARGEST_FILE_MB * 1e6) throw new Error(`It is larger than ${LARGEST_FILE_MB} MB. Split it.`);
  const bytes = await readFile(file);
  const version = digestOf(bytes);
  return { version, passages: version === known ? undefined : await readerFor(file)?.(bytes) };
}
