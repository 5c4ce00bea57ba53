// A whole cluster on this machine: two servers, two workers for chats and one for billing. One dies on the way.
import type { ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import { postgresStore } from "conversable/postgres";
import { connectCluster } from "conversable/temporal";
import { isEndpointSet } from "../model.ts";
import type { chats } from "./chats.ts";
import { end, launch, startPostgres, startTemporal } from "./servers.ts";

const cleanUps: (() => Promise<void>)[] = [];
try {
  console.log(`Starting PostgreSQL, Temporal and three workers. The model is ${isEndpointSet ? "yours" : "scripted"}.`);
  const postgres = await startPostgres();
  cleanUps.push(postgres.remove);
  const temporal = await startTemporal();
  cleanUps.push(temporal.remove);

  async function spawnWorker(file: string, secrets = {}): Promise<ChildProcess> {
    const env = { ...process.env, DATABASE_URL: postgres.url, TEMPORAL_ADDRESS: temporal.address, ...secrets };
    const args = [...process.execArgv, fileURLToPath(new URL(file, import.meta.url))];
    const worker = await launch(process.execPath, args, /^ready$/m, { env });
    cleanUps.push(() => end(worker, "SIGTERM"));
    return worker;
  }
  const doomed = await spawnWorker("worker.ts");
  await spawnWorker("billing.ts", { PAYMENT_KEY: "not-a-real-key-4242" });

  const store = postgresStore(postgres.url);
  const cluster = await connectCluster<typeof chats>({ store, address: temporal.address });
  cleanUps.push(store.close, cluster.close);
  const chatId = await cluster.start("support", "Please refund 45 euros for A17.", { chatId: "order-a17" });
  await spawnWorker("worker.ts");

  for await (const event of cluster.events(chatId)) {
    if (event.type === "message") {
      const { from, content, toolCalls, toolResults } = event.message;
      const calls = toolCalls?.map(({ name, args }) => `${name} ${JSON.stringify(args)}`);
      console.log(`${from}: ${calls ?? toolResults?.map((result) => result.content) ?? content}`);
    } else if (event.type === "question") {
      console.log("(The chat waits for approval. The worker that began it is killed, and then the call is approved.)");
      await end(doomed, "SIGKILL");
      await cluster.answer(chatId, event.question.id, { approve: true });
    }
  }
  console.log(`The chat ended as "${(await cluster.result(chatId)).stopReason}".`);
} finally {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
}
