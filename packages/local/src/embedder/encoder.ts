import { readFile } from "node:fs/promises";
import { loadOptional, messageOf } from "#core";
import type { ModelFiles } from "./files.ts";

export type Encoder = { encode(text: string): Promise<Float32Array>; release(): Promise<void> };

const MOST_TOKENS = 512;

/**
 * `locate` is called once the packages are known to be there, so that their lack shows before a download. The runtime
 * is ONNX's WebAssembly build: the native one is faster, but has telemetry, and downloads CUDA when it is installed.
 */
export async function loadEncoder(locate: () => Promise<ModelFiles>): Promise<Encoder> {
  const [{ InferenceSession, Tensor }, { Tokenizer }] = await loadOptional(
    "localEmbedder()",
    "onnxruntime-web @huggingface/tokenizers",
    () => Promise.all([import("onnxruntime-web"), import("@huggingface/tokenizers")]),
  );
  const files = await locate();
  const config = await load(files.tokenizerConfig, (bytes) => JSON.parse(String(bytes)));
  const tokenizer = await load(files.tokenizer, (bytes) => new Tokenizer(JSON.parse(String(bytes)), config));
  const session = await load(files.weights, (bytes) => InferenceSession.create(bytes));
  const mostTokens = Math.min(config.model_max_length ?? MOST_TOKENS, MOST_TOKENS);

  return {
    // One text at a time: in a batch, a quantised model's result for each would depend on the others.
    async encode(text) {
      const all: number[] = tokenizer.encode(text).ids;
      // The last token marks the end.
      const ids = all.length > mostTokens ? [...all.slice(0, mostTokens - 1), ...all.slice(-1)] : all;
      const inputs = session.inputNames.map((name) => {
        const values = name === "input_ids" ? ids : ids.map(() => (name === "attention_mask" ? 1 : 0));
        return [name, new Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length])];
      });
      const outputs = await session.run(Object.fromEntries(inputs));
      const output = outputs.sentence_embedding ?? outputs.last_hidden_state ?? outputs.token_embeddings;
      if (!output) throw new Error(`${files.weights} is not an embedding model: it gives ${session.outputNames}.`);
      return meanOf(output.data as Float32Array, output.dims.at(-1) as number);
    },
    release: () => session.release(),
  };
}

async function load<T>(file: string, parse: (bytes: Buffer) => T | Promise<T>): Promise<T> {
  try {
    return await parse(await readFile(file));
  } catch (cause) {
    throw new Error(`Cannot load ${file}: ${messageOf(cause)}. Delete it, and fetch it again.`, { cause });
  }
}

/** The mean of the tokens' vectors, scaled to length 1. */
function meanOf(tokens: Float32Array, dimensions: number): Float32Array {
  const sum = new Float32Array(dimensions);
  for (let at = 0; at < tokens.length; at++) (sum[at % dimensions] as number) += tokens[at] as number;
  const length = Math.hypot(...sum);
  return sum.map((value) => value / length);
}
