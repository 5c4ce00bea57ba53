import { initiateChats } from "conversable";
import { afterEach, expect, test, vi } from "vitest";
import { add, agent, call, calls, pair, plainTool, script } from "../../core/test/support.ts";

afterEach(() => void vi.unstubAllEnvs());

async function printedBy(start, { isTTY = false } = {}) {
  let text = "";
  const write = (chunk) => {
    text += chunk;
  };
  const stdout = vi.spyOn(process, "stdout", "get").mockReturnValue({ isTTY, write });
  await start()
    .catch(() => {})
    .finally(() => stdout.mockRestore());
  return text;
}

test("shows who speaks to whom, calls, results, streamed text once, and the end", async () => {
  const { start } = pair(script(call("add", { a: 1, b: 2 }), "It is 3.\nDONE"), [add]);
  expect(await printedBy(() => start({ silent: undefined }))).toBe(
    [
      "user → bot",
      "  Go.",
      "bot → user",
      '  call [call_1] add {"a":1,"b":2}',
      "user → bot",
      "  result [call_1] 3",
      "bot → user",
      "  It is 3.",
      "  DONE",
      "Chat ended: terminated · 2 requests · 20 tokens in, 10 out\n",
    ].join("\n"),
  );
});

test("indents inner chats", async () => {
  const bot = agent("bot", { model: script(call("add", { a: 1, b: 2 }), "Three."), tools: [add] });
  expect(await printedBy(() => bot.run("1+2?", { silent: false }))).toContain(
    '  │ bot → bot_tools\n  │   call [call_1] add {"a":1,"b":2}\n  │ bot_tools → bot\n',
  );
});

/** Has one agent answer three questions at once, word by word in turn. The answer about `failsOn` breaks off. */
function parallelAnswers(failsOn) {
  async function generate({ messages: [{ content: animal }] }, { onText }) {
    for (const word of ["The ", animal, " sleeps."]) {
      onText(word);
      await new Promise((resolve) => setImmediate(resolve));
      if (word === failsOn) throw new Error("Cut.");
    }
    return { content: `The ${animal} sleeps.` };
  }
  const helper = agent("helper", { model: { id: "slow", generate } });
  const asks = calls(...["owl", "elk", "fox"].map((message) => ["helper", { message }]));
  const boss = agent("boss", { model: script(asks, ...(failsOn ? [] : ["Done."])), tools: [helper.asTool()] });
  return printedBy(() => boss.run("Go.", { silent: false }));
}

test("parallel streams of one agent are each printed whole, and once", async () => {
  const text = await parallelAnswers();
  expect(text.match(/(?<=│ {3})The .*/g)).toEqual(["The owl sleeps.", "The elk sleeps.", "The fox sleeps."]);
  expect(text.match(/helper → /g)).toHaveLength(3);
});

test("a stream that breaks off hides none of the others", async () => {
  const text = await parallelAnswers("owl");
  expect(text.match(/(?<=│ {3})The .*/g)).toEqual(["The owl", "The elk sleeps.", "The fox sleeps."]);
  expect(text).toMatch(/Chat stopped: .*Cut.*\n$/);
});

test("prints nothing when silent, which run is by default", async () => {
  expect(await printedBy(() => pair(script(call("add", { a: 1, b: 2 }), "DONE"), [add]).start())).toBe("");
  expect(await printedBy(() => agent("bot", { model: script("Hi.") }).run("Hi."))).toBe("");
});

test("shows control characters from a model, a tool and an error, and obeys none", async () => {
  const evil = "\x1b[2J\r\x07\x9b\u202e";
  const { start } = pair(
    script(
      {
        content: evil,
        toolCalls: [
          { id: evil, name: "echo", args: {} },
          { name: "echo", args: evil },
        ],
      },
      new Error(evil),
    ),
    [plainTool("echo", () => evil)],
  );
  const text = await printedBy(() => start({ silent: false }));
  expect([...evil].filter((character) => !/[[2J]/.test(character) && text.includes(character))).toEqual([]);
  expect(text).toContain("Chat stopped: \\x1b[2J\\x0d\\x07\\x9b\\u202e");
});

test.each([
  [true, "", true],
  [true, "1", false],
  [false, "", false],
])("terminal: %s, NO_COLOR: %j gives colour: %s", async (isTTY, noColor, hasColour) => {
  vi.stubEnv("NO_COLOR", noColor).stubEnv("TERM", "xterm");
  expect((await printedBy(() => pair(script("DONE")).start({ silent: false }), { isTTY })).includes("\x1b[")).toBe(
    hasColour,
  );
});

test("numbers the chats that overlap, and keeps each streamed text whole", async () => {
  const model = {
    id: "slow",
    async generate({ messages }, { onText }) {
      const words = [messages[0].content[0], " is", " done"];
      for (const word of words) await new Promise((resolve) => setTimeout(resolve, 1)).then(() => onText(word));
      return { content: words.join("") };
    },
  };
  const job = (message, after) => ({
    sender: agent("lead"),
    recipient: agent("bot", { model }),
    message,
    after,
    maxTurns: 1,
  });
  const text = await printedBy(() => initiateChats([job("A", []), job("B", []), job("C")]));
  expect(text.replace(/ ended:.*/g, " ended")).toMatch(
    /^lead → bot #1\n {2}A\nlead → bot #2\n {2}B\nbot → lead #1\n {2}A is done\n(Chat #1 ended\n)?bot → lead #2\n {2}B is done\n.*Chat #2 ended\nlead → bot\n {2}C\n/s,
  );
});
