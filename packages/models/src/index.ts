export type { ConfigEntry } from "./config-list/entry.ts";
export { loadConfigList } from "./config-list/load.ts";
export { modelFromConfigList } from "./config-list/model.ts";
export { modelFromEnv, openaiChat, openaiResponses } from "./openai/models.ts";
export type { OpenAIChatOptions, OpenAIOptions } from "./openai/options.ts";
export { cachedModel } from "./wrappers/cache.ts";
export { fallbackModel } from "./wrappers/fallback.ts";
