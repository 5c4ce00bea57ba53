import { type FileHandle, open, readFile } from "node:fs/promises";
import { JournalError, startOfLast } from "#core";
import { ignoring } from "./errno.ts";
import { NEWLINE, type Parsed, parseLines } from "./lines.ts";

const CHUNK_BYTES = 64 * 1024;

export async function readWhole(path: string): Promise<Parsed> {
  return parseLines((await readFile(path).catch(ignoring("ENOENT"))) ?? Buffer.alloc(0), path);
}

/** As `readWhole`, but with only the latest `last` entries. Damage further back goes unseen. */
export async function readTail(path: string, last: number): Promise<Parsed> {
  // At least one, since a broken last line counts as torn if an entry comes before it.
  const { start, bytes } = await lastLines(path, Math.max(last, 1));
  try {
    const { entries, length, ending } = parseLines(bytes, path);
    return { entries: entries.slice(startOfLast(entries.length, last)), length: start + length, ending };
  } catch (error) {
    // Only a read from the start can give the damaged line's number.
    if (error instanceof JournalError) await readWhole(path);
    throw error;
  }
}

/** The end of a file, from the start of the last `count` lines that have both text and a line break. */
async function lastLines(path: string, count: number): Promise<{ start: number; bytes: Buffer }> {
  const file = await open(path, "r").catch(ignoring("ENOENT"));
  if (!file) return { start: 0, bytes: Buffer.alloc(0) };
  try {
    const { size } = await file.stat();
    const lines: Buffer[] = [];
    let found = 0;
    for await (const line of linesBackwards(file, size)) {
      lines.push(line);
      if (line.at(-1) === NEWLINE && line.toString().trim() !== "" && ++found === count) break;
    }
    const bytes = Buffer.concat(lines.reverse());
    return { start: size - bytes.length, bytes };
  } finally {
    await file.close();
  }
}

/** Each line with its line break, the last first. No byte of a longer UTF-8 character is a line break. */
async function* linesBackwards(file: FileHandle, size: number): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  for (let end = size; end > 0; end -= CHUNK_BYTES) {
    const chunk = await readRange(file, Math.max(0, end - CHUNK_BYTES), end);
    let lineEnd = chunk.length;
    for (let at = chunk.lastIndexOf(NEWLINE); at >= 0; at = chunk.subarray(0, at).lastIndexOf(NEWLINE)) {
      yield Buffer.concat([chunk.subarray(at + 1, lineEnd), ...pieces.reverse()]);
      pieces = [];
      lineEnd = at + 1;
    }
    pieces.push(chunk.subarray(0, lineEnd));
  }
  yield Buffer.concat(pieces.reverse());
}

export async function readRange(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const bytes = Buffer.alloc(end - start);
  // A network file system may give less than was asked for.
  for (let filled = 0; filled < bytes.length; ) {
    const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, start + filled);
    if (bytesRead === 0) throw new Error("Another program shortened the journal while it was being read. Try again.");
    filled += bytesRead;
  }
  return bytes;
}
