import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { localEmbedder } from "conversable/search";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";
import { defaultCacheDir } from "../../local/src/weights/locate.ts";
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

test("a model in a folder is known by its weights, and not by the folder's name", async () => {
  await closing(localEmbedder({ silent: true }));
  const idIn = async (name, extraBytes = []) => {
    const folder = join(scratchFolder(), name);
    cpSync(join(defaultCacheDir(), "Xenova/all-MiniLM-L6-v2"), folder, { recursive: true });
    appendFileSync(join(folder, "onnx/model_quantized.onnx"), Buffer.from(extraBytes));
    return (await closing(localEmbedder({ folder }))).id;
  };
  const id = await idIn("model");
  expect(await idIn("renamed")).toBe(id);
  // These bytes set the model's version to 2, in protobuf.
  expect(await idIn("model", [0x28, 2])).not.toBe(id);
});
