import { ConversableAgent, memoryStore, tool } from "conversable";
import { answerQuestion } from "conversable/server";
import { onTestFinished, vi } from "vitest";
import { desk, listen } from "./fixtures/desk.ts";

const CLIENTS = { ui: "ai-sdk", agUi: "ag-ui", a2a: "a2a", mcp: "mcp", mcp2025: "mcp-2025" };
export const PROTOCOLS = Object.keys(CLIENTS);

export const until = (check) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

/** Clients of a server, and plain requests to it. Both are Ada's, about the thread "t", unless told otherwise. */
export function clientsOf(url) {
  const request = (path, { body, user = "ada", method = body === undefined ? "GET" : "POST", headers, signal } = {}) =>
    fetch(url + path, {
      method,
      signal,
      headers: {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        "x-user": user,
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  return {
    url,
    request,
    async connect(protocol, { user = "ada", threadId = "t" } = {}) {
      const { connect } = await import(`./clients/${CLIENTS[protocol]}.ts`);
      const client = await connect(url, { threadId, headers: { "x-user": user } });
      onTestFinished(() => client.close());
      return client;
    },
    history: async (options) => (await request("/api/chat/t/messages", options)).json(),
  };
}

/** Serves `agent`, or else the desk, until the test ends. `wire()` is all that has been sent to any client. */
export async function serve({ agent, store = memoryStore(), ...options } = {}) {
  const [refunds, warnings, questions, sent] = [[], [], [], []];
  const own = desk((amount) => refunds.push(amount));
  const logger = { warn: (line) => warnings.push(line), child: () => undefined };
  const all = { store, logger, onQuestion: (waiting) => questions.push(waiting), ...options };
  const { server, url } = await listen(agent ?? own.agent, all, { onBytes: (text) => sent.push(text) });
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return {
    ...own,
    agent: agent ?? own.agent,
    ...clientsOf(url),
    server,
    store,
    refunds,
    warnings,
    questions,
    wire: () => sent.join(""),
  };
}

/** A model whose requests the test answers by hand. */
export function manualModel() {
  const requests = [];
  const generate = (request, { onText, onReasoning, onRetry, signal }) =>
    new Promise((resolve, reject) => {
      let content = "";
      signal.addEventListener("abort", () => reject(signal.reason));
      const write = (text) => {
        content += text;
        onText(text);
      };
      const end = (text = "", rest = {}) => {
        write(text);
        resolve({ content, toolCalls: [], usage: { inputTokens: 1, outputTokens: 1 }, ...rest });
      };
      const retry = () => {
        content = "";
        onRetry("overloaded");
      };
      requests.push({ retry, messages: [...request.messages], signal, write, think: onReasoning, end, fail: reject });
    });
  const asked = (number) => until(() => requests[number - 1] ?? Promise.reject(new Error(`No request ${number} yet`)));
  return { id: "manual", generate, requests, asked };
}

export async function serveManual(options = {}) {
  const model = manualModel();
  return { ...(await serve({ agent: new ConversableAgent({ name: "Slow", model }), ...options })), model };
}

export const CLOCK_CALL = { toolCalls: [{ id: "a", name: "clock", args: {} }] };

/** Like `serveManual`, but the agent has a tool of its own, so what it writes is a draft. */
export async function serveButler(options = {}) {
  const model = manualModel();
  const tools = [tool({ name: "clock", description: "The time.", execute: () => "noon" })];
  return { ...(await serve({ agent: new ConversableAgent({ name: "Butler", model, tools }), ...options })), model };
}

/** Approves as another process would: no handler is told. */
export const approveElsewhere = (store, { chatId, question }) =>
  answerQuestion(chatId, { store: { ...store }, questionId: question.id, answer: { approve: true } });

/** The texts of UI messages, one string for each. */
export const textsOf = (messages) => messages.map(({ parts }) => parts.map(({ text }) => text ?? "").join(""));

export const uiMessage = (id, text) => ({ id, role: "user", parts: [{ type: "text", text }] });
