import { Type } from "conversable";
import fc from "fast-check";
import { getLlama } from "node-llama-cpp";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { jsonSchemaOf } from "#core";
import { callsGrammar, readCalls } from "../src/chat/calls.ts";
import { SchemaGrammar } from "../src/grammar/schema-grammar.ts";

// A model shows only what a grammar admits. To see what it refuses, these tests ask llama.cpp's matcher itself.
const llama = await getLlama({ build: "never", skipDownload: true, gpu: false });
afterAll(() => llama.dispose());

async function matcher(grammar: string) {
  const compiled = (await llama.createGrammar({ grammar })) as unknown as { _testText(text: string): boolean };
  return (text: string) => compiled._testText(text);
}

async function admits(schema: object) {
  const grammar = new SchemaGrammar();
  const matches = await matcher(grammar.finish(grammar.add(jsonSchemaOf(schema))));
  return (value: unknown) => matches(JSON.stringify(value));
}

const int = Type.Integer();
const maybe = Type.Optional(int);
const tree = Type.Cyclic({ Tree: Type.Object({ kids: Type.Array(Type.Ref("Tree")) }) }, "Tree");
const chain: z.ZodType = z.object({ next: z.lazy(() => chain).nullable() });
const shape = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("dot") }),
  z.object({ kind: z.literal("ring"), radius: z.int() }),
]);

// biome-ignore format: a table
const CASES: [string, object, unknown[], unknown[]][] = [
  ["optional fields", Type.Object({ a: maybe, b: int, c: maybe }), [{ b: 1 }, { a: 1, b: 1 }, { b: 1, c: 1 }], [{}, { a: 1, c: 1 }, { b: 1, d: 1 }]],
  ["only optional fields", Type.Object({ a: maybe, b: maybe }), [{}, { a: 1 }, { b: 1 }, { a: 1, b: 1 }], [{ c: 1 }, { a: null }]],
  ["optional fields out of order", Type.Object({ a: maybe, b: int, c: maybe }), [{ b: 1, a: 1 }, { c: 1, b: 1, a: 1 }], [{ c: 1, a: 1 }]],
  ["many optional fields", Type.Object(Object.fromEntries([..."abcdefghijklmnopqrstuvwxyz"].map((key) => [key, maybe]))), [{}, { z: 1 }, { a: 1, m: 1 }], [{ m: 1, a: 1 }]],
  ["no fields", Type.Object({}), [{}], [{ a: 1 }, []]],
  ["awkward keys", Type.Object({ 'é"\\\n': Type.Literal("😀\t") }), [{ 'é"\\\n': "😀\t" }], [{ é: "😀\t" }]],
  ["nested objects", Type.Object({ input: Type.Object({ a: int }) }), [{ input: { a: -7 } }], [{ a: 1 }, { input: { a: 1.5 } }]],
  ["enums", Type.Enum(["+", "a b", 3]), ["+", "a b", 3], ["-", "3"]],
  ["unions", shape, [{ kind: "dot" }, { kind: "ring", radius: 2 }], [{ kind: "dot", radius: 2 }, { kind: "ring" }]],
  ["a union of required lists", { properties: { a: int, b: int }, anyOf: [{ required: ["a"] }, { required: ["b"] }] }, [{ a: 1 }, { b: 1 }], [{}]],
  ["intersections", Type.Intersect([Type.Object({ a: int }), Type.Object({ b: int })]), [{ a: 1, b: 2 }], [{ a: 1 }, { b: 2 }]],
  ["lists of types", { type: ["boolean", "null"] }, [true, null], [0, "true"]],
  ["records", Type.Record(Type.String(), int), [{}, { x: 1, y: 2 }], [{ x: "1" }]],
  ["records with fixed keys", z.record(z.enum(["x", "y"]), z.int()), [{ x: 1, y: 2 }], [{ x: 1 }, { x: 1, y: 2, z: 3 }]],
  ["free objects", { type: "object" }, [{}, { x: [1.5e-7, null, { y: 'a"\n' }] }], [[], 1]],
  ["array lengths", Type.Array(int, { minItems: 2, maxItems: 3 }), [[1, 2], [1, 2, 3]], [[], [1], [1, 2, 3, 4]]],
  ["tuples", Type.Tuple([int, Type.String()]), [[1, "a"]], [[1], ["a", 1], [1, "a", 2]]],
  ["tuples with a rest", z.tuple([z.string()], z.int()), [["a"], ["a", 1, 2]], [["a", "b"]]],
  ["string lengths", Type.String({ minLength: 2, maxLength: 3 }), ["ab", "é\n😀"], ["a", "abcd"]],
  ["formats", Type.String({ format: "date-time" }), ["2030-01-31T23:59:00Z"], ["2030-13-01T00:00:00Z", "soon"]],
  ["positive numbers", Type.Number({ minimum: 0 }), [0, 2.5], [-1]],
  ["TypeBox recursion", Type.Object({ tree }), [{ tree: { kids: [{ kids: [] }] } }], [{ tree: { kids: [{}] } }]],
  ["Zod recursion", chain, [{ next: { next: null } }], [{ next: {} }]],
  ["recursion through a union", z.object({ data: z.json(), n: z.int() }), [{ data: [{ a: [null] }], n: 1 }], [{ data: 1 }]],
  ["huge limits", Type.Array(Type.String({ maxLength: 1e6 }), { maxItems: 1e5 }), [[], ["a", "b"]], [[1]]],
  ["large limits", Type.Array(Type.String({ maxLength: 500 }), { maxItems: 500 }), [["a".repeat(500)]], [["a".repeat(501)]]],
  ["keywords with no rule", { type: "array", uniqueItems: true, items: { type: "string", pattern: "^a", format: "email", not: {} } }, [["b", "b"]], [[1]]],
];

test.each(CASES)("the grammar knows %s", async (_name, schema, good, bad) => {
  expect([...good, ...bad].filter(await admits(schema))).toEqual(good);
});

test("no field is admitted twice", async () => {
  const grammar = new SchemaGrammar();
  const matches = await matcher(grammar.finish(grammar.add(jsonSchemaOf(Type.Object({ a: maybe, b: int })))));
  expect(['{"b":1,"a":1}', '{"a":1,"b":1,"a":2}', '{"b":1,"b":2}'].map(matches)).toEqual([true, false, false]);
});

test("an integer is admitted exactly when it is within its bounds", async () => {
  const bound = fc.oneof(fc.integer({ min: -1200, max: 1200 }), fc.maxSafeInteger());
  const property = fc.asyncProperty(bound, bound, fc.array(bound), async (one, other, samples) => {
    const [minimum, maximum] = [Math.min(one, other), Math.max(one, other)];
    const values = [...samples, 0, ...[-10, -1, 0, 1, 10].flatMap((step) => [minimum + step, maximum + step])];
    const within = values.filter((value) => value >= minimum && value <= maximum);
    expect(values.filter(await admits(Type.Integer({ minimum, maximum })))).toEqual(within);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("several calls are told apart, even when an argument looks like the gap between them", async () => {
  const syntax = { beforeArgs: '", "arguments": ', between: '}, {"name": "', end: "}]" };
  const tools = ["get", "get_all"].map((name) => ({ name, description: "", parameters: {} }));
  const calls = [
    { name: "get_all", args: '{"list": [{"a": "\\"}"}, {"name": "get", "arguments": {}}]}' },
    { name: "get", args: '{"id": 12345678901234567890}' },
  ];
  const text = calls.map(({ name, args }) => name + syntax.beforeArgs + args).join(syntax.between) + syntax.end;
  const matches = await matcher(callsGrammar(tools, syntax, false));
  expect([matches(text), matches(text.replace("get_all", "put"))]).toEqual([true, false]);
  expect(readCalls(text, syntax)).toEqual(calls);
});
