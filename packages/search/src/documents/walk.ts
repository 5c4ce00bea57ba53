import { readdir, realpath, stat } from "node:fs/promises";
import { isAbsolute, join, relative, sep } from "node:path";
import { messageOf } from "#core";
import type { FolderReport } from "../types.ts";
import { readerFor } from "./formats.ts";

/** Paths are relative to the folder, with "/" on every system. */
export type Listing = { files: string[] } & Pick<FolderReport, "ignored" | "failed">;

/** Lists the files to read under `root`, a real path. Hidden entries and node_modules are left out. */
export async function walk(root: string): Promise<Listing> {
  const listing: Listing = { files: [], ignored: [], failed: [] };

  async function visit(folder: string): Promise<void> {
    const entries = await readdir(join(root, folder), { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      const path = folder + entry.name;
      try {
        if (entry.isDirectory()) await visit(`${path}/`);
        else if (entry.isSymbolicLink() && (await linkTarget(root, path)).isDirectory()) continue;
        else (readerFor(path) ? listing.files : listing.ignored).push(path);
      } catch (error) {
        listing.failed.push({ file: path, reason: messageOf(error) });
      }
    }
  }

  await visit("");
  return listing;
}

/** A link could bring in a file that was never meant to be shown to a model. */
async function linkTarget(root: string, path: string) {
  const target = await realpath(join(root, path));
  const way = relative(root, target);
  if (way.split(sep)[0] === ".." || isAbsolute(way))
    throw new Error("It is a link to a place outside the folder. Copy it in, or add that folder too.");
  return stat(target);
}
