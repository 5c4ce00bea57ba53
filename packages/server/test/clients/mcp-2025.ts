// The official client with its default revision, in which the server asks while the call stays open.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { approver, at, changes, fetchWith } from "./shared.ts";

export async function connect(baseUrl, { threadId = crypto.randomUUID(), ...net } = {}) {
  const client = new Client({ name: "driver", version: "1.0.0" }, { capabilities: { elicitation: { form: {} } } });
  const forms = new Map();
  let onForm = () => {};
  client.setRequestHandler("elicitation/create", ({ params }) => {
    const call = params._meta["conversable/call"];
    return new Promise((resolve) => {
      forms.set(call.toolCallId, { id: call.toolCallId, ...call, resolve });
      onForm();
    });
  });
  await client.connect(new StreamableHTTPClientTransport(new URL(at(baseUrl, "/mcp")), { fetch: fetchWith(net) }));
  const changed = changes();
  const open = () => [...forms.values()].map(({ resolve: _, ...form }) => form);
  let calling: Promise<unknown>;

  async function next() {
    // The forms of one round come one after another.
    const asked = new Promise((resolve) => (onForm = () => setTimeout(resolve, 30)));
    const result = await Promise.race([calling, asked]);
    if (!result) return { text: "", toolCalls: [], pendingApprovals: open(), speakers: [] };
    const text = result.content.map((block) => block.text).join("\n");
    if (result.isError) throw new Error(text);
    const { toolCalls, speakers } = result.structuredContent;
    return { text, toolCalls: changed(toolCalls), pendingApprovals: [], speakers };
  }
  return {
    threadId,
    client,
    send(message) {
      forms.clear();
      calling = client.callTool({ name: "chat", arguments: { message, threadId } });
      return next();
    },
    approve: approver(open, (answers) => {
      for (const [id, content] of Object.entries(answers)) forms.get(id).resolve({ action: "accept", content });
      forms.clear();
      return next();
    }),
    close: () => client.close(),
  };
}
