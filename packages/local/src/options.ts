import { checkOptions, rules, type ToolChoice, toolChoiceRule } from "#core";

/** The options of `localModel`. */
export type LocalModelOptions = {
  /**
   * On Hugging Face: `owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`. A repository with only safetensors is
   * converted once. Default: SmolLM3 3B.
   */
  model?: string;
  /** A GGUF file on this machine, in place of `model`. */
  file?: string | URL;
  /** Where downloads are kept. Default: `conversable/models` in the user's cache folder. */
  cacheDir?: string;
  /** Hides the progress of a download or conversion. */
  silent?: boolean;
  /** Aborts the download, the conversion and the loading. */
  signal?: AbortSignal;
  /** For requests that offer tools and make no choice. After tool results a call is never forced, so chats can end. */
  toolChoice?: ToolChoice;
  /** Lets a model that can, such as SmolLM3, reason before it answers, which is slower. Default false. */
  thinking?: boolean;
  /** Default 0: always the likeliest token. */
  temperature?: number;
  /** Makes sampling repeatable when `temperature` is above 0. */
  seed?: number;
  /** The longest reply, reasoning included. Default 2,048. */
  maxTokens?: number;
  /** Tokens of request and reply together. Default 8,192, or the model's limit if that is less. */
  contextSize?: number;
  /** Default: one for each core that this process may use. */
  threads?: number;
  /** Whether to use a GPU if there is one. Default true. */
  gpu?: boolean;
};

const filled = rules.rule("a string that is not empty", (value) => typeof value === "string" && value !== "");

const RULES: Record<keyof LocalModelOptions, rules.Rule> = {
  model: filled,
  file: rules.either(
    filled,
    rules.rule("a file: URL", (value) => value instanceof URL && value.protocol === "file:"),
  ),
  cacheDir: filled,
  silent: rules.flag,
  signal: rules.rule("an AbortSignal", (value) => value instanceof AbortSignal),
  toolChoice: toolChoiceRule,
  thinking: rules.flag,
  temperature: rules.rule("a number, 0 or more", (value) => Number.isFinite(value) && (value as number) >= 0),
  // llama.cpp reads the largest 32-bit seed as "pick one".
  seed: rules.between(0, 2 ** 32 - 2),
  maxTokens: rules.wholeNumber(1),
  contextSize: rules.between(256, 2 ** 24),
  threads: rules.between(1, 512),
  gpu: rules.flag,
};

export function checkLocalOptions(options: LocalModelOptions): void {
  if (typeof options === "string") {
    throw new TypeError('localModel takes an options object: { model: "owner/repo" } or { file: "path.gguf" }.');
  }
  checkOptions("localModel", options, RULES);
  if (options.model !== undefined && options.file !== undefined) {
    throw new TypeError('localModel takes "model" (on Hugging Face) or "file" (on this machine), not both.');
  }
}
