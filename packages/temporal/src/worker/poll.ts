import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { NativeConnection, Worker } from "@temporalio/worker";
import { type Place, unreachable } from "../place.ts";
import { STICKY_TIMEOUT_MS } from "../protocol.ts";
import { activitiesOf } from "./activities.ts";
import type { Service } from "./options.ts";
import { quietenRuntime } from "./runtime.ts";
import type { ClusterWorker } from "./start-worker.ts";

// A bundle works only with the SDK version that built it, so it is built here and not shipped.
const WORKFLOW_FILE = fileURLToPath(new URL(`../workflow${extname(import.meta.url)}`, import.meta.url));

export async function poll(place: Place, service: Service): Promise<ClusterWorker> {
  const { namespace, taskQueue, store } = place;
  quietenRuntime();
  const connection = await NativeConnection.connect(place.connection).catch((cause) => {
    throw unreachable(place, cause);
  });
  const isDraining = (): boolean => worker.getState() !== "RUNNING";
  const worker: Worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    workflowsPath: Object.keys(service.chats).length > 0 ? WORKFLOW_FILE : undefined,
    activities: activitiesOf(store, service, isDraining),
    maxConcurrentActivityTaskExecutions: service.maxChats,
    shutdownGraceTime: Math.max(service.drainMs, 1),
    stickyQueueScheduleToStartTimeout: STICKY_TIMEOUT_MS,
    // A cancellation arrives in the answer to a heartbeat.
    maxHeartbeatThrottleInterval: "2 s",
  }).catch(async (cause) => {
    await connection.close();
    throw cause?.name === "TransportError" ? unreachable(place, cause) : cause;
  });

  const stopped = worker.run().finally(() => connection.close());
  return {
    stopped,
    stop() {
      if (!isDraining()) worker.shutdown();
      return stopped;
    },
  };
}
