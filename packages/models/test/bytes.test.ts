import { openaiChat, openaiResponses } from "conversable";
import { expect, test } from "vitest";
import { serve } from "./support/server.ts";
import { ANSWER, afterCalls, ask, canned, completion, LOCAL, outputText, response } from "./support/wire.ts";

test.for([
  ["Responses", openaiResponses, {}, response([outputText("5535")])],
  ["Chat Completions", openaiChat, { speakerNames: "text" }, ANSWER],
])("in %s, messages that were sent unsigned are signed once a second speaker joins", async (row, context) => {
  const [, create, options, json] = row;
  const direct = await serve(context, [{ json, repeat: true }]);
  const fetched = canned(json);
  const messages = [
    ...afterCalls({ content: "Wait.", toolCalls: [{ id: "c1", name: "now", args: "{}" }] }),
    { role: "user", name: "ben", content: "Hé 😀" },
  ];
  for (const transport of [{ baseURL: direct.baseURL }, { fetch: fetched.fetch }]) {
    const model = create({ ...LOCAL, ...options, ...transport });
    for (const length of [1, 3, 4, 3]) await ask(model, { messages: messages.slice(0, length) });
  }
  const bodies = direct.requests.map(({ body }) => body);
  const [plain, signed] = ["What is 123 times 45?", "user: What is 123 times 45?"];
  expect(bodies.map((body) => (body.input ?? body.messages)[0].content)).toEqual([plain, plain, signed, plain]);
  expect(bodies).toEqual(fetched.requests.map(({ body }) => body));
});

test("a byte order mark is dropped before a reply and kept inside it, wherever the bytes are split", async () => {
  const content = "a\ufeffé😀b";
  const bytes = Buffer.from(`\ufeff${JSON.stringify(completion({ content }))}`);
  for (let at = 1; at < bytes.length; at++) {
    const { fetch } = canned(() => new Response(ReadableStream.from([bytes.subarray(0, at), bytes.subarray(at)])));
    expect((await ask(openaiChat({ ...LOCAL, fetch }))).content).toBe(content);
  }
});
