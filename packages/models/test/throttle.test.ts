import { openaiChat } from "conversable";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ANSWER, ask, LOCAL } from "./support/wire.ts";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance", "Date"] });
  let seed = 1;
  vi.spyOn(Math, "random").mockImplementation(() => {
    seed = (seed * 16807) % 2147483647;
    return seed / 2147483647;
  });
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs chats of two requests each, in simulated time, against a provider that takes the requests which `admits`. */
async function crowd(chats, admits, { replyMs = 200, headers = {}, status = 429, ...options } = {}) {
  const seen = { now: 0, most: 0, refused: 0, sent: 0 };
  async function fetch() {
    seen.sent++;
    await sleep(1);
    if (!admits(seen)) {
      seen.refused++;
      return Response.json({ error: { message: "Rate limit reached." } }, { status, headers });
    }
    seen.most = Math.max(seen.most, ++seen.now);
    await sleep(replyMs);
    seen.now--;
    return Response.json(ANSWER);
  }
  const model = openaiChat({ ...LOCAL, fetch, maxRetries: 3, ...options });
  const began = performance.now();
  let ended = began;
  const chat = () =>
    ask(model)
      .then(() => ask(model))
      .finally(() => (ended = performance.now()));
  const all = Promise.allSettled(Array.from({ length: chats }, chat));
  let isOver = false;
  all.then(() => (isOver = true));
  while (!isOver) await vi.advanceTimersByTimeAsync(1000);
  const failed = (await all).filter(({ status }) => status === "rejected").length;
  return { ...seen, failed, seconds: (ended - began) / 1000 };
}

function bucket(perSecond) {
  let [tokens, at] = [perSecond, performance.now()];
  return () => {
    tokens = Math.min(perSecond, tokens + ((performance.now() - at) * perSecond) / 1000);
    at = performance.now();
    return tokens >= 1 && tokens-- > 0;
  };
}

function windowOf(ms, requests) {
  const used = new Map();
  return () => {
    const window = Math.floor(performance.now() / ms);
    return used.set(window, (used.get(window) ?? 0) + 1).get(window) <= requests;
  };
}

test("a crowd is sent all at once while the provider takes it", async () => {
  expect(await crowd(300, () => true)).toMatchObject({ most: 300, failed: 0, sent: 600 });
});

const wait = { "retry-after": "1" };
// biome-ignore format: a table
test.each([
  ["10 at once", () => ({ now }) => now < 10, {}, 12],
  ["10 at once, with Retry-After", () => ({ now }) => now < 10, { headers: wait }, 12],
  ["10 at once, with slow replies", () => ({ now }) => now < 10, { replyMs: 20_000 }, 1200],
  ["10 at once, and 529", () => ({ now }) => now < 10, { status: 529 }, 12],
  ["50 a second", () => bucket(50), { headers: wait }, 12],
  ["50 a second, with quick replies", () => bucket(50), { replyMs: 2 }, 12],
  ["100 in each second", () => windowOf(1000, 100), { headers: wait }, 6],
  ["200 in each minute, with no Retry-After", () => windowOf(60_000, 200), { replyMs: 2000 }, 130, 300],
])("against a limit of %s, every chat ends and few requests are refused", async (_, limit, options, leastSeconds, mostRefused = 150) => {
  const { failed, refused, seconds } = await crowd(300, limit(), options);
  expect(failed).toBe(0);
  expect(refused).toBeLessThan(mostRefused);
  expect(seconds).toBeLessThan(2 * leastSeconds);
});

test("a provider that refuses everything fails a crowd soon", async () => {
  const { failed, sent, seconds } = await crowd(100, () => false);
  expect([failed, sent]).toEqual([100, 400]);
  expect(seconds).toBeLessThan(20);
});

test("with maxRetries: 0 a refusal is final", async () => {
  expect(await crowd(20, ({ now }) => now < 10, { maxRetries: 0 })).toMatchObject({ failed: 10, refused: 10 });
});

test.each([
  ["a steady stream", 50, 1],
  ["a few", 5000, 1],
  ["a steady stream, with three like it", 50, 3],
])("a request that is always refused fails among %s, and holds none of them up", async (_, gapMs, count) => {
  async function fetch(_url, { body }) {
    if (String(body).includes("too large")) return Response.json({ error: { message: "Slow down." } }, { status: 429 });
    await sleep(200);
    return Response.json(ANSWER);
  }
  const model = openaiChat({ ...LOCAL, fetch, maxRetries: 3 });
  const waits = [];
  const failures = [];
  for (let at = 0; at * gapMs < 100_000; at++) {
    const began = performance.now();
    ask(model).then(() => waits.push(performance.now() - began));
    if (at >= 1 && at <= count)
      ask(model, { messages: [{ role: "user", content: "too large" }] }).catch(({ code }) => failures.push(code));
    await vi.advanceTimersByTimeAsync(gapMs);
    if (failures.length === count) break;
  }
  await vi.advanceTimersByTimeAsync(1000);
  expect(failures).toEqual(Array(count).fill("rateLimit"));
  expect(Math.max(...waits)).toBeLessThan(5000);
});
