import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../packages/core/test/process.ts";
import { call, finish, scriptedEndpoint, startExample } from "./run-example.ts";

test("the librarian is given passages of the manual, with their sources", async () => {
  const replies = [call("search_documents", { query: "mirror for downloads" }), "HF_ENDPOINT."];
  const { server, env } = await scriptedEndpoint(replies);
  // One endpoint, which adds embeddings to the scripted replies. They are all alike, so keywords decide.
  const both = createServer(async (request, response) => {
    const body = await json(request);
    if (body.input) return response.end(JSON.stringify({ data: body.input.map(() => ({ embedding: [1, 2] })) }));
    const headers = { "content-type": "application/json" };
    const reply = await fetch(`${server.baseURL}/chat/completions`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") }).end(await reply.text());
  }).listen(0, "127.0.0.1");
  await once(both, "listening");
  onTestFinished(() => both.close().closeAllConnections());

  const OPENAI_BASE_URL = `http://127.0.0.1:${both.address().port}/v1`;
  const settings = { ...env, OPENAI_BASE_URL, EMBEDDING_MODEL: "flat", INDEX_FOLDER: scratchFolder() };
  const { code, output } = await finish(startExample("docs-questions.ts", { env: settings }));
  expect(code, output).toBe(0);
  expect(JSON.parse(server.requests[1].messages.at(-1).content)).toContainEqual({
    source: "docs/guides/local-model.md",
    text: expect.stringContaining("HF_ENDPOINT"),
  });
});
