// Reads an assistant message from a response, without the openai package.
import { createParser } from "eventsource-parser";
import { assembler } from "./loop.mjs";

/** @import { Settings, WireMessage } from "./types.ts" */
/** @import { Readable } from "node:stream" */

/** @param {Settings["onTextDelta"]} onTextDelta */
function sseReader(onTextDelta) {
  const { message, add } = assembler(onTextDelta);
  const { feed } = createParser({ onEvent: ({ data }) => data === "[DONE]" || add(JSON.parse(data)) });
  return { message, feed };
}

/** @type {(readable: Readable, onText: (text: string) => void) => Promise<void>} */
const drain = (readable, onText) =>
  new Promise((resolve, reject) =>
    readable.setEncoding("utf8").on("data", onText).on("end", resolve).on("error", reject),
  );

/** @type {(readable: Readable, settings: Settings) => Promise<WireMessage>} */
export async function readNode(readable, { stream, onTextDelta }) {
  if (stream) {
    const { message, feed } = sseReader(onTextDelta);
    await drain(readable, feed);
    return message;
  }
  let text = "";
  await drain(readable, (piece) => {
    text += piece;
  });
  return JSON.parse(text).choices[0].message;
}

/** @type {(response: Response, settings: Settings) => Promise<WireMessage>} */
export async function readWeb(response, { stream, onTextDelta }) {
  if (!stream) return (await response.json()).choices[0].message;
  const { message, feed } = sseReader(onTextDelta);
  const decoder = new TextDecoder();
  await response.body?.pipeTo(new WritableStream({ write: (bytes) => feed(decoder.decode(bytes, { stream: true })) }));
  return message;
}
