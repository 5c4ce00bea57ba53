import { messageOf, printable, type Usage } from "#core";
import { plainJson } from "../../inspector/src/values.ts";

export const line = (text: string): string => printable(text.trim().replace(/\s*[\r\n]\s*/g, " "));

/** One line on standard error. */
export function report(level: "error" | "warning" | "note", problem: unknown): void {
  process.stderr.write(`${level}: ${line(messageOf(problem))}\n`);
}

export function cutOff(agent: string, name: string, args: unknown): string {
  const call = args === undefined ? name : `${name} ${JSON.stringify(args)}`;
  return `${agent}'s run of ${call} was cut off, and may or may not have taken effect.`;
}

export function printJson(value: unknown): void {
  process.stdout.write(`${plainJson(value)}\n`);
}

/**
 * Aligned columns. On a terminal, the last one is cut to fit, and a row's note stands whole on a line under it.
 * Elsewhere the note ends its row, so that a program reads one line for each.
 */
export function printTable(rows: string[][], notes: (string | undefined)[] = []): void {
  const cells = rows.map((row) => row.map(line));
  const widths = (cells[0] ?? []).map((_, at) => cells.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  const used = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = Math.max(20, (process.stdout.columns ?? Infinity) - used);
  const cut = (cell: string) => (cell.length > room ? `${cell.slice(0, room - 1)}…` : cell);
  const padded = cells.map((row) =>
    row.map((cell, at) => (at < row.length - 1 ? cell.padEnd(widths[at] ?? 0) : cut(cell))),
  );
  const noteOn = (note = "") => note && (process.stdout.isTTY ? `\n  ${line(note)}` : ` (${line(note)})`);
  console.log(padded.map((row, at) => row.join("  ").trimEnd() + noteOn(notes[at])).join("\n"));
}

export const tokensOf = ({ inputTokens, outputTokens, incomplete }: Usage): string =>
  `${inputTokens + outputTokens}${incomplete ? "+" : ""}`;

export const costOf = ({ cost }: Usage): string => (cost === undefined ? "-" : String(Number(cost.toPrecision(3))));

export const spendingOf = (usage: Usage): string =>
  `${tokensOf(usage)} tokens${usage.cost === undefined ? "" : `, cost ${costOf(usage)}`}`;
