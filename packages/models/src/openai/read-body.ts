import type { Json } from "../loose.ts";
import { readDisconnection, readFailure } from "../quirks/failures.ts";
import type { Attempt } from "../remote/attempt.ts";
import { Fault, tooLarge } from "../remote/fault.ts";
import type { RemoteReply } from "../remote/reply.ts";
import type { Tokens } from "../remote/tokens.ts";
import { type Framing, framingFor } from "./framing.ts";

/** Builds a reply from the payloads of one API. */
export type Decoder = {
  /** Returns whether the payload brought the reply further. */
  take(payload: Json, event?: string): boolean;
  /** "finished": the reply is whole, but usage may follow. "closed": nothing follows. */
  readonly state: "open" | "finished" | "closed";
  /** The usage so far, which a failure is billed for too. */
  readonly tokens: Tokens | undefined;
  /** A bad ending, which stands whatever follows it. */
  readonly failure?: Fault;
  /** `isMarked` says that the body marked its own end, rather than just ending. */
  reply(isMarked: boolean): RemoteReply;
};

type Body = Pick<ReadableStreamDefaultReader<Uint8Array>, "read" | "cancel"> | undefined;

/** How long to wait for what may follow a whole reply, or the status of a refusal. */
const GRACE_MS = 2000;
const LONGEST_REFUSAL = 2 ** 16;

/** Reads a response, streamed or not, to a whole reply or a `Fault`. */
export async function readBody(
  response: Response,
  decoder: Decoder,
  attempt: Attempt,
  maxBytes: number,
): Promise<RemoteReply> {
  const body = response.body?.getReader();
  try {
    if (!response.ok) throw readFailure(await refusalText(body, attempt), response.status, response.headers);
    return await readReply(body, decoder, attempt, maxBytes);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const fault = decoder.failure ?? error;
    fault.tokens = error.tokens ?? decoder.tokens;
    throw fault;
  } finally {
    release(body);
  }
}

async function readReply(body: Body, decoder: Decoder, attempt: Attempt, maxBytes: number): Promise<RemoteReply> {
  const decode = utf8Reader();
  let isMarked = false;
  let hasGrown = false;
  const isOver = (): boolean => isMarked || decoder.state === "closed";
  const sink = {
    payload(payload: Json, event?: string): void {
      if (!isOver() && decoder.take(payload, event)) hasGrown = true;
    },
    progress(): void {
      hasGrown = true;
    },
    done(): void {
      isMarked = true;
    },
  };
  const guarded = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      // What follows the end of a reply cannot spoil it.
      if (!isOver()) throw error;
    }
  };

  let framing: Framing | undefined;
  let isInComment = false;
  let interruption: Fault | undefined;
  for (let size = 0; !isOver(); ) {
    const chunk = await next(body, attempt);
    if (!(chunk instanceof Uint8Array)) {
      interruption = chunk;
      break;
    }
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    let text = decode(chunk);
    if (!framing) {
      // Keep-alive comments come before plain replies too, so they say nothing of the framing.
      text = (isInComment ? `:${text}` : text).replace(/\s*:[^\r\n]*[\r\n]/gy, "").trimStart();
      isInComment = text.startsWith(":");
      if (text && !isInComment) framing = framingFor(text, sink);
    }
    hasGrown = false;
    guarded(() => framing?.feed(text));
    if (hasGrown && !isOver()) attempt.progress(decoder.state === "open" ? undefined : GRACE_MS);
  }

  try {
    if (!isOver()) guarded(() => framing?.flush());
  } catch (error) {
    throw interruption && error instanceof Fault && error.code === "badReply" ? interruption : error;
  }
  if (interruption && !isMarked && decoder.state === "open") throw interruption;
  if (!framing) throw new Fault("badReply", "the reply is empty: the connection closed before any content");
  return decoder.reply(isMarked);
}

/** The next bytes, nothing at the end, or the fault that broke the body off. */
async function next(body: Body, attempt: Attempt): Promise<Uint8Array | Fault | undefined> {
  try {
    return body && (await attempt.wait(() => body.read())).value;
  } catch (error) {
    if (!attempt.signal.aborted) return readDisconnection("the connection closed before the reply was complete", error);
    if (attempt.signal.reason instanceof Fault) return attempt.signal.reason;
    throw attempt.signal.reason;
  }
}

const STRICT = { fatal: true, ignoreBOM: true };
const wholeText = new TextDecoder("utf-8", STRICT);

/** A streaming decoder is several times slower, so one is made only once a chunk may end within a character. */
function utf8Reader(): (bytes: Uint8Array) => string {
  let streaming: typeof wholeText | undefined;
  return (bytes) => {
    if ((bytes.at(-1) ?? 0) >= 0x80) streaming ??= new TextDecoder("utf-8", STRICT);
    try {
      return streaming ? streaming.decode(bytes, { stream: true }) : wholeText.decode(bytes);
    } catch {
      throw new Fault("badReply", "the reply is corrupt: it holds invalid UTF-8");
    }
  };
}

/** The status stands even if the body of a refusal is cut, stalls or never ends. */
async function refusalText(body: Body, attempt: Attempt): Promise<string> {
  const utf8 = new TextDecoder();
  let text = "";
  attempt.progress(GRACE_MS);
  while (text.length < LONGEST_REFUSAL) {
    const chunk = await next(body, attempt);
    if (!(chunk instanceof Uint8Array)) break;
    text += utf8.decode(chunk, { stream: true });
  }
  return /^data:(.*)$/m.exec(text)?.[1] ?? text;
}

/** Lets a body that is about to end do so, which keeps its connection for the next request, and closes any other. */
function release(body: Body): void {
  const cancel = (): void => {
    clearTimeout(timer);
    body?.cancel().catch(() => {});
  };
  const timer = body && setTimeout(cancel, 200);
  body?.read().then(({ done }) => (done ? clearTimeout(timer) : cancel()), cancel);
}
