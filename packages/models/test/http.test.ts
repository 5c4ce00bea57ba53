import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { text } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { ConversableAgent, openaiChat } from "conversable";
import { strictServer } from "conversable/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { httpFetch } from "#core";
import { ask } from "./support/wire.ts";

const ANSWER = JSON.stringify({ choices: [{ message: { content: "Hello." }, finish_reason: "stop" }] });
afterEach(() => void vi.unstubAllGlobals().unstubAllEnvs());

async function serve(answer, create = createServer, scheme = "http") {
  const seen = [];
  const server = create(async (request, response) => {
    seen.push({
      url: request.url,
      headers: request.headers,
      port: request.socket.remotePort,
      body: await text(request),
    });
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

test("requests share connections, and state their length", async () => {
  const { seen, baseURL } = await serve((response) => response.end(ANSWER));
  const agent = agentAt(baseURL);
  for (const _ of [1, 2, 3, 4]) await agent.run("Hé 😀").then(() => new Promise(setImmediate));
  expect(new Set(seen.map(({ port }) => port)).size).toBeLessThan(3);
  expect(seen[0].headers).toMatchObject({
    "content-length": `${Buffer.byteLength(seen[0].body)}`,
    "content-type": "application/json",
  });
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
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow(/reply is empty|before the reply was complete/);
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

test("a switch of protocol fails at once", async () => {
  const { baseURL } = await serveRaw("HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: other\r\n\r\n");
  await expect(agentAt(baseURL).run("Hi.")).rejects.toThrow("the connection failed");
});

test("a connection that does not open is not blamed on timeoutMs", async () => {
  const fetch = () => Promise.reject(new TypeError("fetch failed", { cause: new Error("Connect Timeout Error") }));
  await expect(agentAt("http://127.0.0.1:8080/v1", { fetch }).run("Hi.")).rejects.toThrow("server is running");
});

test("a content-encoding that names no compression is ignored", async () => {
  const { baseURL } = await serve((response) => response.writeHead(200, { "content-encoding": "UTF-8" }).end(ANSWER));
  expect((await agentAt(baseURL).run("Hi.")).summary).toBe("Hello.");
});

test("a timeoutMs over five minutes is not left to the dispatcher of Node's fetch", async () => {
  const { baseURL } = await serve((response) => response.end(ANSWER));
  const spy = vi.fn(fetch);
  vi.stubGlobal("fetch", spy);
  for (const timeoutMs of [300_000, 600_000]) await agentAt(baseURL, { timeoutMs }).run("Hi.");
  expect(spy.mock.calls.map(([, init]) => "dispatcher" in init)).toEqual([false, true]);
});

describe("behind a proxy", () => {
  async function setUp() {
    const [origin, proxy] = [
      await serve((response) => response.end(ANSWER)),
      await serve((response) => response.end(ANSWER)),
    ];
    for (const name of ["http_proxy", "https_proxy", "no_proxy", "NO_PROXY"]) vi.stubEnv(name, undefined);
    return { origin, proxy, host: new URL(proxy.baseURL).host };
  }

  test.each(["http://me:pw@", "me:pw@"])("a request goes through %sHOST", async (start) => {
    const { origin, proxy, host } = await setUp();
    vi.stubEnv("HTTP_PROXY", start + host);
    expect((await agentAt(origin.baseURL).run("Hi.")).summary).toBe("Hello.");
    expect(origin.seen).toEqual([]);
    expect(proxy.seen).toMatchObject([
      { url: `${origin.baseURL}/chat/completions`, headers: { "proxy-authorization": `Basic ${btoa("me:pw")}` } },
    ]);
  });

  test("NO_PROXY exempts a host", async () => {
    const { origin, proxy, host } = await setUp();
    vi.stubEnv("HTTP_PROXY", host).stubEnv("NO_PROXY", "example.com, 127.0.0.1");
    await agentAt(origin.baseURL).run("Hi.");
    expect([origin.seen.length, proxy.seen.length]).toEqual([1, 0]);
  });

  test("HTTPS asks for a tunnel, and the proxy sees no key", async () => {
    const { origin } = await setUp();
    const asked = [];
    const proxy = await serve(undefined, () =>
      createServer().on("connect", ({ url, headers }, socket) => {
        asked.push([url, headers.authorization]);
        socket.end("HTTP/1.1 407 Log in\r\n\r\n");
      }),
    );
    vi.stubEnv("HTTPS_PROXY", new URL(proxy.baseURL).origin);
    await expect(agentAt(origin.baseURL.replace("http", "https")).run("Hi.")).rejects.toThrow("407");
    expect(asked).toEqual([[new URL(origin.baseURL).host, undefined]]);
  });

  test("a variable that is no URL is named, and not shown", async () => {
    const { origin } = await setUp();
    vi.stubEnv("HTTPS_PROXY", "http://me:secret@127.0.0.1:port");
    await expect(httpFetch(origin.baseURL)).rejects.toThrow(/^HTTPS_PROXY must be a URL(?!.*secret)/);
  });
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
});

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

test("a long history is sent whole with each request, also when requests share it or it is rewritten", async () => {
  const server = await strictServer(({ messages }) => `${messages.length}`);
  onTestFinished(() => server.close());
  const model = openaiChat({ model: "long", baseURL: server.baseURL });
  const said = Array.from({ length: 7 }, (_, at) => ({
    role: at % 2 ? "assistant" : "user",
    content: `${at} é😀`.repeat(8000),
  }));
  const histories = [said.slice(0, 1), said.slice(0, 3), said.slice(0, 5), said.with(2, said[6]), said.slice(0, 3)];
  const send = (messages, system) => ask(model, { messages, system });
  for (const [at, messages] of histories.entries()) await send(messages, at < 4 ? "Be brief." : undefined);
  await Promise.all([send(said.slice(0, 5)), send(said)]);
  const texts = (messages) => messages.filter(({ role }) => role !== "system").map(({ content }) => content);
  const sent = server.requests.map(({ messages }) => texts(messages));
  expect(sent.slice(0, 5)).toEqual(histories.map(texts));
  expect(sent.slice(5).sort()).toEqual([texts(said.slice(0, 5)), texts(said)]);
});

describe("a long request", () => {
  const message = "é".repeat(100_000);

  test("states its length, and is sent whole again after a redirect", async () => {
    const { seen, baseURL } = await serve((response, { url }) =>
      url === "/moved" ? response.end(ANSWER) : response.writeHead(307, { location: "/moved" }).end(),
    );
    await agentAt(baseURL).run(message);
    expect(seen.map(({ body }) => JSON.parse(body).messages.at(-1).content)).toEqual([message, message]);
    expect(seen[1].headers).toMatchObject({
      "content-length": `${Buffer.byteLength(seen[1].body)}`,
      authorization: "Bearer key-1234",
    });
  });

  test("is told of a refused key", async () => {
    const { baseURL } = await serve((response) => response.writeHead(401, { "www-authenticate": "Basic" }).end("{}"));
    await expect(agentAt(baseURL).run(message)).rejects.toMatchObject({ cause: { status: 401 } });
  });
});
