import { memoryStore, Type } from "conversable";
import { remoteTool } from "conversable/temporal";
import { scriptedModel } from "conversable/testing";
import { expect, test, vi } from "vitest";
import { agent, call, never, plainTool } from "../../core/test/support.ts";
import { eventually, useServers } from "./support.ts";

const servers = useServers();
const parameters = Type.Object({ job: Type.String() });

/** Four branches: two need approval, one calls `fetch` and one `count`. A writer then joins their answers. */
function teamWith(fetch, wait = () => {}) {
  const model = scriptedModel(({ messages }) => {
    const [name, job] = messages[0].content.split(" ");
    return messages.length === 1 && job ? call(name, { job }) : messages.map(({ content }) => content).join("|");
  });
  const count = async ({ job }, run) => {
    await wait(job);
    run.setState(({ total = 0 }) => ({ total: total + 1 }));
    return job;
  };
  const tools = [
    fetch,
    plainTool("pay", count, { parameters, needsApproval: true }),
    plainTool("count", count, { parameters, idempotent: true }),
  ];
  const recipient = agent("worker", { model, tools });
  const branches = ["pay a", "fetch b", "pay c", "count d"].map((message) => ({
    recipient,
    message,
    maxTurns: 1,
    after: [],
  }));
  const chats = () => [...branches, { recipient, message: "Write.", maxTurns: 1 }];
  return agent("team").registerNestedChats(chats, { trigger: () => true });
}

test("a team gives the same result on a cluster, across approvals, a remote call and a lost worker", async () => {
  const { serve, serveTools, billing, cluster, store } = await servers.fresh();
  const fetch = plainTool("fetch", ({ job }) => job, { parameters });
  const local = { store: memoryStore(), chatId: "local" };
  const { pending } = await teamWith(fetch).run("Go.", local);
  const answers = Object.fromEntries(pending.map(({ id }) => [id, { approve: true }]));
  const expected = await teamWith(fetch).run("Go.", { ...local, answers });

  const standIn = remoteTool({ name: "fetch", description: fetch.description, parameters, taskQueue: billing });
  const serving = (team) => ({ chats: { go: (_, run) => team.run("Go.", run) } });
  const stuck = vi.fn(never);
  const first = await serve({ ...serving(teamWith(standIn, stuck)), drainMs: 0 });
  await serveTools([fetch]);
  const chatId = await cluster.start("go");
  await eventually(() => expect(stuck).toHaveBeenCalledWith("d"));
  await eventually(async () => expect(await cluster.pending(chatId)).toHaveLength(2));
  await first.stop();
  await serve(serving(teamWith(standIn)));
  for (const { id } of (await cluster.pending(chatId)).reverse()) await cluster.answer(chatId, id, { approve: true });

  expect(expected.state).toEqual({ total: 3 });
  expect(await cluster.result(chatId)).toEqual({ ...expected, chatId });
  expect(await teamWith(standIn).run("Go.", { store, chatId, replay: "all" })).toEqual({ ...expected, chatId });
});
