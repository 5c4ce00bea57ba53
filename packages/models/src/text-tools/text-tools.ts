import {
  historyShaper,
  isRecord,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ModelRun,
  preview,
} from "#core";
import { chargeError, chargeReply } from "../usage.ts";
import { inTextProtocol } from "./history.ts";
import { demandOf, systemMessage } from "./prompt.ts";
import { type Offer, ReplyReader } from "./reading/reader.ts";

/** How often a model is asked for a call that `toolChoice` demands, or that the token limit cuts off. */
const ATTEMPTS = 3;

const historyOf = historyShaper({ rules: "portable", isWrapper: true });

/**
 * Gives tools to a model that has no native tool calling: it is told of them in text, and its text is read for calls.
 *
 * @example
 * const agent = new ConversableAgent({ name: "Butler", model: textTools(modelFromEnv()), tools: [clock] });
 */
export function textTools(model: Model): Model {
  if (typeof model?.generate !== "function") {
    throw new TypeError(`textTools() takes a model, such as openaiChat({ model }), not ${preview(model)}.`);
  }
  const { id, priced, settings } = model;
  return {
    id,
    priced,
    settings: { ...(isRecord(settings) ? settings : settings !== undefined && { settings }), textTools: true },
    redact: (text) => model.redact?.(text) ?? text,
    generate: (request, run) => generate(model, request, run),
  };
}

async function generate(model: Model, request: ModelRequest, run: ModelRun): Promise<ModelReply> {
  const { tools, toolChoice = "auto", outputSchema, ...rest } = request;
  const system = systemMessage(request);
  const history = historyOf({ messages: inTextProtocol(request.messages), tools: [] });
  const plain: ModelRequest = { ...rest, ...(system && { system }), messages: history.messages, tools: [] };
  // `outputSchema` goes on only here, since a server that enforces it would leave no way to write a call.
  if (tools.length === 0 || toolChoice === "none") {
    return model.generate({ ...plain, ...(outputSchema && { outputSchema }) }, run);
  }
  const offer: Offer = {
    tools: new Map(tools.map((tool) => [tool.name, tool])),
    results: request.messages.flatMap((message) =>
      message.role === "tool" && !message.isError ? message.content : [],
    ),
  };
  const mayBeCut = failuresOf(request) < ATTEMPTS - 1;
  let reply = await ask(model, plain, offer, run, mayBeCut);
  if (toolChoice === "auto") return reply;

  const wanted = toolChoice === "required" ? "a tool" : toolChoice.name;
  for (let attempt = 1; ; attempt++) {
    const toolCalls = reply.toolCalls?.filter(({ name }) => toolChoice === "required" || name === wanted);
    if (toolCalls?.length) return { ...reply, toolCalls };
    if (attempt === ATTEMPTS) {
      const message = `${model.id} did not call ${wanted} in ${ATTEMPTS} attempts. Try a stronger model.`;
      const { content, usage } = reply;
      throw new ModelError(message, { code: "badReply", model: model.id, partialText: content || undefined, usage });
    }
    run.signal.throwIfAborted();
    run.onRetry(`the model did not call ${wanted}`);
    const messages: ModelRequest["messages"] = [
      ...plain.messages,
      { role: "assistant", content: reply.content || "…" },
      { role: "user", content: demandOf(toolChoice) },
    ];
    const spent = reply.usage;
    const next = await ask(model, { ...plain, messages }, offer, run, mayBeCut).catch((error) => {
      throw chargeError(error, spent);
    });
    reply = spent ? chargeReply(next, spent) : { ...next, usage: undefined };
  }
}

async function ask(
  model: Model,
  request: ModelRequest,
  offer: Offer,
  run: ModelRun,
  mayBeCut: boolean,
): Promise<ModelReply> {
  const listen = () =>
    new ReplyReader(
      offer,
      (text) => run.onText(text),
      (text) => run.onReasoning?.(text),
    );
  let stream = listen();
  let reply: ModelReply;
  try {
    reply = await model.generate(request, {
      ...run,
      onText: (text) => stream.write(text),
      onRetry(reason) {
        stream = listen();
        run.onRetry(reason);
      },
    });
  } catch (error) {
    if (!(mayBeCut && error instanceof ModelError && error.code === "truncated")) throw error;
    // If the limit fell inside a call, the model can be told so, and may write a shorter one.
    const { content, calls } = stream.end(error.partialText ?? "");
    if (typeof calls.at(-1)?.args !== "string") throw error;
    return { content: content || null, toolCalls: calls, ...(error.usage && { usage: error.usage }) };
  }
  const { content, calls } = stream.end(reply.content ?? "");
  const toolCalls = [...(reply.toolCalls ?? []), ...calls];
  return toolCalls.length > 0 ? { ...reply, content: content || null, toolCalls } : { ...reply, content };
}

/** How many of the model's latest turns in a row had a call that could not be read. */
function failuresOf({ messages }: ModelRequest): number {
  const turns = messages.filter((message) => message.role === "assistant");
  return turns.length - 1 - turns.findLastIndex((turn) => !turn.toolCalls?.some((call) => call.rawArgs !== undefined));
}
