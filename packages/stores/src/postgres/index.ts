export { type PostgresStore, postgresStore } from "./store.ts";
