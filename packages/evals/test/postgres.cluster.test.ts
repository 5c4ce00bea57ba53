import { evaluate } from "conversable/evals";
import { expect, test } from "vitest";
import { usePostgres } from "../../stores/test/postgres.ts";
import { shop } from "./support.ts";

const postgres = usePostgres();

test("chats in PostgreSQL are evaluated, and saved to another schema again and again", async () => {
  const [{ store }, { store: saveTo }] = [postgres.fresh(), postgres.fresh()];
  const { clerk, paid } = shop();
  await clerk().run("1", { store, chatId: "chat" });
  for (const message of ["2", "3"]) {
    await clerk().thread({ store, chatId: "thread" }).send(message);
    expect(await evaluate(clerk(), { store, saveTo })).toMatchObject({ failures: [] });
  }
  expect(await saveTo.read("thread")).toEqual(await store.read("thread"));
  expect([paid, (await store.list()).length, (await saveTo.list()).length]).toEqual([[1, 2, 3], 2, 6]);
});
