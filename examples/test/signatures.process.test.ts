import { expect, test } from "vitest";
import { call, runExample } from "./run-example.ts";

test("documented functions are offered and run as tools", async () => {
  const order = call("total", { items: [{ price: 250, quantity: 3 }], discount: 10 });
  const { output, requests } = await runExample("signatures/main.ts", [order, "That is the price."]);
  expect(output).toContain("Arguments: a: int, b: int, Outputs: int");
  expect(requests[1].messages.at(-1)).toMatchObject({ role: "tool", content: "675" });
});
