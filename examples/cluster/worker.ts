// A worker for the chats. Start as many as you need.
import { postgresStore } from "conversable/postgres";
import { startWorker } from "conversable/temporal";
import { chats } from "./chats.ts";

const { DATABASE_URL = "", TEMPORAL_ADDRESS } = process.env;

await startWorker({ store: postgresStore(DATABASE_URL), address: TEMPORAL_ADDRESS, chats });
console.log("ready");
