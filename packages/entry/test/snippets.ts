import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "../../core/test/process.ts";

export const pages = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const textOf = (page) => readFileSync(join(root, page), "utf8");

const FENCED = /^(`{3,})(\w*)([^\n]*)\n(.*?)^\1$/gms;

/** A page's fenced blocks. Words after the language mark one as `no-run`, `file=<name>`, `example` or `signature`. */
export function blocksOf(page) {
  return Array.from(textOf(page).matchAll(FENCED), ([, , language, marks, code]) => ({
    language,
    code,
    file: /file=(\S+)/.exec(marks)?.[1],
    isExample: marks.includes("example"),
    compiles: language === "ts" && !marks.includes("signature"),
    runs: language === "ts" && !/no-run|file=|example|signature/.test(marks),
  }));
}

const proseOf = (path) => readFileSync(path, "utf8").replace(FENCED, "");

/** The anchors of a page's headings, as GitHub makes them. */
function anchorsOf(path) {
  const slugs = Array.from(proseOf(path).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

/** The links of a page under `folder` that lead to no file there, to one that `isShipped` refuses, or to no heading. */
export function brokenLinks(folder, page, isShipped = (_path) => true) {
  const anchors = new Map();
  const links = proseOf(join(folder, page)).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g);
  return Array.from(links)
    .filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!isShipped(target) || !existsSync(join(folder, target))) return true;
      if (anchor && !anchors.has(target)) anchors.set(target, anchorsOf(join(folder, target)));
      return anchor && !anchors.get(target).includes(anchor);
    })
    .map(([link]) => `${page}: ${link}`);
}
