import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { openaiChat, textTools } from "conversable";
import { localModel } from "conversable/local";
import { digest } from "../cases.ts";
import type { Options, PathName } from "../options.ts";
import type { Path } from "./path.ts";
import { plainPath } from "./plain.ts";
import { attemptWith } from "./product.ts";

/** Given both kinds of model, only the native path is embedded: `textTools` is meant for servers. */
function isEmbedded(name: PathName, { file, hub, baseUrl }: Options): boolean {
  return Boolean(file ?? hub) && (name === "native" || !baseUrl);
}

export async function openPath(name: PathName, options: Options): Promise<Path> {
  const { file, hub, baseUrl: baseURL = "", model = "", maxTokens, threads } = options;
  const server = { baseURL, model, apiKey: process.env.BFCL_API_KEY, maxTokens };
  if (name === "plain") return plainPath(server);
  const local = isEmbedded(name, options) ? await localModel({ file, model: hub, maxTokens, threads }) : undefined;
  const inner = local ?? openaiChat({ ...server, apiKey: server.apiKey ?? "none", temperature: 0 });
  const asked = name === "text" ? textTools(inner) : inner;
  return { attempt: (each) => attemptWith(asked, each), close: local?.close };
}

/** All that shapes a path's answers. Results are kept together only while this stays the same. */
export function settingsOf(name: PathName, options: Options): Record<string, unknown> {
  const { file, hub, baseUrl, model, maxTokens } = options;
  const embedded = file ? `${basename(file)} (${statSync(file).size} bytes)` : hub;
  if (name === "plain") return { model: `${model} at ${baseUrl}`, maxTokens };
  const sources = ["core/src/schema", "core/src/tools"];
  if (isEmbedded(name, options)) sources.push("local/src");
  if (name === "text") sources.push("models/src/text-tools");
  return {
    model: isEmbedded(name, options) ? embedded : `${model} at ${baseUrl}`,
    maxTokens,
    code: digest(sources.map(sourceOf).join()),
  };
}

function sourceOf(part: string): string {
  const folder = fileURLToPath(new URL(`../../../packages/${part}`, import.meta.url));
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
  return files
    .sort()
    .map((file) => readFileSync(join(folder, file), "utf8"))
    .join();
}
