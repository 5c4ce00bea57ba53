// AbstractChat is the engine of useChat. Only the state container is ours, as in every framework binding.
import { AbstractChat, DefaultChatTransport, getToolName, isToolUIPart } from "ai";
import { approver, at, changes, fetchWith } from "./shared.ts";

const speakerOf = (part) => part.providerMetadata?.conversable?.agent; // convention

class State {
  status = "ready";
  error;
  messages = [];
  pushMessage = (m) => {
    this.messages = [...this.messages, m];
  };
  popMessage = () => {
    this.messages = this.messages.slice(0, -1);
  };
  replaceMessage = (i, m) => {
    this.messages = this.messages.with(i, structuredClone(m));
  };
  snapshot = (x) => structuredClone(x);
}
class Chat extends AbstractChat {}

export async function connect(baseUrl, { path = "/api/chat", threadId = crypto.randomUUID(), ...net } = {}) {
  const state = new State();
  let cut = false; // the client takes a stream that just stops as a success, so we ask for a finish part with a reason
  const chat = new Chat({
    id: threadId,
    state,
    onFinish: ({ finishReason }) => {
      cut = !finishReason;
    },
    transport: new DefaultChatTransport({ api: at(baseUrl, path), fetch: fetchWith(net) }),
  });
  const parts = () => chat.messages.filter((m) => m.role === "assistant").flatMap((m) => m.parts);
  const tools = () => parts().filter(isToolUIPart);
  const open = () =>
    tools()
      .filter((p) => p.state === "approval-requested")
      .map((p) => ({ id: p.approval.id, toolCallId: p.toolCallId, name: getToolName(p), args: p.input }));
  const changed = changes();

  async function turn(act) {
    const before = parts().length;
    cut = false;
    await act();
    if (chat.error) throw chat.error; // sendMessage never rejects
    if (cut) throw new Error("The stream ended without a finishReason");
    const texts = parts()
      .slice(before)
      .filter((p) => p.type === "text");
    const calls = tools().map((p) => {
      const result = p.state === "output-denied" ? "denied" : (p.output ?? p.errorText);
      return { id: p.toolCallId, name: getToolName(p), args: p.input, ...(result === undefined ? {} : { result }) };
    });
    return {
      text: texts.map((p) => p.text).join("\n"),
      toolCalls: changed(calls),
      pendingApprovals: open(),
      speakers: texts.map(speakerOf).filter(Boolean),
    };
  }
  return {
    threadId,
    client: chat,
    send: (text) => turn(() => chat.sendMessage({ text })),
    approve: approver(open, (answers) =>
      turn(async () => {
        for (const [id, answer] of Object.entries(answers)) await chat.addToolApprovalResponse({ id, ...answer });
        await chat.sendMessage();
      }),
    ),
    /** GET {api}/{id}/stream, as useChat({ resume: true }) does on mounting. */
    resume: () => turn(() => chat.resumeStream()),
    close: () => chat.stop(),
  };
}
