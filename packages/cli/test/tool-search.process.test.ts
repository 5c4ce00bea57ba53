import { expect, test } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";
import { finish } from "./start-chat.ts";

const mcp = (tools) => ["--mcp", `"${process.execPath}" packages/cli/test/fixtures/many-tools-server.mjs ${tools}`];
const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });
const offered = ({ requests }) => requests.map(({ tools }) => tools.map((tool) => tool.function.name).join());

test("hundreds of tools are searched, and one that is found still asks, and stays after a resume", async () => {
  const options = ["--store", scratchFolder(), ...mcp(300)];
  const replies = [call("search_tools", { query: "plants" }), call("tool_1"), "Done."];
  const first = await finish("y\n", replies, "Go.", ...options);
  expect(first.output.match(/Run \w+|tool_1 ran/g)).toEqual(["Run tool_1", "tool_1 ran"]);
  expect(offered(first)).toEqual(["search_tools", "search_tools,tool_1", "search_tools,tool_1"]);
  const [, id] = /stored as (\S+)\./.exec(first.output);
  expect(offered(await finish("", ["Yes."], "More?", ...options, "--resume", id))).toEqual(["search_tools,tool_1"]);
});

test.each([
  [40, [], 40],
  [41, ["--no-tool-search"], 41],
  [2, ["--tool-search"], 1],
])("of %i tools, with %j, %i are offered", async (tools, flags, count) => {
  const { requests } = await finish("", ["Hello."], "Hi.", ...mcp(tools), ...flags);
  expect(requests[0].tools).toHaveLength(count);
});
