import type { Case } from "./cases.ts";
import { faultOf } from "./match.ts";
import type { PathName } from "./options.ts";
import type { Results } from "./results.ts";
import { type Estimate, pairedGain, share } from "./statistics.ts";

type Row = { label: string; faults: (string | undefined)[]; right: boolean[] };

const percent = (part: number): string => (100 * part).toFixed(1);
const signed = (part: number): string => `${part > 0 ? "+" : ""}${percent(part)}`;
const range = ({ value, low, high }: Estimate, write = percent) => `${write(value)} (${write(low)} to ${write(high)})`;

/** Markdown tables of accuracy, and of the difference from the plain loop. */
export function report(cases: Case[], results: Map<PathName, Results>, listsFailures = false): string {
  const rows = [...results].flatMap(([name, kept]) => rowsOf(name, kept, cases));
  const categories = [...new Set(cases.map(({ category }) => category))].sort();
  const within = (category: string, { right }: Row) => right.filter((_, at) => cases[at]?.category === category);
  const counts = (row: Row) => {
    return categories.map((name) => within(name, row)).map((part) => `${part.filter(Boolean).length}/${part.length}`);
  };
  const plain = rows.find(({ label }) => label === "plain");
  const parts = [
    [...results].map(([name, { settings }]) => `${name}: ${settings.model}`).join("\n"),
    table(
      ["Path", `% right of ${cases.length} (95% interval)`, ...categories],
      rows.map((row) => [row.label, range(share(row.right)), ...counts(row)]),
    ),
    plain && rows.length > 1 && comparison(rows, plain),
    listsFailures &&
      rows
        .flatMap(({ label, faults }) =>
          faults.flatMap((fault, at) => (fault ? `${label}, ${cases[at]?.id}: ${fault}` : [])),
        )
        .join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function rowsOf(name: PathName, results: Results, cases: Case[]): Row[] {
  const row = (label: string, stage: "first" | "final"): Row => {
    const faults = cases.map((each) => faultOf(results.get(each)?.[stage] ?? [], each));
    return { label, faults, right: faults.map((fault) => fault === undefined) };
  };
  return name === "plain" ? [row(name, "first")] : [row(name, "first"), row(`${name}, after feedback`, "final")];
}

function comparison(rows: Row[], plain: Row): string {
  const errors = plain.faults.filter(Boolean).length;
  const lines = rows
    .filter((row) => row !== plain)
    .map(({ label, right }) => {
      const { won, lost, ...gain } = pairedGain(right, plain.right);
      const change = errors > 0 ? `${signed((lost - won) / errors)}%` : "-";
      return [label, range(gain, signed), String(won), String(lost), change];
    });
  return table(["Against plain", "Points (95% interval)", "Cases won", "Cases lost", "Errors"], lines);
}

function table(head: string[], rows: string[][]): string {
  const widths = head.map((title, at) => Math.max(title.length, ...rows.map((row) => row[at]?.length ?? 0)));
  const line = (cells: string[]) => `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`;
  return [head, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}
