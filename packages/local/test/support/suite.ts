import { beforeEach } from "vitest";
import { testWeights } from "./weights.ts";

/** Where the hub refuses the weights, every test of the calling file is skipped with that reason. */
export async function weightsOrSkip(repo?: string) {
  const { file, refusal } = await testWeights(repo);
  if (refusal) {
    process.stderr.write(`Skipping tests that need real weights. ${refusal}\n`);
    beforeEach(({ skip }) => skip(refusal));
  }
  return { file, ifServed: (setUp: () => Promise<void>) => () => (refusal ? undefined : setUp()) };
}
