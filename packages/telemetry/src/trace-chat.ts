import { createRequire } from "node:module";
import type { Tracer } from "@opentelemetry/api";
import { type Chat, checkOptions, isRecord, isTurn, preview, rules, wrapSteps } from "#core";
import { type Api, ChatSpans } from "./spans.ts";

/** The options of `traceChat`. */
export type TraceOptions = {
  /** Default: the global provider's tracer named "conversable". */
  tracer?: Tracer;
  /** Puts messages, arguments, results and error messages on spans. Default false. */
  content?: boolean;
};

const RULES = {
  tracer: rules.rule("a Tracer", (value) => isRecord(value) && typeof value.startSpan === "function"),
  content: rules.flag,
};

/** A chat starts a tick after its call, which is too soon to wait for an `import()`. */
function loadApi(): Api {
  try {
    return createRequire(import.meta.url)("@opentelemetry/api");
  } catch (cause) {
    throw new Error("traceChat() needs a package that is not installed. Run: npm install @opentelemetry/api", {
      cause,
    });
  }
}

/**
 * Records spans for a chat that has just been started, under the active span. Gives the same chat back.
 *
 * @example
 * const { summary } = await traceChat(agent.run("A haiku, please."));
 */
export function traceChat<T>(chat: Chat<T>, options: TraceOptions = {}): Chat<T> {
  if (typeof chat?.on !== "function") {
    throw new TypeError(
      `traceChat() takes a chat before it is awaited, as in traceChat(agent.run(…)), not ${preview(chat)}.`,
    );
  }
  checkOptions("traceChat()", options, RULES);
  const api = loadApi();
  const tracer = options.tracer ?? api.trace.getTracer("conversable");
  const spans = new ChatSpans(api, tracer, { chatId: chat.id, hasContent: !!options.content, isTurn: isTurn(chat) });
  chat.on("start", (event) => spans.start(event));
  chat.on("end", (event) => spans.end(event));
  chat.on("stepStart", (event) => spans.stepStart(event));
  chat.on("stepEnd", (event) => spans.stepEnd(event));
  chat.on("retry", (event) => spans.retry(event));
  chat.on("outcomeUnknown", (event) => spans.outcomeUnknown(event));
  if (options.content) chat.on("message", (event) => spans.message(event));
  wrapSteps(chat, (id, work) => spans.within(id, work));
  // Added before the caller's own handlers, so every span has ended by the time that they run.
  chat.result.then(
    () => spans.settle(),
    (error) => spans.settle(error),
  );
  return chat;
}
