import { printable } from "#core";
import type { FolderOptions, FolderReport } from "../types.ts";

export type Progress = { onFile: NonNullable<FolderOptions["onProgress"]>; end(report?: FolderReport): void };

const LOG_INTERVAL_MS = 5000;

/** On stderr: one line that changes on a terminal, and elsewhere a line every few seconds. */
export function folderProgress(folder: string, { onProgress, silent }: FolderOptions): Progress {
  const { stderr } = process;
  const isTerminal = stderr.isTTY && process.env.TERM !== "dumb";
  const showsProgress = !silent && !onProgress;
  const say = (line: string) => silent || stderr.write(`${printable(line)}\n`);
  let loggedAt = Date.now();
  return {
    onFile(progress) {
      onProgress?.(progress);
      if (!showsProgress) return;
      const line = `Indexing ${folder}: ${progress.done} of ${progress.total} files`;
      if (isTerminal) stderr.write(`\r${printable(line)}\x1b[K`);
      else if (Date.now() - loggedAt >= LOG_INTERVAL_MS) {
        loggedAt = Date.now();
        say(line);
      }
    },
    end(report) {
      if (showsProgress && isTerminal) stderr.write("\r\x1b[K");
      if (!report) return;
      for (const { file, reason } of report.failed) say(`Cannot read ${file} in ${folder}. ${reason}`);
      if (!showsProgress) return;
      const { ignored } = report;
      const more = ignored.length > 3 ? ` and ${ignored.length - 3} more` : "";
      if (ignored.length > 0) say(`Not Markdown, text or PDF: ${ignored.slice(0, 3).join(", ")}${more}.`);
      const counts = Object.entries(report).flatMap(([kind, { length }]) => (length > 0 ? `${length} ${kind}` : []));
      say(`Indexed ${folder}: ${counts.join(", ") || "it has no files"}.`);
    },
  };
}
