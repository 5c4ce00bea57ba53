// The time of a search among 10,000 and 100,000 passages, apart from embedding the query. It fails at a median of 100 ms.
//   --postgres   measures postgresIndex in place of fileIndex. VECTOR_POSTGRES_BIN names a server that has pgvector.
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { type Embedder, fileIndex, postgresIndex, type SearchIndex } from "../../dist/entry/src/search/index.js";
import { startPostgres } from "../../examples/cluster/servers.ts";
import { median, round } from "../lib/stats.mjs";

const SIZES = [10_000, 100_000];
const [WORDS, VOCABULARY, DIMENSIONS, QUERIES] = [80, 50_000, 384, 100];

let seed = 1;
const random = (): number => {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
};

// Words follow Zipf's law, as in real text, so the commonest are in nearly every passage. None is a stop word.
const passages = Array.from({ length: Math.max(...SIZES) }, (_, at) => ({
  id: String(at),
  text: Array.from({ length: WORDS }, () => `w${Math.floor(VOCABULARY ** random())}`).join(" "),
}));

/** A stand-in that takes no time: the sum of a random vector for each word but the commonest. */
const directions = Float32Array.from({ length: VOCABULARY * DIMENSIONS }, () => random() - 0.5);
function vectorOf(text: string): Float32Array {
  const vector = new Float32Array(DIMENSIONS);
  for (const word of text.split(" ")) {
    const number = Number(word.slice(1));
    if (number < 100) continue;
    for (let at = 0; at < DIMENSIONS; at++) (vector[at] as number) += directions[number * DIMENSIONS + at] as number;
  }
  return vector;
}
const embedder: Embedder = { id: "word vectors", embed: async (texts) => texts.map(vectorOf) };

/** Each query is eight words of one passage, which a search should then find. */
async function measure(index: SearchIndex, size: number) {
  const times: number[] = [];
  let found = 0;
  for (let count = 0; count < QUERIES; count++) {
    const { id, text } = passages[Math.floor(random() * size)] as (typeof passages)[number];
    const start = performance.now();
    const results = await index.search(text.split(" ").slice(0, 8).join(" "));
    times.push(performance.now() - start);
    if (results.some((result) => result.id === id)) found++;
  }
  const p95 = times.toSorted((a, b) => a - b)[Math.floor(QUERIES * 0.95)] as number;
  return { "median ms": round(median(times)), "p95 ms": round(p95), "found %": (100 * found) / QUERIES };
}

const server = process.argv.includes("--postgres") ? await startPostgres(process.env.VECTOR_POSTGRES_BIN) : undefined;
const pool = server && new pg.Pool({ connectionString: server.url });
const folder = mkdtempSync(join(tmpdir(), "conversable-"));
const rows = [];
try {
  for (const [search, options] of Object.entries({ keywords: {}, both: { embedder } })) {
    const index = await (server
      ? postgresIndex(server.url, { ...options, schema: search })
      : fileIndex(join(folder, search), options));
    let added = 0;
    for (const size of SIZES) {
      const start = performance.now();
      await index.add(passages.slice(added, size));
      const addedPerSecond = round((1000 * (size - added)) / (performance.now() - start));
      added = size;
      // What autovacuum does within a minute of a large load.
      await pool?.query("VACUUM ANALYZE");
      rows.push({ search, passages: size, "added/s": addedPerSecond, ...(await measure(index, size)) });
    }
    await index.close();
  }
} finally {
  await pool?.end();
  await server?.remove();
  rmSync(folder, { recursive: true });
}
console.log(`${server ? "postgresIndex" : "fileIndex"}, Node ${process.version}, load ${loadavg()[0]}`);
console.table(rows);
process.exitCode = rows.every((row) => row["median ms"] < 100) ? 0 : 1;
