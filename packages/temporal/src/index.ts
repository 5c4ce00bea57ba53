export type { StoredEvent as ClusterEvent } from "#core";
export { type Cluster, type ClusterOptions, connectCluster } from "./client/cluster.ts";
export { ClusterError } from "./cluster-error.ts";
export { remoteTool } from "./remote-tool.ts";
export type { WorkerOptions } from "./worker/options.ts";
export { type ClusterWorker, startWorker } from "./worker/start-worker.ts";
