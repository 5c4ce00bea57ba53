// The floor's hand loop on `fetch`, which is the least that a client on it can cost.
import { byteHistory, handLoop } from "../lib/loop.mjs";
import { readWeb } from "../lib/read.mjs";
import { API_KEY } from "../lib/tools.mjs";

/** @type {import("../lib/types.ts").Setup} */
export async function setup(options) {
  const url = `${options.baseURL}/chat/completions`;
  const headers = { "content-type": "application/json", authorization: `Bearer ${API_KEY}` };
  return handLoop(options, byteHistory, async (bytes) => {
    const body = /** @type {Uint8Array<ArrayBuffer>} */ (bytes);
    return readWeb(await fetch(url, { method: "POST", headers, body }), options);
  });
}
