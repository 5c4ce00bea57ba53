import {
  bindTools,
  ConversableAgent,
  ModelError,
  mentions,
  openaiChat,
  registerFunction,
  Type,
  textTools,
  tool,
} from "conversable";
import { scriptedModel, strictServer } from "conversable/testing";
import { expect, onTestFinished, test } from "vitest";

const CALL = '<tool_call>\n{"name": "multiply", "arguments": {"a": 6, "b": 7}}\n</tool_call>';
const CUT = CALL.slice(0, CALL.indexOf("7"));

function chatOn(model) {
  const runs = [];
  const multiply = tool({
    name: "multiply",
    description: "Multiply two integers.",
    parameters: Type.Object({ a: Type.Integer({ description: "The first factor." }), b: Type.Integer() }),
    execute(args) {
      runs.push(args);
      return args.a * args.b;
    },
  });
  const assistant = new ConversableAgent({
    name: "Assistant",
    systemMessage: "Use:\n{tools_description}\nGo.",
    model: textTools(model),
  });
  const user = new ConversableAgent({ name: "User", isTerminationMsg: mentions("TERMINATE") });
  registerFunction(multiply, { caller: assistant, executor: user });
  return { runs, multiply, start: () => user.initiateChat(assistant, { message: "6 times 7?", silent: true }) };
}

test.each([true, false])("a chat sees ordinary calls, and the server only text (stream: %s)", async (stream) => {
  const server = await strictServer([`One moment.\n${CALL}`, "42. TERMINATE"]);
  onTestFinished(() => server.close());
  const { multiply, start } = chatOn(openaiChat({ model: "open", baseURL: server.baseURL, stream }));
  const chat = start();
  let shown = "";
  chat.on("textDelta", ({ text }) => {
    shown += text;
  });
  const { messages } = await chat;
  expect(messages[1]).toMatchObject({
    content: "One moment.",
    toolCalls: [{ name: "multiply", args: { a: 6, b: 7 } }],
  });
  expect(messages[2].toolResults).toMatchObject([{ content: "42" }]);
  expect(shown).toBe("One moment.42. TERMINATE");
  const request = server.requests[1];
  expect(request.tools).toBeUndefined();
  expect(request.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
  expect(request.messages[0].content).toContain(`Use:\n${multiply}\n  - a (int): The first factor.\nGo.`);
});

test.each([CUT, "<tool_call>", '{"name": "multiply", "arguments": 6}'])(
  "after %j nothing runs, and the model is told",
  async (broken) => {
    const model = scriptedModel([broken, CALL, "TERMINATE"]);
    const { runs, start } = chatOn(model);
    expect((await start()).messages[2].toolResults).toMatchObject([{ isError: true }]);
    expect(runs).toEqual([{ a: 6, b: 7 }]);
    const [said, told] = model.requests[1].messages.slice(-2);
    expect(said.content).toContain(broken);
    expect(told.content).toContain("could not be read, so it did not run");
  },
);

/** A server's model whose replies end for these reasons. */
function limited(...replies: [content: string, reason: string][]) {
  const fetch = async () => {
    const [content, finish_reason] = replies.shift();
    return Response.json({ choices: [{ index: 0, message: { role: "assistant", content }, finish_reason }] });
  };
  return openaiChat({ model: "open", baseURL: "http://127.0.0.1/v1", stream: false, fetch });
}

test("a call that meets the token limit is asked for again", async () => {
  const { runs, start } = chatOn(limited([CUT, "length"], [CUT, "length"], [CALL, "stop"], ["TERMINATE", "stop"]));
  await start();
  expect(runs).toEqual([{ a: 6, b: 7 }]);
});

test("the tokens of a call that was cut off count, if the model's error has them", async () => {
  const usage = { inputTokens: 700, outputTokens: 300 };
  const cut = new ModelError("Cut off.", { code: "truncated", model: "m", partialText: CUT, usage });
  const { runs, start } = chatOn(scriptedModel([cut, CALL, "TERMINATE"]));
  expect((await start()).usage).toMatchObject({ inputTokens: 720, outputTokens: 310 });
  expect(runs).toEqual([{ a: 6, b: 7 }]);
});

test("the token limit is an error the third time running, or outside a call", async () => {
  await expect(chatOn(limited([CUT, "length"], [CUT, "length"], [CUT, "length"])).start()).rejects.toThrow(
    "token limit",
  );
  await expect(chatOn(limited(["The answer is", "length"])).start()).rejects.toThrow("token limit");
});

test("bindTools gives calls too", async () => {
  const { multiply } = chatOn(scriptedModel([]));
  const { toolCalls } = await bindTools(textTools(scriptedModel(["[multiply(a=2, b=3)]"])), [multiply]).invoke(
    "2 times 3?",
  );
  expect(await multiply.map(toolCalls)).toMatchObject([{ content: "6" }]);
});
