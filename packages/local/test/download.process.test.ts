import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir, readFile, utimes, writeFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { LocalModelOptions } from "../src/index.ts";
import { captureStderr, mockHub } from "./support/mock-hub.ts";

const model = "acme/tiny/tiny-Q8_0.gguf";
const weights = Buffer.from(`GGUF${Array.from({ length: 40_000 }, (_, index) => index).join()}`);

async function setUp(files: Record<string, Buffer> = { "tiny-Q8_0.gguf": weights }) {
  const hub = await mockHub(files);
  const folder = join(hub.cacheDir, "acme/tiny");
  const get = async (options?: LocalModelOptions) => (await hub.fetchWeights({ model, ...options })).file;
  const isWhole = async (file: string, bytes = weights) => bytes.equals(await readFile(file));
  return { hub, folder, get, isWhole, kept: () => readdir(folder) };
}

const sendHalf = (response: ServerResponse, bytes: Buffer) => [response.write(bytes.subarray(0, bytes.length / 2))];

async function stallHalfway({ hub, get }: Awaited<ReturnType<typeof setUp>>) {
  vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", "0.7");
  hub.onStorage = sendHalf;
  await expect(get()).rejects.toThrow("it was interrupted (no data came for 0.7 s). Run again to go on.");
  vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", undefined);
  hub.onStorage = undefined;
}

test("a model is downloaded once, and then needs no hub", async () => {
  const { hub, get, isWhole, kept } = await setUp();
  const [file, ...others] = await Promise.all([get(), get(), get()]);
  hub.close();
  expect([...others, await get(), await get({ model: "acme/tiny" })]).toEqual(Array(4).fill(file));
  expect(await isWhole(file)).toBe(true);
  expect(hub.storageRequests).toHaveLength(1);
  expect(await kept()).toEqual(["tiny-Q8_0.gguf"]);
});

test("the default folder is in the user's cache", async () => {
  const { hub, get } = await setUp();
  vi.stubEnv("XDG_CACHE_HOME", hub.cacheDir);
  expect(await get({ cacheDir: undefined })).toBe(join(hub.cacheDir, "conversable/models", model));
});

test("HF_TOKEN goes to the hub and not to its storage", async () => {
  const { hub, get } = await setUp();
  vi.stubEnv("HF_TOKEN", "hf_secret\n");
  await get();
  expect(hub.hubRequests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill("Bearer hf_secret"));
  expect(hub.storageRequests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test.each([
  ["acme/tiny", "tiny-q4_k_m.gguf"],
  ["acme/tiny:q8_0", "tiny-Q8_0.gguf"],
  ["acme/tiny:F16", "full/tiny F16.F16.gguf"],
])("%s is the file %s", async (name, path) => {
  const paths = ["a-BF16.gguf", "full/tiny F16.F16.gguf", "mmproj-Q8_0.gguf", "tiny-Q8_0.gguf", "tiny-q4_k_m.gguf"];
  const { folder, get } = await setUp(Object.fromEntries(paths.map((each) => [each, weights])));
  expect(await get({ model: name })).toBe(join(folder, path));
});

describe("a download that stops", () => {
  test("leaves no model, and goes on from where it was", async () => {
    const scene = await setUp();
    await stallHalfway(scene);
    expect(await scene.kept()).toEqual([expect.stringMatching(/\.partial$/)]);
    expect(await scene.isWhole(await scene.get())).toBe(true);
    expect(scene.hub.storageRequests.at(-1)?.headers.range).toBe(`bytes=${Math.floor(weights.length / 2)}-`);
    expect(await scene.kept()).toEqual(["tiny-Q8_0.gguf"]);
  });

  test("starts again if the server ignores the range", async () => {
    const scene = await setUp();
    await stallHalfway(scene);
    scene.hub.onStorage = (response, bytes) => response.end(bytes);
    expect(await scene.isWhole(await scene.get())).toBe(true);
  });

  test("starts again if the file has changed since", async () => {
    const files = { "tiny-Q8_0.gguf": weights };
    const scene = await setUp(files);
    await stallHalfway(scene);
    files["tiny-Q8_0.gguf"] = Buffer.from(weights).fill("x", 4, 100);
    expect(await scene.isWhole(await scene.get(), files["tiny-Q8_0.gguf"])).toBe(true);
    expect(await scene.kept()).toEqual(["tiny-Q8_0.gguf"]);
  });

  test("says so when the connection drops", async () => {
    const { hub, get, kept } = await setUp();
    hub.onStorage = (response) => [response.write("GGUF", () => response.destroy())];
    await expect(get()).rejects.toThrow(`Cannot download ${model}: it was interrupted`);
    expect(await kept()).not.toContain("tiny-Q8_0.gguf");
  });

  test("rejects with the reason of an abort, and can be tried again at once", async () => {
    const { hub, get, isWhole } = await setUp();
    const controller = new AbortController();
    hub.onStorage = (response) => [response.write("GGUF", () => controller.abort(new Error("enough")))];
    await expect(get({ signal: controller.signal })).rejects.toThrow(/^enough$/);
    hub.onStorage = undefined;
    expect(await isWhole(await get())).toBe(true);
  });
});

test("a process waits for another's download, and goes on with it when that one is killed", async () => {
  const { hub, folder, get, isWhole, kept } = await setUp();
  hub.onStorage = sendHalf;
  const program = `const { locateWeights } = await import("./packages/local/src/weights/locate.ts");
    await (await locateWeights(${JSON.stringify({ model, cacheDir: hub.cacheDir })})).fetch();`;
  const cwd = new URL("../../..", import.meta.url);
  const other = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", program], { cwd });
  onTestFinished(() => void other.kill("SIGKILL"));
  await vi.waitFor(async () => expect(await partialSize(folder)).toBeGreaterThan(0), 50_000);
  hub.onStorage = undefined;

  const stderr = captureStderr();
  const waiting = get({ silent: false });
  await vi.waitFor(() => expect(stderr()).toMatch(/^Waiting for another download of .*\n$/), 5000);
  other.kill("SIGKILL");
  await once(other, "close");
  // As if the ten seconds had passed after which its lock lapses.
  await utimes(join(folder, "tiny-Q8_0.gguf.lock"), 0, 0);
  expect(await isWhole(await waiting)).toBe(true);
  expect(hub.storageRequests.map(({ headers }) => headers.range)).toEqual([
    undefined,
    expect.stringMatching(/^bytes=/),
  ]);
  expect(await kept()).toEqual(["tiny-Q8_0.gguf"]);
});

async function partialSize(folder: string) {
  const staging = join(folder, "tiny-Q8_0.gguf.partial");
  return (await readFile(join(staging, String(await readdir(staging))))).length;
}

test.each([
  [`100 bytes came, not ${weights.length}`, weights.subarray(0, 100)],
  [`bytes came, not ${weights.length}`, Buffer.concat([weights, weights])],
  ["does not match the hub's checksum", Buffer.from(weights).fill("x", 4, 5)],
])("nothing is kept when: %s", async (reason, body) => {
  const { hub, get, kept } = await setUp();
  hub.onStorage = (response) => response.end(body);
  await expect(get()).rejects.toThrow(reason);
  expect(await kept()).toEqual([]);
});

test("a renamed repository is followed, and its checksum still counts", async () => {
  const { hub, get, isWhole } = await setUp();
  hub.onStorage = (response) => response.end(Buffer.from(weights).fill(0, 1000));
  await expect(get({ model: "acme/old/tiny-Q8_0.gguf" })).rejects.toThrow("does not match the hub's checksum");
  hub.onStorage = undefined;
  expect(await isWhole(await get({ model: "acme/old/tiny-Q8_0.gguf" }))).toBe(true);
});

test("a cache folder that cannot be made is named, with the way to choose another", async () => {
  const { hub, get } = await setUp();
  const cacheDir = join(hub.cacheDir, "a-file");
  await writeFile(cacheDir, "");
  await expect(get({ cacheDir })).rejects.toThrow(/^Cannot save .*a-file.*ENOTDIR.*"cacheDir"/);
});

describe("progress", () => {
  async function stderrOf(isTTY: boolean, silent: boolean) {
    const { get } = await setUp();
    const stderr = captureStderr(isTTY);
    await get({ silent });
    return stderr();
  }

  test("is a bar on a terminal", async () => {
    expect(await stderrOf(true, false)).toMatch(/^Downloading acme\/tiny.*\n\rDownloading ░{24} 0%.*█{24} 100%.*\n$/s);
  });

  test("is a few plain lines elsewhere", async () => {
    expect(await stderrOf(false, false)).toMatch(
      /^Downloading .*\n(Downloading \d\d% \d+ kB\n){0,3}Downloading 100% 229 kB\n$/,
    );
  });

  test("can be switched off", async () => {
    expect(await stderrOf(true, true)).toBe("");
  });
});
