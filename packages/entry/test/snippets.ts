import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../core/test/process.ts";

export const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const textOf = (page) => readFileSync(join(root, page), "utf8");

/** A page's fenced blocks. Words after the language mark a block as `no-run`, or as `file=<name>`. */
export function blocksOf(page) {
  return Array.from(textOf(page).matchAll(/^(`{3,})(\w*)([^\n]*)\n(.*?)^\1$/gms), ([, , language, marks, code]) => ({
    language,
    code,
    file: /file=(\S+)/.exec(marks)?.[1],
    runs: language === "ts" && !/no-run|file=/.test(marks),
  }));
}
