import { expect, test } from "vitest";
import { storeAt, usePostgres } from "../../stores/test/postgres.ts";
import { approveElsewhere, PROTOCOLS, serve, textsOf, until } from "./support.ts";

const postgres = usePostgres();

test("two servers share their users' threads in PostgreSQL", async () => {
  const { url, store } = postgres.fresh();
  const mayAnswer = ({ userId }) => userId === "ada";
  const [one, two] = [await serve({ store, mayAnswer }), await serve({ store: storeAt(url), mayAnswer })];

  for (const protocol of PROTOCOLS) {
    const connect = (server, user) => server.connect(protocol, { threadId: protocol, user });
    await (await connect(one, "ada")).send("a\0");
    expect((await (await connect(two, "bob")).send("his")).text).toBe("Heard: his");
    const ada = await connect(two, "ada");
    expect((await ada.send("b")).text).toBe("Heard: a\0, b");
    const [first] = (await ada.send("delegate")).pendingApprovals;
    const [second] = (await ada.approve(first.id, true)).pendingApprovals;
    expect((await ada.approve(second.id, true)).text).toBe("All done.");
  }
  expect(two.refunds.splice(0)).toEqual(PROTOCOLS.flatMap(() => [10, 20]));

  // Both servers wait for the same answer, and only one may pay.
  const pages = [await one.connect("ui", { user: "bob" }), await two.connect("ui", { user: "bob" })];
  await pages[0].send("refund");
  pages[1].client.messages = await two.history({ user: "bob" });
  const resuming = Promise.all(pages.map((page) => page.resume()));
  await until(() => expect(pages.map(({ client }) => client.status)).not.toContain("ready"));
  await approveElsewhere(store, one.questions[0]);
  await resuming;
  for (const { client } of pages) expect(textsOf(client.messages)).toEqual(["refund", "All done."]);

  await pages[1].client.regenerate();
  expect(textsOf(await one.history({ user: "bob" }))).toEqual(["refund", "All done."]);
  expect([...one.refunds, ...two.refunds]).toEqual([5]);
  await one.request("/api/chat/t/messages", { method: "DELETE", user: "bob" });
  expect(await (await two.request("/api/chat/threads", { user: "bob" })).json()).toHaveLength(PROTOCOLS.length);
  expect([(await store.list()).length, one.warnings, two.warnings]).toEqual([2 * PROTOCOLS.length, [], []]);
});
