import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { localEmbedder, openaiEmbedder } from "conversable/search";
import { expect, onTestFinished, test, vi } from "vitest";
import { mockHub } from "../../local/test/support/mock-hub.ts";
import { folderWith } from "./support.ts";

/** An endpoint that gives these answers first, and then each text's length, in reverse order. */
async function endpoint(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ url: request.url, key: request.headers.authorization, ...body });
    const data = body.input.map((text, index) => ({ index, embedding: [text.length, 1] })).reverse();
    const [status, payload] = answers.shift() ?? [200, { data }];
    response.writeHead(status).end(JSON.stringify(payload));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { baseURL: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

test("an endpoint is sent batches, again if it is busy, and not a key that is for another", async () => {
  vi.stubEnv("OPENAI_API_KEY", "sk-for-openai-alone");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { baseURL, requests } = await endpoint([503, {}]);
  const embedder = await openaiEmbedder({ model: "m", baseURL: `${baseURL}/embeddings`, batchSize: 2, dimensions: 2 });
  expect((await embedder.embed(["a", "bb", "ccc"])).map(([length]) => length)).toEqual([1, 2, 3]);
  expect(requests.at(-1)).toEqual({ url: "/v1/embeddings", model: "m", input: ["ccc"], dimensions: 2 });
  expect([embedder.id, requests.length]).toEqual(["m (2 dimensions)", 3]);
});

test("an endpoint's failure is named without the key, and a short reply is one", async () => {
  const { baseURL } = await endpoint([401, { error: { message: "Bad key secret-123" } }], [200, { data: [] }]);
  const embedder = await openaiEmbedder({ baseURL, apiKey: "secret-123", maxRetries: 0 });
  await expect(embedder.embed(["a"])).rejects.toThrow(
    /text-embedding-3-small at http.*\[redacted\].*Check the API key/,
  );
  await expect(embedder.embed(["a"])).rejects.toThrow("does not have an embedding for each");
});

test("a local model that is absent, of another kind or damaged is named", async () => {
  const { cacheDir, storageRequests } = await mockHub({ "model.gguf": Buffer.from("x") });
  await expect(localEmbedder({ model: "acme/tiny", cacheDir })).rejects.toThrow("not an embedding model in ONNX form");
  await expect(localEmbedder({ model: "acme/none", cacheDir })).rejects.toThrow("Cannot download acme/none");
  await expect(localEmbedder({ model: "../up" })).rejects.toThrow('pass a path as "folder"');
  await expect(localEmbedder({ folder: cacheDir })).rejects.toThrow("it must have tokenizer.json");
  const folder = folderWith({ "tokenizer.json": "{", "tokenizer_config.json": "{}", "model.onnx": "" });
  await expect(localEmbedder({ folder })).rejects.toThrow(/Cannot load .*tokenizer.json/);
  expect(storageRequests).toEqual([]);
});
