export type { StoredEvent as ClusterEvent } from "#core";
export type { Cluster, ClusterThread } from "./client/cluster.ts";
export { type ClusterOptions, connectCluster } from "./client/connect-cluster.ts";
export { ClusterError, type ClusterErrorCode } from "./cluster-error.ts";
export { remoteTool } from "./remote-tool.ts";
export type { ClusterWorker } from "./worker/cluster-worker.ts";
export type { WorkerOptions } from "./worker/options.ts";
export { startWorker } from "./worker/start-worker.ts";
