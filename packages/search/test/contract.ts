import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { closing, documentsOf, folderWith, idsOf, topicEmbedder } from "./support.ts";

/** What both engines must do. `newPlace` gives a function that opens one and the same index, which starts empty. */
export function indexContract(newPlace) {
  const fresh = (options?) => closing(newPlace()(options));

  test("finds by keyword, with rare words first, whatever the case, ending or accent", async () => {
    const index = await fresh();
    await index.add([
      { id: "refund", text: "Orders are refunded at the Café.", metadata: { tags: ["money"] } },
      ...documentsOf({ ship: "Orders ship on Monday.", code: "Call getOrderStatus with max_turns.", x: "To be" }),
    ]);
    expect(await index.search("REFUNDS of my order", { limit: 1 })).toEqual([
      {
        id: "refund",
        text: "Orders are refunded at the Café.",
        metadata: { tags: ["money"] },
        score: expect.any(Number),
      },
    ]);
    const expected = {
      ｃａｆｅ: ["refund"],
      status: ["code"],
      getorderstatus: ["code"],
      "to be": ["x"],
      "the moon": [],
    };
    for (const [query, ids] of Object.entries(expected)) expect(await idsOf(index.search(query))).toEqual(ids);
  });

  test("finds Korean, Chinese, Japanese and Thai words inside a sentence", async () => {
    const index = await fresh();
    await index.add(
      documentsOf({
        refund: "환불은 영업일 기준 3일 안에 처리됩니다.",
        home: "우리 집은 부산입니다.".normalize("NFD"),
        shipping: "订单将在三天内发货，使用iPhone查询。",
        cat: "用户养了一只猫。",
        japanese: "東京のサーバーは停止中です。",
        thai: "ฉันชอบกินข้าวผัด",
      }),
    );
    const expected = { 환불: "refund", "환불을 받고 싶어요": "refund", 집에서: "home", 什么时候发货: "shipping" };
    const more = { iphone: "shipping", 我有猫吗: "cat", サーバー: "japanese", ข้าว: "thai" };
    for (const [query, id] of Object.entries({ ...expected, ...more }))
      expect(await idsOf(index.search(query)), query).toEqual([id]);
    expect(await index.search("货币")).toEqual([]);
  });

  test("finds a word that the end of a line cuts in two", async () => {
    const index = await fresh();
    await index.add(
      documentsOf({ en: "Manip-\nulation is non-\ncommercial.", ko: "전액 환\n불됩니다.", zh: "请开发\n票。" }),
    );
    for (const [query, id] of Object.entries({ manipulation: "en", commercial: "en", 환불: "ko", 发票: "zh" }))
      expect(await idsOf(index.search(query)), query).toEqual([id]);
  });

  test("takes a query as text, and any string as an id, a scope or a text", async () => {
    const index = await fresh();
    await index.add(documentsOf({ a: "apples and pears", b: "apples" }));
    for (const query of [
      "apples NOT pears",
      '"apples',
      "apples -pears",
      "terms:apples*",
      "apples & !pears",
      "'); apples",
    ])
      expect((await idsOf(index.search(query))).sort(), query).toEqual(["a", "b"]);
    expect([await index.search("app*"), await index.search(" "), await index.search("?!")]).toEqual([[], [], []]);
    expect(await index.search(`${"pad ".repeat(100_000)}pears`)).toHaveLength(1);

    const odd = fc.string({ unit: fc.oneof(fc.constantFrom(..."\0'\"\\ ", "\ud800"), fc.string({ unit: "binary" })) });
    const roundTrip = async (given) => {
      const [id, scope, text] = [`i${given}`, `s${given}`, `${given} word`];
      await index.add([{ id, text, scope, metadata: { given } }]);
      expect(await index.search(text, { scope })).toMatchObject([{ id, text, metadata: { given } }]);
    };
    await fc.assert(fc.asyncProperty(odd, roundTrip), { seed: 1, numRuns: 15 });
  });

  test("finds by meaning too, and an exact name still wins", async () => {
    const index = await fresh({ embedder: topicEmbedder() });
    await index.add(
      documentsOf({ cat: "The kitten sleeps.", tea: "Green tea.", part: "Part ZX81 of the car.", e: "" }),
    );
    expect(await idsOf(index.search("my pet"))).toEqual(["cat"]);
    expect(await idsOf(index.search("ZX81"))).toEqual(["part"]);
    expect(await idsOf(index.search("beverage zx81"))).toEqual(expect.arrayContaining(["tea", "part"]));
  });

  test("replaces and deletes by id, within one scope only", async () => {
    const index = await fresh({ embedder: topicEmbedder() });
    await index.add([undefined, "ada", "Ada", "ada "].map((scope) => ({ id: "x", text: `tea of ${scope}.`, scope })));
    await index.add([
      { id: "x", text: "rain", scope: "ada" },
      { id: "x", text: "a kitten", scope: "ada" },
    ]);
    const texts = async (scope?) => (await index.search("tea rain pet", { scope })).map(({ text }) => text);
    expect(await Promise.all([undefined, "ada", "Ada", "bob"].map(texts))).toEqual([
      ["tea of undefined."],
      ["a kitten"],
      ["tea of Ada."],
      [],
    ]);
    expect(await index.delete(["x", "y"], { scope: "Ada" })).toBe(1);
    expect([await texts("Ada"), await idsOf(index.list({ scope: "ada " }))]).toEqual([[], ["x"]]);
  });

  test("scores a scope alike whatever other scopes hold, and finds it among many better matches", async () => {
    const index = await fresh({ embedder: topicEmbedder() });
    await index.add(documentsOf({ a: "I like green tea a lot.", b: "Green car." }, "ada"));
    const before = await index.search("green tea", { scope: "ada" });
    await index.add(Array.from({ length: 150 }, (_, at) => ({ id: `${at}`, text: "green tea", scope: "bob" })));
    expect([before.length, await index.search("green tea", { scope: "ada" })]).toEqual([2, before]);
  });

  test("keeps its documents, and refuses another embedder by name", async () => {
    const open = newPlace();
    const first = await open({ embedder: topicEmbedder() });
    const adding = first.add(documentsOf({ cat: "A kitten." }));
    await Promise.all([first.close(), adding, first.close()]);
    await expect(first.search("pet")).rejects.toThrow("was closed");
    await expect(open({ embedder: topicEmbedder("other") })).rejects.toThrow(/embedder "topics".*embedder "other"/);
    await expect(open()).rejects.toThrow(/embedder "topics".*no embedder/);
    const shorter = await closing(open({ embedder: { id: "topics", embed: async () => [[1, 2]] } }));
    await expect(shorter.search("pet")).rejects.toThrow(/vectors of 2 numbers.* have 8/);
    expect(await idsOf((await closing(open({ embedder: topicEmbedder() }))).search("pet"))).toEqual(["cat"]);
  });

  test("writes in the order of the calls, and keeps the old text when the embedder fails", async () => {
    const { id, embed } = topicEmbedder();
    const uneven = async (texts) => {
      if (texts[0] === "slow") await new Promise((resolve) => setTimeout(resolve, 20));
      return texts[0] === "bad" ? [[Number.NaN]] : embed(texts);
    };
    const index = await fresh({ embedder: { id, embed: uneven } });
    await Promise.all([index.add(documentsOf({ a: "slow" })), index.add(documentsOf({ a: "quick" }))]);
    await expect(index.add(documentsOf({ a: "bad" }))).rejects.toThrow("one vector of numbers for each text");
    expect(await index.list()).toEqual([{ id: "a", text: "quick", metadata: {} }]);
  });

  test("takes from a folder only what changed or went away", async () => {
    const [open, embedder] = [newPlace(), topicEmbedder()];
    const folder = folderWith({ "a.md": "# Cats\n\nOld.\n\n# More\n\nOlder.", "b.txt": "Tea.", "sub/c.md": "Cars." });
    const first = await closing(open({ embedder }));
    await first.addFolder(folderWith({ "b.txt": "Another folder." }), { silent: true });
    expect((await first.addFolder(folder, { silent: true })).added).toEqual(["a.md", "b.txt", "sub/c.md"]);

    folderWith({ "a.md": "# Cats\n\nNew.", "b.txt": "Tea.", "d.md": "Rain." }, folder);
    rmSync(join(folder, "sub"), { recursive: true });
    embedder.texts.length = 0;
    const second = await closing(open({ embedder }));
    expect(await second.addFolder(`${folder}/`, { silent: true })).toEqual({
      ...{ added: ["d.md"], updated: ["a.md"], removed: ["sub/c.md"], unchanged: ["b.txt"] },
      ...{ ignored: [], failed: [] },
    });
    expect(embedder.texts).toEqual(["Cats\n\nNew.", "Rain."]);
    expect((await first.list()).map(({ text }) => text)).toEqual(["Another folder.", "Tea.", ...embedder.texts]);
  });
}

/** The ways of searching that only a large scope takes. */
export function largeIndexContract(newPlace) {
  test("a large scope finds by common words, by rare ones and by meaning alone", async () => {
    const vectorOf = (text) => {
      if (!/\d/.test(text)) return new Float32Array(768);
      let seed = Number(/\d+/.exec(text)[0]) + 1;
      return Float32Array.from({ length: 768 }, () => {
        seed = (seed * 48271) % 2147483647;
        return (seed % 200) - 100;
      });
    };
    const index = await closing(
      newPlace()({ embedder: { id: "seeded", embed: async (texts) => texts.map(vectorOf) } }),
    );
    const textOf = (at) =>
      `n${at} ${at <= 10_500 ? "left" : ""} ${at >= 10_500 ? "right" : ""} ${at % 999 ? "" : "odd"}`;
    await index.add(Array.from({ length: 21_001 }, (_, at) => ({ id: `${at}`, text: textOf(at) })));
    expect((await idsOf(index.search("left right")))[0]).toBe("10500");
    expect((await idsOf(index.search("unheard12345")))[0]).toBe("12345");
    const endings = (await index.search("odd right")).map(({ text }) => text.slice(-9));
    expect([endings, (await index.search("left")).length]).toEqual([Array(5).fill("right odd"), 5]);
  });
}
