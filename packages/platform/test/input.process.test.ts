import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { launch, nodeCommand } from "../../core/test/process.ts";

const program = nodeCommand(`
  import { ConversableAgent, UserProxyAgent, tool } from "conversable";
  import { scriptedModel } from "conversable/testing";
  const pay = tool({ name: "pay", description: "Pay.", needsApproval: true, execute: () => "Paid." });
  const model = scriptedModel(({ messages }) => messages.at(-1).content === "pay" ? { toolCalls: [{ name: "pay" }] } : "Heard " + messages.at(-1).content);
  const chat = new UserProxyAgent({ name: "me" }).initiateChat(new ConversableAgent({ name: "bot", model, tools: [pay] }), { message: "hi" });
  await chat.then(({ stopReason }) => console.log("END", stopReason), (error) => console.log("FAILED", error.message));
`);

describe("with piped input", () => {
  test("lines answer questions in turn, and the end of the input ends the chat", async () => {
    const { child, ended } = launch(program);
    child.stdin.end("pay\r\ny\npay\ntoo dear");
    expect(await ended).toEqual({
      code: 0,
      output: expect.stringMatching(/Heard Paid\..*Their reason: too dear.*END humanExit/s),
    });
  });

  test.each(["closed", "open and idle"])(
    "a pipe that is %s fails the chat, naming the other ways to answer",
    async (state) => {
      const { child, ended } = launch(program);
      if (state === "closed") child.stdin.end();
      expect(await ended).toEqual({
        code: 0,
        output: expect.stringMatching(/FAILED me .*terminal.*humanInput.*store.*answers/),
      });
    },
  );
});

test("a branch's question comes after its call and stays last, while another branch streams and ends", async () => {
  const { child, ended, printed } = launch(
    nodeCommand(`
      import { ConversableAgent, initiateChats, tool } from "conversable";
      import { scriptedModel } from "conversable/testing";
      const once = (start) => new Promise(start);
      let begin;
      const begun = once((resolve) => { begin = resolve; });
      const pay = tool({ name: "pay", description: "Pay.", needsApproval: true, execute: () => "Paid." });
      const model = scriptedModel(({ messages }) => begun.then(() => messages.length > 1 ? "Done." : { toolCalls: [{ name: "pay" }] }));
      async function generate(_, { onText }) {
        onText("Once");
        begin();
        await once((resolve) => process.stdin.on("newListener", (name) => name === "data" && resolve()));
        onText(" more.");
        return { content: "Once more." };
      }
      const agents = [{ name: "payer", model, tools: [pay] }, { name: "teller", model: { id: "teller", generate } }];
      const sender = new ConversableAgent({ name: "lead" });
      const chats = agents.map((each) => ({ sender, recipient: new ConversableAgent(each), message: "Go.", maxTurns: 1, after: [] }));
      await initiateChats(chats).on("end", ({ id }) => id === "2" && console.log("<teller ended>"));
    `),
  );
  await printed(/<teller ended>/);
  child.stdin.end("y\n");
  expect((await ended).output).toMatch(
    /Once\n.*call \[\w+\] pay \{\}\npayer is asked [^\n]*\nApprove\? \([^)]*\) <teller ended>\n.*Once more\..*Paid\./s,
  );
});

const hasPython = spawnSync("python3", ["-c", "import pty"]).status === 0;

test.for([
  ["Ctrl-C", "\x03"],
  ["Ctrl-D", "\x04"],
])("at a real terminal, %s at an approval ends the chat cleanly", async ([, key], { skip }) => {
  skip(!hasPython, "python3 provides the pseudo-terminal");
  const { child, ended, printed } = launch(["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", ...program]);
  await printed(/Reply as me/);
  child.stdin.write("pay\r");
  await printed(/Approve\?/);
  child.stdin.write(key);
  const { output } = await ended;
  expect(output).toContain("END humanExit");
  expect(output).not.toContain("Paid.");
});
