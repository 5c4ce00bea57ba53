// For a reader of a whole folder. For thousands of small files, synchronous calls are several times faster.
import { readFileSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { JournalEntry } from "#core";
import type { Probe } from "../probe.ts";
import { isClaimed } from "./claim.ts";
import { ignoring } from "./errno.ts";
import { parseLines } from "./lines.ts";
import { chatIdOf, fileNameOf, lockOf } from "./names.ts";

const FILES_AT_A_TIME = 500;

function versionOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    // Reading the chat will tell what is wrong.
    return "";
  }
}

const isHeldAt = (path: string): Promise<boolean> => isClaimed(lockOf(path)).catch(() => false);

export async function probeFile(folder: string, chatId: string): Promise<Probe> {
  const path = join(folder, fileNameOf(chatId));
  // In this order, a run that has just ended is never seen as gone without its last entry.
  const isHeld = await isHeldAt(path);
  return { version: versionOf(path), isHeld };
}

/** Every chat in a folder, by id. */
export async function probeFolder(folder: string): Promise<Map<string, Probe>> {
  const names = new Set(await readdir(folder).catch(ignoring("ENOENT")));
  const probes = new Map<string, Probe>();
  for (const name of names) {
    const id = chatIdOf(name);
    if (id === undefined) continue;
    const path = join(folder, name);
    const isHeld = names.has(lockOf(name)) && (await isHeldAt(path));
    probes.set(id, { version: versionOf(path), isHeld });
    if (probes.size % FILES_AT_A_TIME === 0) await yieldToOthers();
  }
  return probes;
}

/** Gives what the store's `read` does. */
export async function readInBulk(folder: string, chatId: string): Promise<JournalEntry[]> {
  await yieldToOthers();
  const path = join(folder, fileNameOf(chatId));
  try {
    return parseLines(readFileSync(path), path).entries;
  } catch (error) {
    return ignoring("ENOENT")(error) ?? [];
  }
}
