export { type Cluster, connectCluster } from "./client/cluster.ts";
export { ClusterError } from "./cluster-error.ts";
export { remoteTool } from "./remote-tool.ts";
export { type ClusterWorker, startWorker } from "./worker/start-worker.ts";
