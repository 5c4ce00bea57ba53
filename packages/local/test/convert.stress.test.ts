import { createHash } from "node:crypto";
import { readdir, readFile, statfs } from "node:fs/promises";
import { join } from "node:path";
import { gguf } from "@huggingface/gguf";
import { describe, expect, test, vi } from "vitest";
import { fromHalf, toHalf } from "../src/convert/half.ts";
import { encode } from "../src/convert/quantize.ts";
import { checkpoint, HEAD_SIZE, json, SHARDS, TOKENIZER, valueAt, WIDTH } from "./support/checkpoint.ts";
import { captureStderr, type Files, mockHub } from "./support/mock-hub.ts";

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  return { ...real, statfs: vi.fn(real.statfs) };
});

async function setUp(files: Files = checkpoint()) {
  const hub = await mockHub(files);
  const get = async (options = {}) => (await hub.fetchWeights({ model: "acme/tiny", ...options })).file;
  const kept = () => readdir(join(hub.cacheDir, "acme/tiny")).catch(() => []);
  const shardRequests = () => hub.storageRequests.filter(({ url }) => url?.endsWith(".safetensors"));
  return { hub, get, kept, shardRequests };
}

const converted = async (files: Files) => readFile(await (await setUp(files)).get());

/** Reads the file back with Hugging Face's parser. */
async function parse(file: string) {
  const { metadata, tensorInfos, tensorDataOffset } = await gguf(file, { allowLocalFile: true });
  const bytes = await readFile(file);
  function tensor(name: string) {
    const { offset, shape, dtype } = tensorInfos.find((info) => info.name === name) ?? expect.unreachable(name);
    const data = bytes.subarray(Number(tensorDataOffset + offset));
    const eightBitsAt = (index: number) => {
      const block = (index >> 5) * 34;
      return fromHalf(data.readUInt16LE(block)) * data.readInt8(block + 2 + (index % 32));
    };
    return { shape: shape.map(Number), dtype, data, eightBitsAt };
  }
  return { metadata, tensor, count: tensorInfos.length };
}

test("a checkpoint becomes one GGUF file, once, and is not kept", async () => {
  const { hub, get, kept, shardRequests } = await setUp();
  const [file, other] = await Promise.all([get(), get()]);
  hub.close();
  expect([other, await get()]).toEqual([file, file]);
  expect([await kept(), shardRequests().length]).toEqual([["tiny-Q8_0.gguf"], 2]);

  const { metadata, tensor, count } = await parse(file);
  expect(metadata).toMatchObject({
    "general.architecture": "llama",
    "llama.attention.head_count_kv": 2,
    "tokenizer.ggml.tokens": ["a", "b", "ab", "<|im_end|>", "<tool_call>", "[PAD5]", "[PAD6]", "[PAD7]"],
    "tokenizer.ggml.token_type": [1, 1, 1, 3, 4, 5, 5, 5],
    "tokenizer.ggml.merges": ["a b"],
    "tokenizer.ggml.eos_token_id": 3,
    "tokenizer.chat_template": "{{ messages }}",
  });
  expect([count, tensor("blk.1.ffn_down.weight").shape]).toEqual([20, [96, WIDTH]]);
  expect(tensor("output_norm.weight").data.readFloatLE(4 * 9)).toBe(valueAt(9));
  for (let index = 0; index < 96 * WIDTH; index += 37) {
    expect(tensor("blk.1.ffn_down.weight").eightBitsAt(index)).toBeCloseTo(valueAt(index), 1.7);
  }
});

test("the rows of queries and keys are interleaved within each head, and no others", async () => {
  const { tensor } = await parse(await (await setUp()).get());
  const sourceRow = (name: string, row: number) => {
    const { eightBitsAt } = tensor(`blk.0.${name}.weight`);
    const isSame = (from: number) =>
      [0, 1, 2, 3].every((at) => Math.abs(eightBitsAt(row * WIDTH + at) - valueAt(from * WIDTH + at)) < 0.01);
    return Array.from({ length: WIDTH }, (_, from) => from).find(isSame);
  };
  const rows = [0, 1, 2, 3, HEAD_SIZE, HEAD_SIZE + 1];
  expect(rows.map((row) => sourceRow("attn_q", row))).toEqual([0, 8, 1, 9, 16, 24]);
  expect(rows.map((row) => sourceRow("attn_k", row))).toEqual([0, 8, 1, 9, 16, 24]);
  expect(rows.map((row) => sourceRow("attn_v", row))).toEqual(rows);
});

test.each([false, undefined])(
  "Q4_0 leaves eight bits to the embeddings and to an output layer (tied: %s)",
  async (isTied) => {
    const shapes = { "lm_head.weight": [8, WIDTH] };
    const { get } = await setUp(checkpoint({ config: { tie_word_embeddings: isTied }, shapes }));
    const { tensor } = await parse(await get({ model: "acme/tiny:q4_0" }));
    expect(["blk.0.attn_q", "token_embd", "output"].map((name) => tensor(`${name}.weight`).dtype)).toEqual([2, 8, 8]);
    await expect(get({ model: "acme/tiny:Q5_K_M" })).rejects.toThrow("converts to Q4_0 or Q8_0, not Q5_K_M.");
  },
);

const withMark = (files: Files, name: string) => ({ ...files, [name]: Buffer.from(`\uFEFF${files[name]}\r\n`) });

test.each([
  ["as float16", checkpoint({ dtype: "F16" })],
  ["as float32", checkpoint({ dtype: "F32" })],
  [
    "by Transformers 5",
    checkpoint({ config: { rope_theta: undefined, rope_parameters: { rope_theta: 10000, rope_type: "default" } } }),
  ],
  ["with a copy of its tied embeddings", checkpoint({ shapes: { "lm_head.weight": [8, WIDTH] } })],
  ["beside the shard of an earlier upload", { ...checkpoint(), "model-00001-of-00003.safetensors": json("old") }],
  ["with a byte-order mark in its config", withMark(checkpoint(), "config.json")],
])("a model saved %s gives the same file", async (_, files) => {
  expect((await converted(files)).equals(await converted(checkpoint()))).toBe(true);
});

test("the sizes are stated before any weights are asked for", async () => {
  const { hub, get } = await setUp();
  const stderr = captureStderr();
  let before: string | undefined;
  hub.onStorage = (_response, _bytes, path) => {
    if (path === SHARDS[0]) before = stderr();
  };
  await get({ silent: false });
  expect(before).toMatch(/^Downloading acme\/tiny \(129 kB\) to .*\n.*once to Q8_0.*\(about \d\d kB\) is kept\.\n$/);
  expect(stderr()).toMatch(/Downloading 100% 129 kB\n(Converting \d+% \d+ kB\n){4}$/);
});

describe("an interrupted run goes on", () => {
  test("from the middle of a shard", async () => {
    const { hub, get, shardRequests } = await setUp();
    vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", "1");
    hub.onStorage = (response, bytes, path) => path === SHARDS[1] && [response.write(bytes.subarray(0, 1000))];
    await expect(get()).rejects.toThrow("Run again to go on");
    hub.onStorage = undefined;
    const file = await get();
    expect(shardRequests().map(({ headers }) => headers.range)).toEqual([undefined, undefined, "bytes=1000-"]);
    expect((await readFile(file)).equals(await converted(checkpoint()))).toBe(true);
  });

  test("from the middle of the conversion", async () => {
    const { get, kept, shardRequests } = await setUp();
    const controller = new AbortController();
    const stderr = captureStderr(true, (text) => /Converting .* [6-9]\d%/.test(text) && controller.abort("enough"));
    await expect(get({ silent: false, signal: controller.signal })).rejects.toBe("enough");
    expect(await kept()).toEqual(["tiny-Q8_0.gguf.partial"]);
    const first = stderr().length;
    const file = await get({ silent: false });
    expect(/Converting \S+ (\d+)%/.exec(stderr().slice(first))?.[1]).toMatch(/^[6-9]\d$/);
    expect(shardRequests()).toHaveLength(2);
    expect((await readFile(file)).equals(await converted(checkpoint()))).toBe(true);
  });
});

test.each([SHARDS[1], "tokenizer.json"])("damage to %s is refused, and only that is fetched again", async (name) => {
  const { hub, get, kept } = await setUp();
  hub.onStorage = (response, bytes, path) => path === name && response.end(Buffer.from(bytes).fill(7, 50, 51));
  await expect(get()).rejects.toThrow(`Cannot download acme/tiny/${name}: what came does not match the hub's checksum`);
  expect(await kept()).toEqual(["tiny-Q8_0.gguf.partial"]);
  hub.onStorage = undefined;
  await get();
  const paths = hub.storageRequests.map(({ url }) => url);
  expect(paths.filter((path, index) => paths.indexOf(path) < index)).toEqual([`/acme/tiny/${name}`]);
});

test("too little disk is found before any weights are asked for", async () => {
  const { get, kept, shardRequests } = await setUp();
  vi.mocked(statfs).mockResolvedValueOnce({ bavail: 150, bsize: 1000 } as never);
  await expect(get()).rejects.toThrow(/^Too little disk: .* needs 19\d kB, and 150 kB are free\. .*"cacheDir"/);
  expect([shardRequests(), await kept()]).toEqual([[], ["tiny-Q8_0.gguf.partial"]]);
});

// biome-ignore format: a table
test.each([
  ['its type is "gpt2". Only these families convert: SmolLM3, SmolLM2, Granite', checkpoint({ config: { model_type: "gpt2" } }), 0],
  ['sets "rope_scaling" to', checkpoint({ config: { rope_scaling: { rope_type: "llama3" } } }), 0],
  ['sets "rope_type" to "yarn"', checkpoint({ config: { rope_parameters: { rope_type: "yarn" } } }), 0],
  ['sets "quantization_config" to', checkpoint({ config: { quantization_config: { bits: 4 } } }), 0],
  ['sets "layer_types" to', checkpoint({ config: { model_type: "granitemoehybrid", layer_types: ["mamba"] } }), 0],
  ['"hidden_size" in its config.json is "64"', checkpoint({ config: { hidden_size: "64" } }), 0],
  ["its tokenizer is not that of SmolLM2", { ...checkpoint(), "tokenizer.json": json({ ...TOKENIZER, pre_tokenizer: null }) }, 0],
  ["its config.json is not a JSON object", { ...checkpoint(), "config.json": Buffer.from("{") }, 0],
  ["it has no config.json", { "adapter_model.safetensors": json("a LoRA") }, 0],
  ["its family has no tensor model.layers.0.self_attn.q_proj.bias", checkpoint({ shapes: { "model.layers.0.self_attn.q_proj.bias": [WIDTH] } }), 2],
  ["it lacks the tensor that llama.cpp calls output_norm.weight", checkpoint({ shapes: { "model.norm.weight": undefined } }), 2],
  ["is damaged on the hub", { ...checkpoint(), [SHARDS[1]]: checkpoint()[SHARDS[1]].subarray(0, 9000) }, 2],
  ["is damaged on the hub", { ...checkpoint(), [SHARDS[1]]: Buffer.from("version 1 of a pointer") }, 2],
])("nothing is kept when: %s", async (reason, files, shardsFetched) => {
  const { get, kept, shardRequests } = await setUp(files);
  const { message } = await get().catch((error) => error);
  expect(message).toMatch(/^Cannot convert acme\/tiny: .* as "file"\.$/);
  expect(message).toContain(reason);
  expect([await kept(), shardRequests().length]).toEqual([[], shardsFetched]);
});

describe("the default model", () => {
  const ready = { "SmolLM3-Q8_0.gguf": json("large"), "SmolLM3-Q4_K_M.gguf": json("ready") };

  test("is the ready file where the hub gives it", async () => {
    const { hub } = await setUp();
    Object.assign(hub.repositories, { "ggml-org/SmolLM3-3B-GGUF": ready, "HuggingFaceTB/SmolLM3-3B": checkpoint() });
    const weights = await hub.fetchWeights();
    expect([weights.name, hub.storageRequests.length]).toEqual(["ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf", 1]);
  });

  test.each(["repository", "file"])(
    "is converted where the ready %s is refused, and then needs no hub",
    async (what) => {
      const { hub } = await setUp();
      hub.repositories["HuggingFaceTB/SmolLM3-3B"] = checkpoint();
      if (what === "file") hub.repositories["ggml-org/SmolLM3-3B-GGUF"] = ready;
      hub.onStorage = (response, _bytes, path) => path.endsWith(".gguf") && response.writeHead(403).end();
      const weights = await hub.fetchWeights();
      expect(weights.name).toBe("HuggingFaceTB/SmolLM3-3B/SmolLM3-3B-Q4_0.gguf");
      hub.close();
      expect(await hub.fetchWeights()).toEqual(weights);
    },
  );
});

// The digests are of what `gguf.quants.quantize`, in llama.cpp's Python package, makes of the same values.
test.each([
  ["Q4_0", "16bec3040ea4b1fb"],
  ["Q8_0", "bd8a104889821d3f"],
] as const)("%s has the bytes that llama.cpp gives it", (type, digest) => {
  // Scales from zero, through those that are subnormal as halves, to large ones.
  const values = Float32Array.from({ length: 2 ** 15 }, (_, i) =>
    i < 32 ? 0 : valueAt(i) * 2 ** (((i >> 5) % 36) - 24),
  );
  expect(createHash("sha256").update(encode(values, type)).digest("hex").slice(0, 16)).toBe(digest);
});

test("every finite half survives the round trip", () => {
  const halves = Array.from({ length: 2 ** 16 }, (_, bits) => bits).filter((bits) => (bits & 0x7c00) !== 0x7c00);
  expect(halves.filter((bits) => toHalf(fromHalf(bits)) !== bits)).toEqual([]);
  expect([0x3c00, 0xc000, 0x7bff, 1].map(fromHalf)).toEqual([1, -2, 65504, 2 ** -24]);
});
