import { join } from "node:path";
import { type Case, readCases, sample } from "./cases.ts";
import type { Options, PathName } from "./options.ts";
import { openPath, settingsOf } from "./paths/open.ts";
import { progress } from "./progress.ts";
import { report } from "./report.ts";
import { Results } from "./results.ts";

/** Puts to each path the cases that it has not yet answered, and gives the report. */
export async function run(options: Options): Promise<string> {
  const { folder, categories, paths, out, size, skip } = options;
  const all = readCases(folder, categories);
  if (skip + size > all.length) {
    throw new Error(`${folder} has ${all.length} such cases, too few for --size ${size} with --skip ${skip}.`);
  }
  const cases = sample(all, options);
  // Every file is checked before any path starts on its hours of work.
  const results = new Map(
    paths.map((name) => [name, new Results(join(out, `${name}.jsonl`), settingsOf(name, options))]),
  );
  for (const [name, kept] of results) await complete(name, kept, cases, options);
  return report(cases, results, options.failures);
}

async function complete(name: PathName, results: Results, cases: Case[], options: Options): Promise<void> {
  const waiting = cases.filter((each) => !results.get(each));
  if (waiting.length === 0) return;
  const path = await openPath(name, options);
  const advance = progress(name, cases.length, cases.length - waiting.length);
  let failure: Error | undefined;
  async function work(): Promise<void> {
    for (let each = waiting.shift(); each && !failure; each = waiting.shift()) {
      try {
        results.add(each, await path.attempt(each));
        advance();
      } catch (cause) {
        const advice = "The same command goes on from here.";
        failure ??= new Error(`The ${name} path failed on ${each.id}. ${(cause as Error).message}\n${advice}`, {
          cause,
        });
      }
    }
  }
  await Promise.all(Array.from({ length: options.concurrency }, work));
  await path.close?.();
  if (failure) throw failure;
}
