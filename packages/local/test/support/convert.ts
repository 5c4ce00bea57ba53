// Rewrites a checkpoint of SmolLM2, or of a Granite 4 with only attention layers, as GGUF, with no loss.
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** llama.cpp's names for each `model_type`: its architecture, and the way its tokenizer splits words. */
const FAMILIES: Record<string, { architecture: string; pre: string }> = {
  llama: { architecture: "llama", pre: "smollm" },
  granitemoehybrid: { architecture: "granite", pre: "dbrx" },
};
const ALIGNMENT = 32;
const FIELD = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR = { float32: 0, bfloat16: 30 };
const TOKEN = { normal: 1, control: 3, added: 4 };
const NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
  input_linear: "ffn_gate ffn_up",
  output_linear: "ffn_down",
};

const u32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const str = (text: string) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes: Buffer) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

const whole = (value: number) => [u32(FIELD.uint32), u32(value)];
const real = (value: number) => [u32(FIELD.float32), Buffer.from(Float32Array.of(value).buffer)];
const text = (value: string) => [u32(FIELD.string), str(value)];
const list = (type: number, items: Buffer[]) => [u32(FIELD.array), u32(type), u64(items.length), Buffer.concat(items)];

/** `chatTemplate` replaces the model's own, to try another family's format on these weights. */
export async function convertToGguf(folder: string, file: string, chatTemplate?: string) {
  const json = async (name: string) => JSON.parse(await readFile(join(folder, name), "utf8"));
  const config = await json("config.json");
  const { model: bpe, added_tokens: added } = await json("tokenizer.json");
  const tokens = Object.keys(bpe.vocab).sort((a, b) => bpe.vocab[a] - bpe.vocab[b]);
  const kinds = tokens.map(() => u32(TOKEN.normal));
  for (const { id, content, special } of added) {
    kinds[id] = u32(special || /^<\|.*\|>$/.test(content) ? TOKEN.control : TOKEN.added);
  }
  const merges = bpe.merges.map((pair: string | string[]) => str([pair].flat().join(" ")));
  const family = FAMILIES[config.model_type];
  if (!family) throw new Error(`Cannot convert a model of the type ${config.model_type}.`);
  const shape = {
    block_count: whole(config.num_hidden_layers),
    context_length: whole(config.max_position_embeddings),
    embedding_length: whole(config.hidden_size),
    feed_forward_length: whole(config.shared_intermediate_size ?? config.intermediate_size),
    "attention.head_count": whole(config.num_attention_heads),
    "attention.head_count_kv": whole(config.num_key_value_heads),
    "attention.layer_norm_rms_epsilon": real(config.rms_norm_eps),
    "rope.freq_base": real(config.rope_theta),
    ...(family.architecture === "granite" && {
      "attention.scale": real(config.attention_multiplier),
      embedding_scale: real(config.embedding_multiplier),
      residual_scale: real(config.residual_multiplier),
      logit_scale: real(config.logits_scaling),
    }),
  };
  const template =
    chatTemplate ??
    (await json("tokenizer_config.json")).chat_template ??
    (await readFile(join(folder, "chat_template.jinja"), "utf8"));
  const metadata = Object.entries({
    "general.architecture": text(family.architecture),
    ...Object.fromEntries(Object.entries(shape).map(([key, value]) => [`${family.architecture}.${key}`, value])),
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text(family.pre),
    "tokenizer.ggml.tokens": list(FIELD.string, tokens.map(str)),
    "tokenizer.ggml.token_type": list(FIELD.int32, kinds),
    "tokenizer.ggml.merges": list(FIELD.string, merges),
    "tokenizer.ggml.bos_token_id": whole(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": whole(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": [u32(FIELD.bool), Buffer.of(0)],
    "tokenizer.chat_template": text(template),
  });
  const tensors = tensorsOf(await readFile(join(folder, "model.safetensors")), config);
  const header = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(metadata.length)];
  for (const [key, value] of metadata) header.push(str(key), ...value);
  let offset = 0;
  for (const { name, shape, type, data } of tensors) {
    header.push(str(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset));
    offset += data.length;
  }
  const partial = `${file}.${process.pid}.partial`;
  await writeFile(partial, [padded(Buffer.concat(header)), ...tensors.map(({ data }) => data)]);
  await rename(partial, file);
}

type Entry = { dtype: string; shape: number[]; data_offsets: [number, number] };

function tensorsOf(safetensors: Buffer, config: { hidden_size: number; num_attention_heads: number }) {
  const start = 8 + Number(safetensors.readBigUInt64LE());
  const { __metadata__: _, ...entries } = JSON.parse(safetensors.toString("utf8", 8, start));
  return Object.entries<Entry>(entries).flatMap(([source, { dtype, shape, data_offsets: offsets }]) => {
    const part = NAMES[source.split(".").at(-2) ?? ""];
    if (dtype !== "BF16" || !part) throw new Error(`Cannot convert the ${dtype} tensor ${source}.`);
    const layer = /\.layers\.(\d+)\./.exec(source)?.[1];
    const nameOf = (part: string) => `${layer ? `blk.${layer}.` : ""}${part}.weight`;
    const data = safetensors.subarray(start + offsets[0], start + offsets[1]);
    if (shape.length === 1) return { name: nameOf(part), shape, type: TENSOR.float32, data: padded(widen(data)) };
    const isRotated = part === "attn_q" || part === "attn_k";
    const rows = isRotated ? interleave(data, config.hidden_size, config.num_attention_heads) : data;
    // Granite stacks two matrices in one tensor.
    return part.split(" ").map((each, at, { length }) => ({
      name: nameOf(each),
      shape: shape.with(0, (shape[0] ?? 0) / length),
      type: TENSOR.bfloat16,
      data: padded(rows.subarray((at * rows.length) / length, ((at + 1) * rows.length) / length)),
    }));
  });
}

/** llama.cpp wants norms as float32, of which bfloat16 is the upper half. */
function widen(data: Buffer) {
  return Buffer.from(Uint32Array.from({ length: data.length / 2 }, (_, i) => data.readUInt16LE(i * 2) << 16).buffer);
}

/** Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours. */
function interleave(data: Buffer, width: number, heads: number) {
  const rowBytes = width * 2;
  const headRows = width / heads;
  const rows = Array.from({ length: data.length / rowBytes }, (_, row) => {
    const place = row % headRows;
    const from = row - place + (place >> 1) + (place % 2) * (headRows / 2);
    return data.subarray(from * rowBytes, (from + 1) * rowBytes);
  });
  return Buffer.concat(rows);
}
