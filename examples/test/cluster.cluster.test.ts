import { expect, test } from "vitest";
import { call, finish, runExample, startExample } from "./run-example.ts";

test("the cluster starts by one command, and finishes a chat whose worker was killed", async () => {
  const { code, output } = await finish(startExample("cluster/main.ts"));
  expect(code, output).toBe(0);
  expect(output).toMatch(
    /is scripted.*is killed.*Paid 45 euros for A17, with the key that ends in 4242.*"terminated"/s,
  );
});

test("with an endpoint it uses that model, which never sees the key", async () => {
  const { output, requests } = await runExample("cluster/main.ts", [
    call("refund", { order: "A17", euros: 5 }),
    "Sent.",
  ]);
  expect(output).toMatch(/Paid 5 euros.*Support: Sent\./s);
  expect(JSON.stringify(requests)).not.toContain("not-a-real-key");
});
