// A hand loop on node:http with keep-alive. Each message is serialised once.
import { byteHistory, handLoop } from "../lib/loop.mjs";
import { readNode } from "../lib/read.mjs";
import { API_KEY } from "../lib/tools.mjs";

// Not `import`: on Node 24 that also loads the whole built-in fetch stack.
const { Agent, request } = process.getBuiltinModule("node:http");

/** @type {import("../lib/types.ts").Setup} */
export async function setup(options) {
  const { hostname, port, pathname } = new URL(`${options.baseURL}/chat/completions`);
  const target = {
    hostname,
    port,
    path: pathname,
    method: "POST",
    agent: new Agent({ keepAlive: true, maxFreeSockets: Infinity }),
    headers: { "content-type": "application/json", authorization: `Bearer ${API_KEY}` },
  };
  return handLoop(
    options,
    byteHistory,
    (body) =>
      new Promise((resolve, reject) =>
        request(target, (res) => resolve(readNode(res, options)))
          .on("error", reject)
          .end(body),
      ),
  );
}
