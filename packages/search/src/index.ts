export { type MemoryOptions, memory, type SearchMemory } from "./memory.ts";
export { fileIndex, type PostgresIndexOptions, postgresIndex } from "./open.ts";
export { type ToolSearchOptions, toolSearch } from "./tool-search.ts";
export type * from "./types.ts";
