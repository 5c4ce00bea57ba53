import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { download } from "../../src/weights/download.ts";
import { findFile, HubRefusal } from "../../src/weights/hub.ts";
import { defaultCacheDir } from "../../src/weights/locate.ts";
import { convertToGguf } from "./convert.ts";

const SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct";
export const GRANITE = "ibm-granite/granite-4.0-350m";
const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];

export const sourceFolder = join(defaultCacheDir(), SMOL);

/** A test model as GGUF, made once from its publisher's safetensors. Only a refusal is an answer; the rest throws. */
export async function testWeights(repo = SMOL): Promise<{ file: string; refusal?: string }> {
  const folder = join(defaultCacheDir(), repo);
  const file = join(folder, `${basename(repo)}-BF16.gguf`);
  const names = repo === GRANITE ? [...FILES, "chat_template.jinja"] : FILES;
  try {
    for (const name of names.filter((name) => !existsSync(join(folder, name)))) {
      await download(await findFile(repo, name), join(folder, name));
    }
  } catch (error) {
    if (error instanceof HubRefusal && [401, 403, 404].includes(error.status)) return { file, refusal: error.message };
    throw error;
  }
  if (!existsSync(file)) await convertToGguf(folder, file);
  return { file };
}
