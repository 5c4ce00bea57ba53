import { buildResumeArray, HttpAgent } from "@ag-ui/client";
import { approver, at, changes, fetchWith } from "./shared.ts";

const payloadOf = ({ approved, reason }) => ({ approved, ...(reason ? { reason } : {}) }); // convention

export async function connect(baseUrl, { path = "/ag-ui", threadId = crypto.randomUUID(), ...net } = {}) {
  const agent = new HttpAgent({ url: at(baseUrl, path), threadId, fetch: fetchWith(net) });
  const calls = () =>
    agent.messages
      .flatMap((m) => m.toolCalls ?? [])
      .map(({ id, function: f }) => {
        const result = agent.messages.find((m) => m.role === "tool" && m.toolCallId === id);
        return {
          id,
          name: f.name,
          args: JSON.parse(f.arguments || "{}"),
          ...(result ? { result: result.content } : {}),
        };
      });
  const open = () =>
    agent.pendingInterrupts.map(({ id, toolCallId }) => {
      const call = calls().find((c) => c.id === toolCallId);
      return { id, toolCallId, name: call?.name, args: call?.args };
    });
  const changed = changes();

  async function turn(parameters) {
    let failure: Error | undefined,
      finished = false;
    const { newMessages } = await agent.runAgent(parameters, {
      onRunErrorEvent: ({ event }) => {
        failure = new Error(event.message);
      },
      onRunFinishedEvent: () => {
        finished = true;
      },
    });
    if (failure) throw failure;
    if (!finished) throw new Error("The stream ended without RUN_FINISHED");
    const texts = newMessages.filter((m) => m.role === "assistant" && m.content);
    return {
      text: texts.map((m) => m.content).join("\n"),
      toolCalls: changed(calls()),
      pendingApprovals: open(),
      speakers: texts.map((m) => m.name).filter(Boolean),
    };
  }
  return {
    threadId,
    client: agent,
    send(text) {
      agent.addMessage({ id: crypto.randomUUID(), role: "user", content: text });
      return turn({});
    },
    approve: approver(open, (answers) =>
      turn({
        resume: buildResumeArray(
          agent.pendingInterrupts,
          Object.fromEntries(
            Object.entries(answers).map(([id, a]) => [id, { status: "resolved", payload: payloadOf(a) }]),
          ),
        ),
      }),
    ),
    close: async () => {},
  };
}
