import { readOptions } from "./options.ts";
import { run } from "./run.ts";

try {
  console.log(await run(readOptions(process.argv.slice(2))));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
