import { spawnSync } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer, globalAgent } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { text } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { ConversableAgent, openaiChat, Type, tool } from "conversable";
import { strictServer } from "conversable/testing";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";

const ANSWER = JSON.stringify({ choices: [{ message: { content: "Hello." }, finish_reason: "stop" }] });
afterEach(() => void vi.unstubAllGlobals());

async function serve(answer, create = createServer, scheme = "http") {
  const seen = [];
  const server = create(async (request, response) => {
    seen.push({ headers: request.headers, port: request.socket.remotePort, body: await text(request) });
    answer(response, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, baseURL: `${scheme}://127.0.0.1:${server.address().port}/v1` };
}

const agentAt = (baseURL, options = {}) =>
  new ConversableAgent({
    name: "bot",
    model: openaiChat({ model: "m", baseURL, apiKey: "key-1234", maxRetries: 0, ...options }),
  });

/** A server that sends `bytes` as soon as it hears anything, and reads no further. */
async function serveRaw(bytes, scheme = "http") {
  const server = createTcpServer((socket) => {
    socket.on("error", () => {}).once("data", () => socket.pause().write(bytes));
  });
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { server, baseURL: `${scheme}://127.0.0.1:${server.address().port}/v1` };
}

const WHOLE_REPLY = `HTTP/1.1 200 OK\r\ncontent-length: ${ANSWER.length}\r\n\r\n${ANSWER}`;

/** Calls back in the tick in which a reply's headers arrive. */
function onHeaders(listener) {
  subscribe("http.client.response.finish", listener);
  onTestFinished(() => void unsubscribe("http.client.response.finish", listener));
}

test("requests go without fetch, on one connection, with their length", async () => {
  const { seen, baseURL } = await serve((response) => response.end(ANSWER));
  const agent = agentAt(baseURL);
  for (const _ of [1, 2, 3]) await agent.run("Hé 😀").then(() => new Promise(setImmediate));
  expect(new Set(seen.map(({ port }) => port)).size).toBe(1);
  expect(seen[0].headers).toMatchObject({
    "content-length": `${Buffer.byteLength(seen[0].body)}`,
    "content-type": "application/json",
  });
  // fetch always adds this header.
  expect(seen[0].headers).not.toHaveProperty("sec-fetch-mode");
});

test("a fetch that a mock or a tracer has replaced is used", async () => {
  const { baseURL } = await serve((response) => response.end(ANSWER));
  const spy = vi.fn(fetch);
  vi.stubGlobal("fetch", spy);
  await agentAt(baseURL).run("Hi.");
  expect(JSON.parse(spy.mock.calls[0][1].body).model).toBe("m");
});

test.each([
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["br", brotliCompressSync],
])("a reply in %s is read, unless it is cut", async (encoding, compress) => {
  const whole = compress(ANSWER);
  const bodies = [whole, whole.subarray(0, 20)];
  const { baseURL } = await serve((response) =>
    response.writeHead(200, { "content-encoding": encoding }).end(bodies.shift()),
  );
  expect((await agentAt(baseURL).run("Hi.")).summary).toBe("Hello.");
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow("before the reply was complete");
});

test("a redirect keeps the body, and the keys only within one origin", async () => {
  const far = await serve((response) => response.end(ANSWER));
  const near = await serve((response, { url }) =>
    response.writeHead(307, { location: url === "/moved" ? far.baseURL : "/moved" }).end(),
  );
  expect((await agentAt(near.baseURL, { headers: { "api-key": "key-5678" } }).run("Hi.")).summary).toBe("Hello.");
  expect([near.seen[1].headers.authorization, far.seen[0].body]).toEqual(["Bearer key-1234", near.seen[0].body]);
  expect(JSON.stringify(far.seen[0].headers)).not.toContain("key-");
});

test.each([301, 308])("a %i that cannot be followed is reported by its status", async (status) => {
  const { baseURL } = await serve((response, { url }) => response.writeHead(status, { location: url }).end());
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow(`${status}`);
});

test("an abort closes the connection", async () => {
  let closed = Promise.reject;
  const { baseURL } = await serve((response) => {
    closed = once(response, "close");
    response.write('data: {"choices":[{"delta":{"content":"Hel"}}]}\n\n');
  });
  const chat = agentAt(baseURL).run("Hi.");
  await expect(chat.on("textDelta", () => chat.abort())).rejects.toMatchObject({ name: "AbortError" });
  await expect(closed).resolves.toEqual([]);
});

test("an abort between a reply's arrival and its reading raises no uncaught error", async () => {
  const { baseURL } = await serveRaw(WHOLE_REPLY);
  const chat = agentAt(baseURL).run("Hi.");
  const closed = new Promise((resolve) =>
    onHeaders(({ request }) => {
      request.socket.on("close", resolve);
      queueMicrotask(() => chat.abort());
    }),
  );
  await expect(chat).rejects.toMatchObject({ name: "AbortError" });
  await closed;
});

test("a reply that comes before the request has been read leaves no connection open", async () => {
  const { baseURL } = await serveRaw(WHOLE_REPLY);
  const closed = new Promise((resolve) => onHeaders(({ request }) => request.on("close", resolve)));
  expect((await agentAt(baseURL).run("x".repeat(2 ** 24))).summary).toBe("Hello.");
  await closed;
});

test("a switch of protocol fails at once", async () => {
  const { baseURL } = await serveRaw("HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: other\r\n\r\n");
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow("closed with no reply");
});

test("a connection that does not open is given up long before timeoutMs", async () => {
  const { server, baseURL } = await serveRaw("", "https");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  server.on("connection", () => vi.advanceTimersByTime(10_000));
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow("no connection within 10 s");
});

test("a content-encoding that names no compression is ignored", async () => {
  const { baseURL } = await serve((response) => response.writeHead(200, { "content-encoding": "UTF-8" }).end(ANSWER));
  expect((await agentAt(baseURL).run("Hi.")).summary).toBe("Hello.");
});

test("a dispatcher that the program has set is used, though its class is named like Node's", async () => {
  const { baseURL } = await serve((response) => response.end(ANSWER));
  await agentAt(baseURL).run("Hi.");
  class Agent {
    dispatch() {
      throw new Error("Dispatched.");
    }
  }
  const key = Symbol.for("undici.globalDispatcher.1");
  const own = globalThis[key];
  onTestFinished(() => {
    globalThis[key] = own;
  });
  // The second is what `compose` makes of Node's own.
  for (const dispatcher of [new Agent(), Object.create(own, { dispatch: { value: Agent.prototype.dispatch } })]) {
    globalThis[key] = dispatcher;
    await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow("Dispatched");
  }
});

test("a message whose text was changed in place is sent as it now is", async () => {
  const { seen, baseURL } = await serve((response) => response.end(ANSWER));
  const model = openaiChat({ model: "m", baseURL });
  const message = { role: "user", content: "" };
  for (message.content of ["One.", "Two."]) {
    await model.generate({ messages: [message], tools: [] }, { signal: new AbortController().signal, onText() {} });
  }
  expect(seen.map(({ body }) => JSON.parse(body).messages[0].content)).toEqual(["One.", "Two."]);
});

test("TLS checks the certificate", async ({ skip }) => {
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  const made = spawnSync(
    "openssl",
    ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-", ...subject],
    { encoding: "utf8" },
  );
  skip(made.status !== 0, "openssl makes the certificate");
  const pem = made.stdout;
  const { baseURL } = await serve(
    (response) => response.end(ANSWER),
    (handler) => createTlsServer({ key: pem, cert: pem }, handler),
    "https",
  );
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow(/self.signed/);
  globalAgent.options.ca = pem;
  onTestFinished(() => void delete globalAgent.options.ca);
  expect((await agentAt(baseURL).run("Hi.")).summary).toBe("Hello.");
});

test.each([{}, { speakerNames: "text", strict: true }])(
  "bodies from remembered bytes equal those that fetch is given, with %j",
  async (options) => {
    const echo = tool({
      name: "echo",
      description: "Echo.",
      parameters: Type.Object({ text: Type.String() }),
      execute: ({ text }) => text,
    });
    async function bodiesWith(send) {
      // Monologues make each request part from the last, and the context changes the system message.
      const server = await strictServer(({ messages }) =>
        messages.at(-1).role === "tool"
          ? "Done 😀."
          : { toolCalls: [{ name: "echo", args: { text: "é".repeat(messages.length * 50) } }] },
      );
      onTestFinished(() => server.close());
      const model = openaiChat({ model: "m", baseURL: server.baseURL, fetch: send, body: { stop: ["x"] }, ...options });
      const bot = new ConversableAgent({
        name: "bot",
        model,
        tools: [echo],
        systemMessage: (counter) => `Request ${counter.n++}`,
      });
      await new ConversableAgent({ name: "user", defaultAutoReply: "More." }).initiateChat(bot, {
        message: "Go.",
        maxTurns: 5,
        silent: true,
        context: { n: 0 },
      });
      return server.requests;
    }
    expect(await bodiesWith(undefined)).toEqual(await bodiesWith(fetch));
  },
);

test("an abort reaches the signal that the user's fetch was given", async () => {
  let given: AbortSignal | undefined;
  const send = (_, { signal }) => {
    given = signal;
    chat.abort();
    return new Promise(() => {});
  };
  const chat = agentAt("http://127.0.0.1:8080/v1", { fetch: send }).run("Hi.");
  await expect(chat).rejects.toMatchObject({ name: "AbortError" });
  expect(given?.aborted).toBe(true);
});
