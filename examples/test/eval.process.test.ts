import { expect, test } from "vitest";
import { call, runExample } from "./run-example.ts";

test("the eval example finds a changed refund, and pays only the first", async () => {
  const refund = (euros) => call("refund", { order: "A17", euros });
  const { output } = await runExample("eval.ts", [refund(18), "You get 18.", refund(10), "That failed."]);
  expect(output.match(/^Paid \d+/gm)).toEqual(["Paid 18"]);
  expect(output).toContain('order-17: It now runs refund {"order":"A17","euros":10}.');
});
