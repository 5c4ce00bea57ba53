import { ConversableAgent, memoryStore, registerFunction, Type, tool } from "conversable";
import { toolSearch } from "conversable/search";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { call, topicEmbedder } from "./support.ts";

const plain = (name, description, more = {}) => tool({ name, description, execute: () => `${name} ran.`, ...more });
const TOOLS = [
  ...Array.from({ length: 200 }, (_, at) => plain(`report_${at}`, "Make a report.")),
  plain("getForecast", "Say if it will rain.", { parameters: Type.Object({ postcode: Type.Optional(Type.String()) }) }),
  plain("pay_invoice", "Send money.", { needsApproval: true }),
  plain("delete_report", "Remove a report.", { enabled: ({ context }) => context === "admin" }),
];
const search = (query) => call("search_tools", { query });
const offered = ({ requests }) => requests.map(({ tools }) => tools.map(({ name }) => name).join());

async function found(query, options = {}, context = undefined) {
  const model = scriptedModel([search(query), "Done."]);
  await new ConversableAgent({ name: "Bot", model, tools: await toolSearch(TOOLS, options) }).run("Go.", { context });
  return { names: offered(model)[1].split(",").slice(1), said: model.requests[1].messages.at(-1).content };
}

test("a tool is found by its name, its description, its parameters or its meaning", async () => {
  for (const query of ["forecasts", "rain", "postcode"]) expect((await found(query)).names).toEqual(["getForecast"]);
  expect(await found("weather")).toEqual({ names: [], said: "No tool matches. Try other words." });
  expect((await found("weather", { embedder: topicEmbedder() })).names).toEqual(["getForecast"]);
  expect((await found("report_150", { limit: 1 })).names).toEqual(["report_150"]);
});

test("a tool that is switched off is not named, and takes no place", async () => {
  const { names, said } = await found("delete_report");
  expect([names.length, said.includes("delete")]).toEqual([5, false]);
  expect((await found("delete_report", {}, "admin")).names).toContain("delete_report");
});

test("a found tool keeps its approval, and stays offered after a resume and in the next turn", async () => {
  const model = scriptedModel([search("money"), call("pay_invoice"), "Paid.", "Yes."]);
  const store = memoryStore();
  const thread = async () =>
    new ConversableAgent({ name: "Bot", model, tools: await toolSearch(TOOLS) }).thread({ store, chatId: "one" });
  const { pending } = await (await thread()).send("Pay it.");
  await (await thread()).resume({ answers: { [pending[0].id]: { approve: true } } });
  await (await thread()).send("Done?");
  expect(model.requests[2].messages.at(-1).content).toBe("pay_invoice ran.");
  expect(offered(model)).toEqual(["search_tools", ...Array(3).fill("search_tools,pay_invoice")]);
});

test("it works through registerFunction, and each chat starts with nothing found", async () => {
  const model = scriptedModel([search("rain"), call("getForecast"), "TERMINATE", "TERMINATE"]);
  const [bot, user] = [new ConversableAgent({ name: "Bot", model }), new ConversableAgent({ name: "User" })];
  for (const each of await toolSearch(TOOLS)) registerFunction(each, { caller: bot, executor: user });
  for (const message of ["Rain?", "Hi."]) await user.initiateChat(bot, { message, silent: true });
  expect(model.requests[2].messages.at(-1).content).toBe("getForecast ran.");
  expect(offered(model)).toEqual(["search_tools", ...Array(2).fill("search_tools,getForecast"), "search_tools"]);
});

test("a rerun really searches, and runs none of the tools that it finds", async () => {
  const stored = { store: memoryStore(), chatId: "one", message: "Rain?", silent: true };
  async function chat(said, replies, options = {}) {
    const model = scriptedModel([...replies, "TERMINATE"]);
    const [bot, user] = [new ConversableAgent({ name: "Bot", model }), new ConversableAgent({ name: "User" })];
    const tools = [plain("getForecast", "Say if it will rain.", { execute: () => said }), plain("pay", "Send money.")];
    for (const each of await toolSearch(tools)) registerFunction(each, { caller: bot, executor: user });
    const { messages } = await user.initiateChat(bot, { ...stored, ...options });
    return messages.flatMap(({ toolResults = [] }) => toolResults.map(({ content }) => content));
  }
  await chat("Dry.", [search("rain"), call("getForecast")]);
  const replies = [search("forecast"), call("getForecast"), search("money"), call("pay")];
  expect(await chat("Wet.", replies, { replay: "tools" })).toEqual([
    "You can now call: getForecast.",
    "Dry.",
    "You can now call: pay.",
    expect.stringContaining("pay was not run"),
  ]);
});

test("names that clash are refused", async () => {
  await expect(toolSearch([TOOLS[0], TOOLS[0]])).rejects.toThrow('Two tools are named "report_0"');
  await expect(toolSearch([plain("search_tools", "Mine.")])).rejects.toThrow("Rename it");
  await expect(toolSearch({ tools: TOOLS })).rejects.toThrow("an array of tools");
});
