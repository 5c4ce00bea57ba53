import { appendFileSync, existsSync, mkdirSync, readFileSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { type Case, digest } from "./cases.ts";
import type { Attempt } from "./paths/path.ts";

/** A case that was edited is another case. */
const keyOf = ({ id, messages, functions }: Case): string => `${id} ${digest(JSON.stringify([messages, functions]))}`;

/** One path's attempts as JSON Lines, after a line of the settings that they were made with. */
export class Results {
  readonly settings: Record<string, unknown>;
  readonly #file: string;
  readonly #attempts = new Map<string, Attempt>();

  constructor(file: string, settings: Record<string, unknown>) {
    this.settings = settings;
    this.#file = file;
    if (!existsSync(file)) return;
    const bytes = readFileSync(file);
    // A run that was killed may have left half a line.
    const whole = bytes.lastIndexOf("\n") + 1;
    const lines = bytes.toString("utf8", 0, whole).split("\n").slice(0, -1);
    const [kept, ...rows] = lines.map((line) => JSON.parse(line));
    const changed = Object.keys({ ...kept, ...settings }).find((key) => kept?.[key] !== settings[key]);
    if (rows.length > 0 && changed) {
      const difference = `${changed} was ${kept[changed]}, and is now ${settings[changed]}`;
      throw new Error(`${file} holds results of other settings: ${difference}. Delete it, or choose another --out.`);
    }
    truncateSync(file, rows.length > 0 ? whole : 0);
    for (const { key, ...attempt } of rows) this.#attempts.set(key, attempt);
  }

  get(each: Case): Attempt | undefined {
    return this.#attempts.get(keyOf(each));
  }

  add(each: Case, attempt: Attempt): void {
    const lines = [...(this.#attempts.size === 0 ? [this.settings] : []), { key: keyOf(each), ...attempt }];
    mkdirSync(dirname(this.#file), { recursive: true });
    appendFileSync(this.#file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    this.#attempts.set(keyOf(each), attempt);
  }
}
