import { loadOptional } from "#core";
import { placeOf } from "../place.ts";
import { type AnyChats, type Chats, serviceOf, type WorkerOptions } from "./options.ts";

export type ClusterWorker = {
  /** Drains, as it does on SIGTERM or SIGINT: steps in progress finish, and their chats go on at other workers. */
  stop(): Promise<void>;
  /** Resolves once it has drained, and rejects if it broke down. */
  readonly stopped: Promise<void>;
};

const PACKAGES = "@temporalio/activity @temporalio/client @temporalio/worker @temporalio/workflow";

/** Serves named chats, the real tools behind remote ones, or both. It resolves once it is taking work. */
export async function startWorker<Served extends Chats = AnyChats>(
  options: WorkerOptions<Served>,
): Promise<ClusterWorker> {
  const service = serviceOf(options);
  const { poll } = await loadOptional("startWorker()", PACKAGES, () => import("./poll.ts"));
  return poll(await placeOf(options), service);
}
