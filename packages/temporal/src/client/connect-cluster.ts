import { checkOptions, loadOptional, rules } from "#core";
import { CONNECTION_RULES, type ConnectionOptions, clusterConfigOf } from "../cluster-config.ts";
import type { AnyChats, Chats } from "../worker/options.ts";
import { clientOf } from "./client.ts";
import type { Cluster } from "./cluster.ts";

/** The options of `connectCluster`. */
export type ClusterOptions = ConnectionOptions & {
  /** How long a call waits for a queue that has no worker, or for an unreachable store. 30,000 by default. */
  patienceMs?: number;
  /** How long a worker may be silent before the chats that this client starts move on. 10,000 by default. */
  heartbeatTimeoutMs?: number;
};

const RULES = {
  ...CONNECTION_RULES,
  patienceMs: rules.milliseconds(1000),
  heartbeatTimeoutMs: rules.milliseconds(5000),
};

/**
 * Connects to a cluster. Give it the type of the workers' `chats`, and it checks each name and input.
 *
 * @example
 * const cluster = await connectCluster({ store });
 * const { summary } = await cluster.result(await cluster.start("support", "Refund me."));
 */
export async function connectCluster<Served extends Chats = AnyChats>(
  options: ClusterOptions,
): Promise<Cluster<Served>> {
  checkOptions("connectCluster()", options, RULES, ["store"]);
  const { patienceMs = 30_000, heartbeatTimeoutMs = 10_000 } = options;
  const { Workflows } = await loadOptional("connectCluster()", "@temporalio/client", () => import("./workflows.ts"));
  const workflows = await Workflows.connect(await clusterConfigOf(options), { patienceMs, heartbeatTimeoutMs });
  return clientOf(options.store, workflows, patienceMs);
}
