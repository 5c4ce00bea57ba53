import { isRecord, type Model, ModelError, type ModelReply, messageOf, type RequestMessage } from "#core";
import { memoize } from "../memoize.ts";
import { redact } from "../remote/redact.ts";
import { addUsage, chargeError, chargeReply, type Usage } from "../usage.ts";
import { isModel } from "./is-model.ts";

/**
 * Tries each model in order until one answers. Every request starts again from the first.
 *
 * @example
 * const model = fallbackModel([openaiResponses({ model: "gpt-5", maxRetries: 1 }), modelFromEnv()]);
 */
export function fallbackModel(models: readonly Model[]): Model {
  if (!Array.isArray(models) || models.length === 0 || !models.every(isModel)) {
    const isRaw = Array.isArray(models) && models.some((model) => model?.doGenerate);
    const fix = isRaw ? ' Wrap an AI SDK model in fromAiSdk(), from "conversable/ai-sdk".' : "";
    throw new TypeError(
      `fallbackModel takes a list of one or more models, such as fallbackModel([first, second]).${fix}`,
    );
  }
  const chain: Model[] = [...models];
  const id = chain.map((model) => model.id).join(" or ");
  const links = chain.map(linkOf);
  return {
    id,
    priced: chain.every((model) => model.priced),
    settings: chain.map((model) => model.settings ?? null),
    redact: (text) => chain.reduce((safe, model) => model.redact?.(safe) ?? safe, text),
    async generate(request, run) {
      const errors: unknown[] = [];
      let spent: Usage | undefined;
      for (const [at, { model, shown, sign }] of links.entries()) {
        try {
          const reply = await model.generate({ ...request, messages: request.messages.map(shown) }, run);
          return chargeReply({ ...sign(reply), answeredBy: reply.answeredBy ?? model.id }, spent);
        } catch (error) {
          run.signal.throwIfAborted();
          // A filter's verdict is on the content. To ask elsewhere would be to evade it.
          if (chain.length === 1 || (error instanceof ModelError && error.code === "filtered"))
            throw chargeError(error, spent);
          if (error instanceof ModelError) spent = addUsage(spent, error.usage);
          errors.push(error);
          const next = chain[at + 1];
          if (!next) break;
          run.onRetry(`${describe(error, model)} Trying ${next.id}`);
        }
      }
      const lines = chain.map((model, at) => `\n  ${at + 1}. ${describe(errors[at], model)}`);
      const last = errors.at(-1);
      throw new ModelError(`All ${chain.length} models failed:${lines.join("")}`, {
        ...(last instanceof ModelError ? { ...last, partialText: last.partialText } : { code: "server" }),
        model: id,
        usage: spent,
        cause: new AggregateError(errors, "The error of each model is in `errors`."),
      });
    },
  };
}

function describe(error: unknown, model: Model): string {
  if (error instanceof ModelError) return error.message;
  const message = messageOf(error);
  return `${model.id} failed: ${redact(model.redact?.(message) ?? message, []).replace(/\.$/, "")}.`;
}

type Link = {
  model: Model;
  /** A message as this model may see it: its own reasoning unwrapped, and another model's work marked as such. */
  shown(message: RequestMessage): RequestMessage;
  /** Marks a reply's reasoning and calls as this model's. */
  sign(reply: ModelReply): ModelReply;
};

/** Calls with no mark are the first model's, so that a chat in which nothing fails holds nothing extra. */
function linkOf(model: Model, at: number): Link {
  // Two accounts at one endpoint share an id, yet cannot read each other's encrypted reasoning.
  const author = `${at} ${model.id}`;
  const shown = memoize((message: Extract<RequestMessage, { role: "assistant" }>): RequestMessage => {
    const { providerData: signed, ...rest } = message;
    if (signed === undefined && (at === 0 || !message.toolCalls?.length)) return message;
    if (!isRecord(signed) || signed.author !== author) return { ...rest, lacksReasoning: true };
    return signed.data === undefined ? rest : { ...rest, providerData: signed.data };
  });
  return {
    model,
    shown: (message) => (message.role === "assistant" ? shown(message) : message),
    sign(reply) {
      if (reply.providerData !== undefined) return { ...reply, providerData: { author, data: reply.providerData } };
      return at > 0 && reply.toolCalls?.length ? { ...reply, providerData: { author } } : reply;
    },
  };
}
