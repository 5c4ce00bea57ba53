// A2A has no words for tool calls or approvals. The data parts below are our convention.
import { type Message, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { approver, changes, fetchWith } from "./shared.ts";

const CALL = "tool-call",
  RESULT = "tool-result",
  ASK = "approval-request",
  ANSWER = "approval-response";
const speakerOf = (item) => item.metadata?.agent;
const of = (kind, item) => (item?.parts ?? []).filter((p) => p.content?.$case === kind).map((p) => p.content.value);

export async function connect(baseUrl, { path, threadId, ...net } = {}) {
  const fetchImpl = fetchWith(net);
  const client = await new ClientFactory({
    transports: [new JsonRpcTransportFactory({ fetchImpl }), new RestTransportFactory({ fetchImpl })],
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  }).createFromUrl(String(baseUrl), path);
  let contextId = threadId,
    taskId: string | undefined,
    pending = [];
  const calls = new Map(),
    seenArtifacts = new Set(),
    changed = changes();

  async function turn(parts) {
    const said = new Map();
    let status: { state: TaskState; message?: Message } | undefined;
    const note = (item) => {
      for (const { type, ...data } of of("data", item)) {
        if (type === CALL) calls.set(data.id, { ...calls.get(data.id), id: data.id, name: data.name, args: data.args });
        if (type === RESULT) calls.set(data.id, { ...calls.get(data.id), result: data.result });
      }
    };
    const say = (id, item, append) => {
      note(item);
      const old = append ? said.get(id) : undefined;
      said.set(id, { text: (old?.text ?? "") + of("text", item).join(""), speaker: speakerOf(item) ?? old?.speaker });
    };
    const request = SendMessageRequest.fromJSON({
      message: { messageId: crypto.randomUUID(), role: "ROLE_USER", contextId, taskId, parts },
    });
    for await (const {
      payload: { $case, value },
    } of client.sendMessageStream(request)) {
      contextId = value.contextId || contextId;
      if ($case === "message") {
        say(value.messageId, value);
        status = { state: TaskState.TASK_STATE_COMPLETED };
      }
      if ($case === "artifactUpdate") say(value.artifact.artifactId, value.artifact, value.append);
      if ($case === "task") {
        taskId = value.id;
        for (const a of value.artifacts ?? []) if (!seenArtifacts.has(a.artifactId)) say(a.artifactId, a);
      }
      if ($case === "task" || $case === "statusUpdate") {
        status = value.status;
        note(status?.message);
      }
    }
    for (const id of said.keys()) seenArtifacts.add(id);
    const waiting = status?.state === TaskState.TASK_STATE_INPUT_REQUIRED;
    if (!waiting) taskId = undefined; // a finished task takes no more messages: the next turn is a new task in the same context
    pending = waiting
      ? of("data", status.message)
          .filter((d) => d.type === ASK)
          .map(({ id, toolCallId, name, args }) => ({ id, toolCallId, name, args }))
      : [];
    if (!waiting && status?.state !== TaskState.TASK_STATE_COMPLETED)
      throw new Error(`${TaskState[status?.state]}: ${of("text", status?.message).join("")}`);
    const texts = [...said.values()].filter((s) => s.text);
    return {
      text: texts.map((s) => s.text).join("\n"),
      toolCalls: changed([...calls.values()]),
      pendingApprovals: pending,
      speakers: texts.map((s) => s.speaker).filter(Boolean),
    };
  }
  return {
    get threadId() {
      return contextId;
    },
    client,
    send: (text) => turn([{ text }]),
    approve: approver(
      () => pending,
      (answers) => turn(Object.entries(answers).map(([id, a]) => ({ data: { type: ANSWER, id, ...a } }))),
    ),
    close: async () => {},
  };
}
