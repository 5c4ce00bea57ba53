import { dirname, relative } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../core/test/process.ts";
import { manifest } from "./packed.ts";
import { brokenLinks, pages, textOf } from "./snippets.ts";

const isUnder = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const isShipped = (path) =>
  ["README.md", "LICENSE", ...manifest.files].some((entry) => isUnder(path, entry)) &&
  !manifest.files.some((entry) => isUnder(`!${path}`, entry));

test("every link leads to a file and a heading that are packed", () => {
  expect(pages.flatMap((page) => brokenLinks(root, page, isShipped))).toEqual([]);
});

test("an index lists every page", () => {
  const isListed = (page) => {
    const index = page.startsWith("docs/reference/api/") ? "docs/reference/api/README.md" : "docs/README.md";
    return page === index || textOf(index).includes(`(${relative(dirname(index), page)})`);
  };
  expect(pages.filter((page) => page.startsWith("docs/") && !isListed(page))).toEqual([]);
});
