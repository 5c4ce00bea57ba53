import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(`packages/${path}/index.ts`, import.meta.url));

/** Suites that are slow, or need more than a clone. `--mode live` runs the files named `*.live.test.ts`, and so on. */
const SUITES = ["browser", "cluster", "external", "live", "package", "process", "stress"];

// No test may pick up a developer's keys or endpoint. Workers and their children inherit this environment.
for (const name of Object.keys(process.env)) {
  if (
    /^(OPENAI_|AZURE_OPENAI_|ANTHROPIC_|PG[A-Z]|DATABASE_URL$|TEMPORAL_ADDRESS$|OAI_CONFIG_LIST$|CONVERSABLE_LOG$)/.test(
      name,
    )
  )
    delete process.env[name];
}

export default defineConfig(({ mode }) => {
  const isSuite = SUITES.includes(mode);
  // Property tests run in the quick suite too, on fewer cases.
  const suffix = mode === "stress" ? "{stress,property}" : mode;
  return {
    resolve: {
      alias: [
        { find: /^#core$/, replacement: source("core/src") },
        { find: /^conversable$/, replacement: source("entry/src") },
        { find: /^conversable\/ai-sdk$/, replacement: source("models/src/ai-sdk") },
        { find: /^conversable\/otel$/, replacement: source("telemetry/src") },
        { find: /^conversable\/postgres$/, replacement: source("stores/src/postgres") },
        { find: /^conversable\/search$/, replacement: source("entry/src/search") },
        { find: /^conversable\/(\w+)$/, replacement: source("$1/src") },
      ],
    },
    test: {
      include: [`{packages/*,examples,bench/bfcl,bench/calculator}/test/**/*${isSuite ? `.${suffix}` : ""}.test.ts`],
      exclude: ["**/node_modules/**", ...(isSuite ? [] : SUITES.map((suite) => `**/*.${suite}.test.ts`))],
      // The live suite downloads weights, so it alone may leave the machine.
      setupFiles: mode === "live" ? [] : ["scripts/loopback-only.mjs"],
      // Models take all the memory, clusters all the cores, and each `npm pack` rewrites dist.
      fileParallelism: !["cluster", "live", "package"].includes(mode),
      // Loading the packages once for each worker, and not for each file, halves the time. So tests clean up after themselves.
      isolate: isSuite,
      maxWorkers: isSuite ? undefined : "100%",
      reporters: isSuite ? ["default"] : ["minimal"],
      testTimeout: isSuite ? 600_000 : 60_000,
      hookTimeout: isSuite ? 600_000 : 60_000,
    },
  };
});
