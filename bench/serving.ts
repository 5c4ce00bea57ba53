// What serving costs: the time that it adds to a first token, and the memory of 1,000 open streams.
// It fails beyond 20 ms, beyond 500 MB under a heap limit, or if any stream's text is not the model's.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type IncomingMessage, request } from "node:http";
import type { AddressInfo } from "node:net";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { median, round } from "./lib/stats.mjs";

const LIMITS = { ms: 20, megabytes: 500 };
const [WARM_UP, SAMPLES, TURNS_A_THREAD] = [50, 200, 10];
const [STREAMS, WORDS, WORD_MS] = [1000, 150, 200];
const HEAP_LIMIT = "--max-old-space-size=256";
const PATIENCE_MS = 180_000;

const wordsOf = (count: number) => Array.from({ length: count }, (_, at) => `word${at} `);
/** What the model does after its first word, which it gives at once. */
let script = { words: wordsOf(2), pauseMs: 30, held: Promise.resolve() };

const model = createServer(async (incoming, response) => {
  await text(incoming);
  const { words, pauseMs, held } = script;
  const send = (choice: object) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const content of words) {
    send({ delta: { content } });
    await held;
    await sleep(pauseMs);
  }
  send({ delta: {}, finish_reason: "stop" });
  response.end("data: [DONE]\n\n");
});
await once(model.listen({ port: 0, host: "127.0.0.1", backlog: STREAMS }), "listening");
const baseURL = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;

/** Reads a reply of either the model or the server to its end, and gives the milliseconds to its first word. */
async function ask(url: string, user: string, onFirst?: () => void): Promise<number> {
  const message = { id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text: "Where is my order?" }] };
  const start = performance.now();
  const sent = request(url, { method: "POST", headers: { "content-type": "application/json", "x-user": user } });
  const [response] = (await once(sent.end(JSON.stringify({ id: "thread", message })), "response")) as [IncomingMessage];
  let [said, ms] = ["", NaN];
  const parser = createParser({
    onEvent({ data }) {
      const event = data === "[DONE]" ? {} : JSON.parse(data);
      const delta = event.delta ?? event.choices?.[0].delta.content ?? "";
      if (delta && !said) ms = performance.now() - start;
      if (delta && !said) onFirst?.();
      said += delta;
    },
  });
  for await (const chunk of response.setEncoding("utf8")) parser.feed(chunk);
  if (said.trim() !== script.words.join("").trim()) throw new Error(`${user} got ${response.statusCode}: "${said}"`);
  return ms;
}

async function withServer<T>(
  measure: (url: string, peakMegabytes: () => Promise<number>) => Promise<T>,
  execArgv: string[] = [],
) {
  const folder = await mkdtemp(join(tmpdir(), "conversable-serving-"));
  const host = fork(new URL("serving-host.mjs", import.meta.url), [baseURL, folder], { execArgv });
  const next = async () => (await once(host, "message"))[0];
  try {
    return await measure(`${await next()}api/chat`, () => {
      host.send("peak");
      return next();
    });
  } finally {
    host.kill();
    await once(host, "exit");
    await rm(folder, { recursive: true });
  }
}

await withServer(async (url) => {
  const added: number[] = [];
  for (let at = 0; at < WARM_UP + SAMPLES; at++) {
    const direct = await ask(baseURL, "direct");
    added.push((await ask(url, `user-${Math.floor(at / TURNS_A_THREAD)}`)) - direct);
  }
  const warm = added.slice(WARM_UP).sort((a, b) => a - b);
  const [middle, high, cold] = [median(warm), warm[Math.ceil(0.95 * SAMPLES) - 1], added[0]].map((ms) =>
    round(ms ?? NaN),
  );
  console.log(`Added to the first token: median ${middle} ms, 95th percentile ${high} ms, first request ${cold} ms`);
  if (!(median(warm) < LIMITS.ms)) process.exitCode = 1;
});

/** Gives the peak resident memory with no stream, and with all of them. */
async function holdStreams(url: string, peakMegabytes: () => Promise<number>): Promise<[number, number]> {
  const idle = await peakMegabytes();
  // No stream gets its second word until all have had their first, so all are open at once.
  let release = () => {};
  script = { words: wordsOf(WORDS), pauseMs: WORD_MS, held: new Promise((resolve) => (release = resolve)) };
  let open = 0;
  const onFirst = () => ++open === STREAMS && release();
  const stalled = sleep(PATIENCE_MS, undefined, { ref: false }).then(() => {
    throw new Error(`After ${PATIENCE_MS} ms, ${open} streams have begun, and not all have ended.`);
  });
  await Promise.race([
    stalled,
    Promise.all(Array.from({ length: STREAMS }, (_, at) => ask(url, `user-${at}`, onFirst))),
  ]);
  return [idle, await peakMegabytes()];
}

// With memory to spare, Node lets garbage grow to several times what is in use. A heap limit shows what is needed.
for (const flags of [[HEAP_LIMIT], []]) {
  const [idle, peak] = await withServer(holdStreams, flags);
  const heap = flags[0] ?? "no heap limit";
  console.log(`Peak resident memory, ${heap}: ${round(peak)} MB with ${STREAMS} streams, ${round(idle)} MB with none`);
  if (flags.length > 0 && !(peak < LIMITS.megabytes)) process.exitCode = 1;
}

model.close().closeAllConnections();
console.log(`Node ${process.version}. Load average: ${loadavg().map(round).join(", ")}.`);
