import { localEmbedder } from "conversable/search";
import { expect, test, vi } from "vitest";
import { closing, documentsOf, idsOf, newIndex } from "./support.ts";

test("the default model finds by meaning, and leaves other languages to their keywords", async () => {
  const embedder = await closing(localEmbedder({ silent: true }));
  const index = await newIndex({ embedder });
  await index.add(
    documentsOf({
      diet: "The user is vegetarian.",
      car: "The user drives a red Volvo.",
      long: "Invoices are sent monthly. ".repeat(500),
      ...{
        refund: "환불은 영업일 기준 3일 안에 처리됩니다.",
        delivery: "배송은 보통 이틀 걸리고 싶은 날짜를 고를 수 있어요.",
      },
      ...{ shipping: "订单将在三天内发货。", hours: "我们的商店什么都有，每天九点开门。" },
    }),
  );
  const expected = { "What should I cook tonight?": "diet", "my automobile": "car", billing: "long" };
  for (const [query, id] of Object.entries({ ...expected, "환불을 받고 싶어요": "refund", 订单几天发货: "shipping" }))
    expect((await idsOf(index.search(query)))[0], query).toBe(id);

  const [alone] = await embedder.embed(["tea"]);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  const cached = await localEmbedder().finally(() => vi.unstubAllEnvs());
  expect([alone.length, (await cached.embed(["a longer text", "tea"]))[1]]).toEqual([384, alone]);
  await cached.close();
  await expect(cached.embed(["tea"])).rejects.toThrow("is closed");
});
