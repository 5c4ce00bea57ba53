import { readdir, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "#core";
import type { LocalModelOptions } from "../options.ts";
import { fetchModel } from "./fetch.ts";
import { HubRefusal } from "./hub.ts";
import { type HubName, parseName, pickFile } from "./names.ts";
import { stderrProgress } from "./progress.ts";

/** SmolLM3 3B: a ready file, or else its makers' checkpoint, which is three times the download. */
const DEFAULT_MODEL = "ggml-org/SmolLM3-3B-GGUF:Q4_K_M";
const DEFAULT_CHECKPOINT = "HuggingFaceTB/SmolLM3-3B:Q4_0";

/** A GGUF file on this machine, and its name for logs. */
export type Weights = { name: string; file: string };

export function defaultCacheDir(): string {
  const windows = process.platform === "win32" && process.env.LOCALAPPDATA;
  return join(process.env.XDG_CACHE_HOME || windows || join(homedir(), ".cache"), "conversable", "models");
}

/** Looks on disk alone, so that a model in the cache needs no network. `fetch` goes to the hub if it must. */
export async function locateWeights(options: LocalModelOptions): Promise<{ fetch(): Promise<Weights> }> {
  if (options.file !== undefined) return found(await onDisk(options.file));
  const { model, cacheDir = defaultCacheDir(), signal, silent = false } = options;
  const name = parseName(model ?? DEFAULT_MODEL);
  const fallback = model === undefined ? parseName(DEFAULT_CHECKPOINT) : undefined;
  const cached = (await inCache(name, cacheDir)) ?? (fallback && (await inCache(fallback, cacheDir)));
  if (cached) return found(cached);
  refuseIfOffline(model ?? name.repo);
  const fromHub = async (wanted: HubName) => {
    const progress = stderrProgress(silent);
    const path = await fetchModel(wanted, resolve(cacheDir, wanted.repo), { signal, progress });
    return weightsAt(cacheDir, wanted, path);
  };
  return {
    fetch: () =>
      fromHub(name).catch((error) => {
        const isDenied = error instanceof HubRefusal && error.isDenial;
        return fallback && isDenied ? fromHub(fallback) : Promise.reject(error);
      }),
  };
}

export function refuseIfOffline(name: string): void {
  if (/^(1|true|on|yes)$/i.test(process.env.HF_HUB_OFFLINE ?? ""))
    throw new Error(`Cannot download ${name}: HF_HUB_OFFLINE is set, and it is not in the cache.`);
}

const found = (weights: Weights) => ({ fetch: async () => weights });

function weightsAt(cacheDir: string, { repo }: HubName, path: string): Weights {
  return { name: `${repo}/${path}`, file: resolve(cacheDir, repo, path) };
}

async function inCache(name: HubName, cacheDir: string): Promise<Weights | undefined> {
  const entries = await readdir(resolve(cacheDir, name.repo), { recursive: true }).catch(() => []);
  const paths = entries.map((entry) => entry.replaceAll(sep, "/"));
  const path = pickFile(paths, name);
  return path === undefined ? undefined : weightsAt(cacheDir, name, path);
}

async function onDisk(given: string | URL): Promise<Weights> {
  const file = resolve(typeof given === "string" ? given : fileURLToPath(given));
  const stats = await stat(file).catch((cause) => {
    const reason = cause.code === "ENOENT" ? "there is no such file" : messageOf(cause);
    throw new Error(`Cannot load ${file}: ${reason}.`, { cause });
  });
  if (stats.isDirectory()) throw new Error(`Cannot load ${file}: it is a folder. Name a GGUF file.`);
  return { name: basename(file), file };
}
