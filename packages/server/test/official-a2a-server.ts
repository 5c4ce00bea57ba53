import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import {
  AgentEvent,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from "@a2a-js/sdk/server";
import { onTestFinished } from "vitest";

const partsOf = (parts) => [parts].flat().map((part) => (typeof part === "string" ? { text: part } : part));

/**
 * An agent on the official SDK's server. `act` answers each message: it returns the text of a finished task, or
 * publishes events itself. `intercept` sees each HTTP request first, and returns true if it has answered.
 */
export async function officialServer(act, { streaming = true, intercept, endpoint, isLegacy } = {}) {
  const heard = [];
  const cancelled = [];
  const requests = [];

  async function execute({ userMessage, taskId, contextId, task }, bus) {
    const { parts, messageId } = Message.toJSON(userMessage);
    const message = { text: parts[0].text, parts, messageId, contextId, taskId };
    heard.push(message);
    const say = (parts) => ({ messageId: crypto.randomUUID(), role: "ROLE_AGENT", contextId, parts: partsOf(parts) });
    let hasBegun = false;
    const publish = (event) => {
      const fresh = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } });
      if (!hasBegun) bus.publish(AgentEvent.task(task ?? fresh));
      hasBegun = true;
      bus.publish(event);
    };
    const remote = {
      message: (parts) => bus.publish(AgentEvent.message(Message.fromJSON(say(parts)))),
      artifact(parts, { id = "answer", append = false } = {}) {
        const artifact = { artifactId: id, parts: partsOf(parts) };
        publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append })));
      },
      status(state, parts) {
        const status = { state: `TASK_STATE_${state}`, message: parts && say(parts) };
        publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
      },
    };
    const answer = await act(message, remote);
    if (answer === undefined) return;
    remote.artifact(answer, { id: messageId });
    remote.status("COMPLETED");
  }

  async function cancelTask(taskId, bus) {
    cancelled.push(taskId);
    const { contextId } = heard.find((message) => message.taskId === taskId);
    const status = { state: "TASK_STATE_CANCELED" };
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
  }

  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    requests.push({ path: request.url, headers: request.headers, body });
    if (intercept?.(body, response)) return;
    if (!body) return response.end(JSON.stringify(isLegacy ? legacyCard : AgentCard.toJSON(card)));
    const result = await rpc.handle(body, new ServerCallContext());
    if (!(Symbol.asyncIterator in result)) return response.end(JSON.stringify(result));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const event of result) response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);

  const url = `http://127.0.0.1:${server.address().port}`;
  const card = AgentCard.fromJSON({
    name: "Remote",
    capabilities: { streaming },
    supportedInterfaces: [{ url: endpoint ?? `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  });
  const modes = { defaultInputModes: ["text"], defaultOutputModes: ["text"], skills: [] };
  const legacyCard = {
    name: "Remote",
    url: `${url}/rpc`,
    protocolVersion: "0.3.0",
    capabilities: { streaming },
    ...modes,
  };
  const handler = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute, cancelTask });
  const rpc = new (isLegacy ? LegacyJsonRpcTransportHandler : JsonRpcTransportHandler)(handler);
  return { url, heard, cancelled, requests, close, dropConnections: () => server.closeAllConnections() };
}
