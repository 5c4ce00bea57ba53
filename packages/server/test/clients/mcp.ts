// MCP 2026-07-28: an approval is an input_required result, and its answer is the same call made again.
// MCP has no threads, so the tool's name, arguments and structured result are our convention.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { approver, at, changes, fetchWith } from "./shared.ts";

const CALL_META = "conversable/call";

export async function connect(baseUrl, { path = "/mcp", tool = "chat", threadId, ...net } = {}) {
  const client = new Client(
    { name: "driver", version: "1.0.0" },
    {
      capabilities: { elicitation: { form: {} } },
      versionNegotiation: { mode: { pin: "2026-07-28" } },
      inputRequired: { autoFulfill: false },
    },
  );
  await client.connect(new StreamableHTTPClientTransport(new URL(at(baseUrl, path)), { fetch: fetchWith(net) }));
  if (!(await client.listTools()).tools.some((t) => t.name === tool))
    throw new Error(`The server lists no tool ${tool}`);
  let call: object,
    requestState: string | undefined,
    pending = [];
  const changed = changes();

  async function turn(retry) {
    const result = await client.callTool({ ...call, ...retry }, { allowInputRequired: true });
    if (result.resultType === "input_required") {
      requestState = result.requestState;
      pending = Object.entries(result.inputRequests ?? {}).map(([id, { params }]) => ({
        id,
        ...params._meta?.[CALL_META],
      }));
      return {
        text: "",
        toolCalls: changed(pending.map(({ toolCallId, name, args }) => ({ id: toolCallId, name, args }))),
        pendingApprovals: pending,
        speakers: [],
      };
    }
    pending = [];
    const text = result.content
      .filter((c) => c.type === "text")
      .map((c) => c.text)
      .join("\n");
    if (result.isError) throw new Error(text);
    const { threadId: id, toolCalls = [], speakers = [] } = result.structuredContent ?? {};
    threadId = id ?? threadId;
    return { text, toolCalls: changed(toolCalls), pendingApprovals: [], speakers };
  }
  return {
    get threadId() {
      return threadId;
    },
    client,
    send(message) {
      call = { name: tool, arguments: { message, ...(threadId ? { threadId } : {}) } };
      return turn();
    },
    approve: approver(
      () => pending,
      (answers) =>
        turn({
          requestState,
          inputResponses: Object.fromEntries(
            Object.entries(answers).map(([id, a]) => [id, { action: "accept", content: a }]),
          ),
        }),
    ),
    close: () => client.close(),
  };
}
