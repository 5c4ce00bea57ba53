import { listSteps, Type, withArtifact, withAttachments } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { agent, call, plainTool } from "../../core/test/support.ts";
import { PNG } from "./chats.ts";
import { serve } from "./serve.ts";

test("an edit of any step changes its text and nothing else", async () => {
  const { get, post, store } = await serve();
  const attachments = [{ mediaType: "image/png", data: PNG.toString("base64") }];
  const tools = [
    plainTool("scan", () => withArtifact(withAttachments("old\r\nresult", attachments), new Map([[1, 2n]])), {
      parameters: Type.Object({ what: Type.String() }),
    }),
    plainTool("fail", () => Promise.reject(new Error("old error"))),
  ];
  const codeExecutor = {
    languages: ["js"],
    execute: async () => ({ exitCode: 3, output: "old output", artifact: [1] }),
  };
  const sources = [{ url: "https://example.com/" }];
  const replies = [
    call("scan", { what: "old" }),
    call("fail"),
    "```js\nold()\n```",
    { content: "old answer", sources },
  ];
  await agent("Ann", { model: scriptedModel(replies), tools, codeExecutor }).run(
    { content: "old question", attachments },
    { store, chatId: "c" },
  );
  const renewed = (value) => JSON.parse(JSON.stringify(value).replaceAll("old", "new"));
  const edited = [];
  for (const { id, kind, outcome } of await listSteps("c", { store })) {
    const { editable } = await get("step", { chat: "c", step: id });
    if (!editable?.text.includes("old")) continue;
    const text = renewed(editable.text).replaceAll("\r", "");
    const { chat } = await post("fork", { chat: "c", at: id, edit: { text } });
    const { artifact, ...rest } = outcome;
    expect((await listSteps(chat, { store })).at(-1).outcome, `${kind} ${id}`).toEqual({ ...renewed(rest), artifact });
    edited.push(kind);
  }
  expect(edited.join(" ")).toBe("message model message tool tool model message code message model message");
});

test("an edit that is not JSON where JSON is needed makes no fork", async () => {
  const { post, store } = await serve();
  const model = scriptedModel([call("look"), "Done."]);
  await agent("Ann", { model, tools: [plainTool("look", () => "")] }).run("Go.", { store, chatId: "c" });
  expect((await post("fork", { chat: "c", at: "2.1.1.1", edit: { text: "{" } })).error).toContain("not JSON");
  expect(await store.list()).toEqual(["c"]);
});
