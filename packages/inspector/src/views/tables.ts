import { printable } from "#core";
import { holds, patternOf } from "../reading/search.ts";
import { describe, isPlain } from "../values.ts";
import type { TablePage } from "../wire.ts";

const PAGE = { rows: 50, cells: 5000 };

export type Table = { columns: string[]; rows: object[] };

/** A list of records, or of lists, as a table with a column for every key that any row has. */
export function tableOf(value: unknown): Table | undefined {
  if (!Array.isArray(value) || !(value.every(isPlain) || value.every(Array.isArray))) return undefined;
  const keys = new Set<string>();
  for (const row of value) for (const key in row) keys.add(key);
  return keys.size > 0 ? { columns: [...keys], rows: value } : undefined;
}

const valuesOf = (row: object, columns: string[]): unknown[] =>
  columns.map((key) => (Object.hasOwn(row, key) ? Reflect.get(row, key) : ""));

function cellOf(value: unknown): string {
  if (value instanceof Date) return value.toJSON() ?? "invalid date";
  return typeof value === "string" || typeof value === "bigint" ? String(value) : describe(value);
}

/** Pages count from 0. If any row holds the text `find`, the others are left out. */
export function pageOf({ columns, rows }: Table, page: number, find: string): TablePage {
  const all = rows.map((row, at) => ({ row, number: at + 1 }));
  const pattern = find.trim() === "" ? undefined : patternOf(find);
  const matches = pattern ? all.filter(({ row }) => holds(Object.values(row), pattern)) : [];
  const listed = matches.length > 0 ? matches : all;
  const size = Math.min(PAGE.rows, Math.ceil(PAGE.cells / columns.length));
  const pages = Math.ceil(listed.length / size);
  const current = Math.max(0, Math.min(Math.trunc(page) || 0, pages - 1));
  return {
    columns: columns.map(printable),
    rows: listed
      .slice(current * size, (current + 1) * size)
      .map(({ row, number }) => ({ number, cells: valuesOf(row, columns).map(cellOf).map(printable) })),
    page: current,
    pages,
    matches: matches.length,
  };
}

/** The byte order mark tells a spreadsheet that this is UTF-8. */
export function csvOf({ columns, rows }: Table): string {
  const lines = [columns, ...rows.map((row) => valuesOf(row, columns))];
  return `\ufeff${lines.map((values) => `${values.map(fieldOf).join(",")}\r\n`).join("")}`;
}

function fieldOf(value: unknown): string {
  const text = value === null || value === undefined ? "" : cellOf(value);
  // A spreadsheet would run such a text as a formula, unless an apostrophe comes first.
  const inert = /^[=+\-@\t\r]/.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
