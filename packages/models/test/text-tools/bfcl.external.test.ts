// The Berkeley Function Calling Leaderboard (Yan, Mao, Ji, Zhang, Patil, Stoica and Gonzalez; Apache-2.0), read in place.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import Ajv from "ajv/dist/2020.js";
import { bindTools, openaiChat, textTools, tool } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { readCases } from "../../../../bench/bfcl/cases.ts";
import { faultOf } from "../../../../bench/bfcl/match.ts";

const data = new URL("../../../../../shared/data/", import.meta.url);
const read = (path) => readFileSync(new URL(path, data), "utf8");
const cases = readCases(fileURLToPath(new URL("bfcl", data)));
const toolsOf = new Map(
  cases.map(({ id, functions }) => [id, functions.map((each) => tool({ ...each, execute: (args) => args }))]),
);

test("every definition becomes a tool whose request passes OpenAI's schema", async () => {
  const isValid = new Ajv({ strictTypes: false }).compile(
    JSON.parse(read("openai-schema/CreateChatCompletionRequest.schema.json")),
  );
  let request = null;
  const fetch = async (_url, { body }) => {
    request = JSON.parse(body);
    return Response.json({
      choices: [{ index: 0, message: { role: "assistant", content: "No." }, finish_reason: "stop" }],
    });
  };
  const model = openaiChat({ model: "any", baseURL: "http://127.0.0.1/v1", stream: false, fetch });
  let sent = 0;
  for (const { id, messages } of cases) {
    const tools = toolsOf.get(id);
    await bindTools(model, tools).invoke(messages.at(-1).content);
    expect(isValid(request) || isValid.errors, id).toBe(true);
    expect(
      request.tools.map((each) => each.function),
      id,
    ).toMatchObject(tools.map(({ name, parameters }) => ({ name, parameters })));
    sent += request.tools.length;

    await bindTools(textTools(model), tools).invoke(messages.at(-1).content);
    expect(isValid(request) || isValid.errors, id).toBe(true);
    for (const description of tools.flatMap(({ parameters }) => fieldDescriptions(parameters))) {
      expect(request.messages[0].content, id).toContain(description);
    }
  }
  expect(sent).toBe(1917);
});

function fieldDescriptions(schema) {
  const parts = [...Object.values(schema.properties ?? {}), ...[schema.items ?? []].flat()];
  return parts.flatMap((part) => [part.description ?? [], fieldDescriptions(part)].flat());
}

/** The values that an answer accepts: each field's every alternative, beside the first alternative of the others. */
function variantsOf(accepted) {
  if (typeof accepted !== "object" || accepted === null) return [accepted];
  const isList = Array.isArray(accepted);
  const fields = Object.entries(accepted).map(([key, field]) => {
    const options = isList
      ? variantsOf(field)
      : [field].flat().flatMap((option) => (option === "" ? [undefined] : variantsOf(option)));
    return [key, options];
  });
  const first = Object.fromEntries(fields.map(([key, options]) => [key, options[0]]));
  const others = fields.flatMap(([key, options]) => options.slice(1).map((option) => ({ ...first, [key]: option })));
  return [first, ...others].map((variant) => (isList ? Object.values(variant) : variant));
}

const answersOf = ({ name, accepted }) =>
  variantsOf(accepted).map((args) => ({ name, args: JSON.parse(JSON.stringify(args)) }));
const calls = cases.flatMap(({ id, expected }) => expected.flatMap(answersOf).map((call) => ({ id, ...call })));

test("the benchmark's matcher takes accepted answers, and refuses each with an argument changed", () => {
  const refused = new Set();
  for (const each of cases) {
    for (const wanted of each.expected) {
      const alone = { ...each, expected: [wanted] };
      for (const { name, args } of answersOf(wanted)) {
        if (faultOf([{ name, args }], alone)) refused.add(each.id);
        for (const key of Object.keys(args)) {
          expect(faultOf([{ name, args: { ...args, [key]: "?" } }], alone), each.id).toBeDefined();
        }
      }
    }
  }
  const odd = JSON.parse(read("bfcl/oddities.json")).map(({ id }) => id);
  expect([...refused].filter((id) => !odd.includes(id))).toEqual([]);
});

test("accepted answers pass validation unchanged, except where the data breaks its own schema", async () => {
  const refused = new Map();
  for (const { id, name, args } of calls) {
    const target = toolsOf.get(id).find((each) => each.name === name);
    const { isError, content } = await target.invoke({ type: "tool_call", id: "1", name, args });
    if (isError) refused.set(id, content);
    // Null for an optional argument means that it was left out.
    else
      expect(JSON.parse(content), id).toMatchObject(
        Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)),
      );
  }
  const listed = JSON.parse(read("bfcl/oddities.json")).filter(({ kind }) => kind !== "null");
  // The list leaves `format` aside, and this case accepts "Jan 1, 2021" for a field whose format is "date".
  expect(refused.get("parallel_multiple_63")).toContain('must match format "date"');
  expect(new Set(refused.keys())).toEqual(new Set([...listed.map(({ id }) => id), "parallel_multiple_63"]));
});

test("accepted answers come through the text protocol", async () => {
  const keywords = (args) =>
    Object.entries(args)
      .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
      .join(", ");
  for (const { id, name, args } of calls) {
    const reply = `<tool_call>${JSON.stringify({ name, arguments: args })}</tool_call>\n[${name}(${keywords(args)})]`;
    const { toolCalls } = await bindTools(textTools(scriptedModel([reply])), toolsOf.get(id)).invoke("Go.");
    expect(
      toolCalls.map((call) => call.args),
      id,
    ).toEqual([args, args]);
  }
});
