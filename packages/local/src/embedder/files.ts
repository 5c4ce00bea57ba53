import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { downloadOnce } from "../weights/fetch.ts";
import { listRepository } from "../weights/hub.ts";
import { defaultCacheDir, refuseIfOffline } from "../weights/locate.ts";
import { stderrProgress } from "../weights/progress.ts";

export type ModelFiles = { weights: string; tokenizer: string; tokenizerConfig: string };

const WEIGHTS = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
const NEEDED = "tokenizer.json, tokenizer_config.json, and onnx/model_quantized.onnx or onnx/model.onnx";

function pick(has: (path: string) => boolean): ModelFiles | undefined {
  const weights = WEIGHTS.find(has);
  const files = { tokenizer: "tokenizer.json", tokenizerConfig: "tokenizer_config.json" };
  return weights && Object.values(files).every(has) ? { ...files, weights } : undefined;
}

function inFolder(folder: string): ModelFiles | undefined {
  const files = pick((path) => existsSync(join(folder, path)));
  return (
    files && {
      weights: join(folder, files.weights),
      tokenizer: join(folder, files.tokenizer),
      tokenizerConfig: join(folder, files.tokenizerConfig),
    }
  );
}

export function filesOnDisk(folder: string): ModelFiles {
  const files = inFolder(folder);
  if (!files) throw new Error(`Cannot load an embedding model from ${resolve(folder)}: it must have ${NEEDED}.`);
  return files;
}

/** A folder may be renamed, or get another model, so its weights say which model it is. */
export async function idOfWeights({ weights }: ModelFiles): Promise<string> {
  const hash = createHash("sha256").update(await readFile(weights));
  return `the ONNX model ${hash.digest("hex").slice(0, 12)}`;
}

/** A model in the cache needs no network. */
export async function filesFromHub(
  repo: string,
  {
    cacheDir = defaultCacheDir(),
    silent = false,
    signal,
  }: { cacheDir?: string; silent?: boolean; signal?: AbortSignal },
): Promise<ModelFiles> {
  const folder = resolve(cacheDir, repo);
  const cached = inFolder(folder);
  if (cached) return cached;
  refuseIfOffline(repo);
  const remotes = await listRepository(repo, signal);
  const wanted = pick((path) => remotes.some((remote) => remote.path === path));
  if (!wanted) throw new Error(`${repo} is not an embedding model in ONNX form: it must have ${NEEDED}.`);
  for (const remote of remotes.filter(({ path }) => Object.values(wanted).includes(path)))
    await downloadOnce(remote, folder, { signal, progress: stderrProgress(silent || remote.path !== wanted.weights) });
  return filesOnDisk(folder);
}
