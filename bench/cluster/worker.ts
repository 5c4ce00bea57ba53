import { postgresStore } from "conversable/postgres";
import { startWorker } from "conversable/temporal";
import { chats, lookUp } from "./chats.ts";

const [role, address] = process.argv.slice(2);
const service = role === "chats" ? { chats } : { taskQueue: "records", tools: [lookUp] };
await startWorker({ store: postgresStore(process.env.DATABASE_URL ?? ""), address, ...service });
console.log("ready");
