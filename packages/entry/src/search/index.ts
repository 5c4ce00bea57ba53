// Each embedder lives with the chat model whose downloads or endpoint it shares.
export type { Embedder } from "#core";
export { type LocalEmbedder, type LocalEmbedderOptions, localEmbedder } from "../../../local/src/embedder/embedder.ts";
export { type OpenAIEmbedderOptions, openaiEmbedder } from "../../../models/src/openai/embedder.ts";
export * from "../../../search/src/index.ts";
