// Downloads Granite 4.0 350M, converts it to GGUF and prints the file's path. Usage: npx tsx packages/local/test/granite.ts
import { GRANITE, testWeights } from "./support/weights.ts";

const { file, refusal } = await testWeights(GRANITE);
if (refusal) throw new Error(refusal);
console.log(file);
