import { expect, test } from "vitest";
import { isGuess } from "../src/chat/guesses.ts";

const parameters = { type: "object", properties: { id: {}, limit: {} }, required: ["id"] };
const request = {
  tools: [{ name: "order", description: "Finds an order, such as A-88.", parameters }],
  messages: [{ role: "user", content: "Where is my order from 2031?" }],
};

/** Text between « and » is written with a confidence of 0.6, and the rest with certainty. */
function judge(args: string) {
  const pieces = `order", "arguments": ${args}}`
    .split(/(«.*?»)/)
    .map((text) => ({ text: text.replace(/[«»]/g, ""), confidence: text.startsWith("«") ? 0.6 : 1 }));
  return isGuess({ name: "order", args: args.replace(/[«»]/g, "") }, pieces, request);
}

test.each([
  ["an unsure number from nowhere", '{"id": «123»«45»}', true],
  ["one inside a string", '{"id": "«B-»2031-«001»"}', true],
  ["one deep in a required argument", '{"id": {"limit": [1, «7»«7»]}}', true],
  ["a number that the model is sure enough of", '{«"id"»: «12»«}»', false],
  ["a number from the chat", '{"id": «20»«31»}', false],
  ["a number from the tool's description", '{"id": "«A-»«88»"}', false],
  ["an optional argument", '{"id": 2031, "limit": {"id": «1»«0»}}', false],
  ["words", '{"id": "«latest» «order»"}', false],
  ["long text", `{"id": "«for» «(let» i = 0; i < 10; i++) console.log(i * i);"}`, false],
])("%s: %s is a guess: %s", (_name, args, expected) => {
  expect(judge(args)).toBe(expected);
});
