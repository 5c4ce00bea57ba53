// The remote executor. Only this process has the payment key, and it has no agents and no model.
import { tool } from "conversable";
import { postgresStore } from "conversable/postgres";
import { startWorker } from "conversable/temporal";
import { refundSpec } from "./refund-spec.ts";

const { DATABASE_URL = "", TEMPORAL_ADDRESS, PAYMENT_KEY = "" } = process.env;

const refund = tool({
  ...refundSpec,
  execute: ({ order, euros }) =>
    `Paid ${euros} euros for ${order}, with the key that ends in ${PAYMENT_KEY.slice(-4)}.`,
});

const store = postgresStore(DATABASE_URL);
await startWorker({ store, address: TEMPORAL_ADDRESS, taskQueue: "billing", tools: [refund] });
console.log("ready");
