import { setImmediate as breathe } from "node:timers/promises";
import { checkOptions, type Embedder, rules } from "#core";
import { loadEncoder } from "./encoder.ts";
import { filesFromHub, filesOnDisk, idOfWeights } from "./files.ts";

/** Options of `localEmbedder`. */
export type LocalEmbedderOptions = {
  /** A sentence-transformers model in ONNX form on Hugging Face. Default "Xenova/all-MiniLM-L6-v2", for English. */
  model?: string;
  /** A folder on this machine with such a model's files, in place of `model`. */
  folder?: string;
  /** Where downloads are kept. Default: `conversable/models` in the user's cache folder. */
  cacheDir?: string;
  /** Hides the progress of a download. */
  silent?: boolean;
  /** Aborts the download. */
  signal?: AbortSignal;
};

/** An embedder that runs in this process. */
export interface LocalEmbedder extends Embedder {
  /** Frees the weights. A process can exit without it. */
  close(): Promise<void>;
}

const RULES: Record<keyof LocalEmbedderOptions, rules.Rule> = {
  model: rules.rule(
    'owner/repo on Hugging Face (pass a path as "folder")',
    (value) => typeof value === "string" && /^\w[\w.-]*\/\w[\w.-]*$/.test(value),
  ),
  folder: rules.name,
  cacheDir: rules.name,
  silent: rules.flag,
  signal: rules.rule("an AbortSignal", (value) => value instanceof AbortSignal),
};

/**
 * An embedding model that runs in this process, with no key. The default is a download of 23 MB, made once. It needs
 * the packages `onnxruntime-web` and `@huggingface/tokenizers`.
 *
 * @example
 * const index = await fileIndex("index", { embedder: await localEmbedder() });
 */
export async function localEmbedder(options: LocalEmbedderOptions = {}): Promise<LocalEmbedder> {
  checkOptions("localEmbedder()", options, RULES);
  const { model = "Xenova/all-MiniLM-L6-v2", folder } = options;
  if (options.model !== undefined && folder !== undefined)
    throw new TypeError('localEmbedder() takes "model" (on Hugging Face) or "folder" (on this machine), not both.');
  options.signal?.throwIfAborted();
  const encoder = await loadEncoder(async () => (folder ? filesOnDisk(folder) : filesFromHub(model, options)));
  const id = folder ? await idOfWeights(filesOnDisk(folder)) : model;
  // Texts take turns, so a query waits for one text of a long batch and not for all.
  let queue: Promise<unknown> = Promise.resolve();
  let closed: Promise<void> | undefined;
  return {
    id,
    async embed(texts, { signal } = {}) {
      const vectors: Float32Array[] = [];
      for (const text of texts) {
        // The model holds the thread, so other work gets it between texts.
        await breathe();
        signal?.throwIfAborted();
        if (closed) throw new Error(`The embedder "${id}" is closed. Call localEmbedder() for a new one.`);
        const turn = queue.then(() => encoder.encode(text));
        queue = turn.catch(() => {});
        vectors.push(await turn);
      }
      return vectors;
    },
    close() {
      closed ??= queue.then(encoder.release);
      return closed;
    },
  };
}
