import { loadOptional } from "#core";
import { clusterConfigOf } from "../cluster-config.ts";
import type { ClusterWorker } from "./cluster-worker.ts";
import { type AnyChats, type Chats, type WorkerOptions, workerConfigOf } from "./options.ts";

const PACKAGES = "@temporalio/activity @temporalio/client @temporalio/worker @temporalio/workflow";

/**
 * Serves named chats and threads, and the real tools behind remote ones. It resolves once it is taking work.
 *
 * @example
 * await startWorker({ store, chats: { support: (text: string, run: RunOptions) => support.run(text, run) } });
 */
export async function startWorker<Served extends Chats = AnyChats, ThreadName extends string = never>(
  options: WorkerOptions<Served, ThreadName>,
): Promise<ClusterWorker> {
  const workerConfig = workerConfigOf(options);
  const { poll } = await loadOptional("startWorker()", PACKAGES, () => import("./poll.ts"));
  return poll(await clusterConfigOf(options), workerConfig);
}
