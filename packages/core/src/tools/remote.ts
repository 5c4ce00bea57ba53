import type { Tool } from "./tool.ts";

// Kept by `execute`, so that a copy such as `tool({ ...remote, needsApproval: true })` is still remote.
const queues = new WeakMap<object, string>();

/** Makes chats leave this tool's calls for the workers of `queue`. */
export function markRemote({ execute }: Pick<Tool, "execute">, queue: string): void {
  queues.set(execute, queue);
}

export const queueOf = ({ execute }: Tool): string | undefined => queues.get(execute);
