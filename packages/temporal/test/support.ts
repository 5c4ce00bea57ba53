import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { connectCluster, startWorker } from "conversable/temporal";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { startTemporal } from "../../../examples/cluster/servers.ts";
import { launch, root, scratchFolder } from "../../core/test/process.ts";
import { usePostgres } from "../../stores/test/postgres.ts";

// Failures are provoked on purpose, and the SDK would print each one.
Runtime.install({ logger: new DefaultLogger("ERROR") });

export const eventually = (check, timeout = 120_000) => vi.waitFor(check, { timeout, interval: 100 });

/** Servers for the file's tests. Each `fresh()` has a schema and task queues of its own in them. */
export function useServers() {
  const servers = { postgres: usePostgres(), temporal: undefined, client: undefined, fresh };
  beforeAll(async () => {
    servers.temporal = await startTemporal();
    servers.client = new Client({ connection: await Connection.connect({ address: servers.temporal.address }) });
  });
  afterAll(async () => {
    await servers.client?.connection.close();
    await servers.temporal?.remove();
  });

  async function fresh(options = {}) {
    const { schema, url, store } = servers.postgres.fresh();
    const place = { store, address: servers.temporal.address, taskQueue: schema };
    const cluster = await connectCluster({ ...place, ...options });
    onTestFinished(() => cluster.close());
    const billing = `${schema}_billing`;
    async function serve(service) {
      const worker = await startWorker({ ...place, drainMs: 5000, ...service });
      onTestFinished(() => worker.stop());
      return worker;
    }
    return {
      ...{ schema, url, store, place, cluster, billing, serve },
      serveTools: (tools, service) => serve({ taskQueue: billing, tools, ...service }),
      run: async (name, input) => cluster.result(await cluster.start(name, input)),
      workflow: (chatId) => servers.client.workflow.getHandle(`conversable/${chatId}`),
    };
  }
  return servers;
}

export async function firstQuestion(cluster, chatId) {
  for await (const event of cluster.events(chatId)) if (event.type === "question") return event.question;
  throw new Error("The chat asked nothing.");
}

/** Installs shop.mjs in a project of its own, on the build, and starts workers from it. */
export function shopProcesses({ url, place, billing }) {
  const project = scratchFolder();
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/conversable"));
  copyFileSync(new URL("shop.mjs", import.meta.url), join(project, "shop.mjs"));
  const ledger = join(project, "ledger");
  let count = 0;
  async function spawn(role) {
    const name = `${role}-${++count}`;
    const { address, taskQueue } = place;
    const settings = { role, url: `${url}&application_name=${name}`, address, taskQueue, billing, ledger };
    const command = [process.execPath, "--import", "./scripts/loopback-only.mjs", join(project, "shop.mjs")];
    const worker = launch([...command, JSON.stringify(settings)], { CONVERSABLE_LOG: "error" });
    await worker.printed(/^ready$/m);
    return { ...worker, name, role };
  }
  return { ledger, spawn };
}
