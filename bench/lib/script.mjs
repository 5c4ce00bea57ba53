// The script of a chat rides in the user message, so the server keeps no state.

/** @import { Script } from "./types.ts" */

/** @type {Script} */
const DEFAULTS = { rounds: 1, calls: 0, tool: "calculator", toolCount: 2, deltas: 0, gap: 0, latency: 0 };

/** @param {Partial<Script>} script */
export function toPrompt(script) {
  const fields = Object.entries({ ...DEFAULTS, ...script }).map(([key, value]) => [key, String(value)]);
  return `<<${new URLSearchParams(fields)}>>`;
}

/** @type {(body: Buffer) => Script} */
export function fromRequest(body) {
  const start = body.indexOf("<<") + 2;
  const params = new URLSearchParams(body.toString("utf8", start, body.indexOf(">>", start)));
  const fields = [...params].map(([key, value]) => [key, key === "tool" ? value : Number(value)]);
  return Object.fromEntries(fields);
}

/**
 * The pieces of the final answer.
 * @param {Partial<Script>} script
 */
export const answerParts = ({ calls = 0, deltas = 0 }) =>
  deltas ? Array.from({ length: deltas }, (_, i) => `w${i % 1000} `) : [`Done after ${calls} calls.`];
