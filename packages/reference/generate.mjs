// Writes docs/reference/api, a page for each entry point. With --check it writes nothing, and fails if a page is stale.
// Either way it fails if an export has no doc comment.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Application, Converter, makeRecursiveVisitor } from "typedoc";
import { CompactTheme, commentsOf, exported, isCallback } from "./theme.mjs";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const FOLDER = "docs/reference/api";
const textOf = (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

const entries = Object.entries(JSON.parse(textOf("package.json")).exports)
  .filter(([, { types }]) => types)
  .map(([path, { types }]) => ({
    name: basename(join("conversable", path)),
    source: types.replace("./dist/", "packages/").replace(".d.ts", ".ts"),
  }));

const app = await Application.bootstrapWithPlugins({
  plugin: ["markdown", "missing-exports"].map((name) => fileURLToPath(import.meta.resolve(`typedoc-plugin-${name}`))),
  entryPoints: entries.map(({ source }) => source),
  tsconfig: "tsconfig.json",
  // The optional peers' types may be absent. `npm run typecheck` does the checking.
  skipErrorChecking: true,
  logLevel: "Warn",
  readme: "none",
  disableSources: true,
  excludeExternals: true,
  placeInternalsInOwningModule: true,
  sort: ["source-order"],
  theme: "compact",
  router: "module",
  hidePageHeader: true,
  hidePageTitle: true,
  hideBreadcrumbs: true,
  expandObjects: true,
  expandParameters: true,
});
app.renderer.defineTheme("compact", CompactTheme);

function noteExports({ project }) {
  for (const module of project.children) {
    module.name = entries.find(({ source }) => source === `packages/${module.name}/index.ts`).name;
    for (const each of module.children ?? []) exported.add(each);
  }
}
// Ahead of the plugin that adds the types which are not exported.
app.converter.on(Converter.EVENT_RESOLVE_BEGIN, noteExports, Number.MAX_SAFE_INTEGER);

const project = await app.convert();
const all = project.children.flatMap((module) => module.children ?? []);
const problems = all
  .filter((each) => exported.has(each) && commentsOf(each).length === 0)
  .map((each) => `${each.name}, of ${each.parent.name}, needs a doc comment.`);

// The plugin also adds the types of private fields, so keep only what the exports lead to.
const reached = new Set();
const visitor = makeRecursiveVisitor({
  reference: (type) => type.reflection && !isCallback(type) && reach(type.reflection),
  reflection: ({ declaration }) => reach(declaration),
});
function reach(each) {
  if (reached.has(each) || each.name.startsWith("~") || each.name === "this") return;
  reached.add(each);
  for (const type of [each.type, ...(each.extendedTypes ?? [])]) type?.visit(visitor);
  each.traverse((child) => void reach(child));
}
for (const each of all) if (exported.has(each)) reach(each);
for (const each of all) if (!reached.has(each)) project.removeReflection(each);

const out = mkdtempSync(join(tmpdir(), "conversable-reference-"));
await app.outputs.writeOutput({ name: "markdown", path: out }, project);
const pages = new Set([...readdirSync(FOLDER), ...entries.map(({ name }) => `${name}.md`)]);
pages.delete("README.md");
for (const page of pages) {
  const [path, text] = [join(FOLDER, page), textOf(join(out, page))];
  if (textOf(path) === text) continue;
  if (process.argv.includes("--check")) problems.push(`${path} is stale. Run: npm run docs`);
  else if (text === undefined) rmSync(path);
  else writeFileSync(path, text);
}
rmSync(out, { recursive: true });

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 || app.logger.hasErrors() ? 1 : 0;
