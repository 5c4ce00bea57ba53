import type { Model, ModelRequest } from "#core";
import { type Replies, Script, USAGE, wordsOf } from "./script.ts";

/** A model for tests, which gives scripted replies and keeps the requests that it got. */
export interface ScriptedModel extends Model {
  /** Every request so far. */
  readonly requests: ModelRequest[];
  /** Throws if a reply was never used, or was missing. */
  assertDone(): void;
}

/**
 * A model that gives the replies that you wrote. Each counts 10 tokens in and 5 out.
 *
 * @example
 * const model = scriptedModel([{ toolCalls: [{ name: "clock" }] }, "It is noon."]);
 * await new ConversableAgent({ name: "Butler", model, tools: [clock] }).run("The time?");
 * model.assertDone();
 */
export function scriptedModel(
  replies: Replies<ModelRequest>,
  options: { price?: [input: number, output: number] } = {},
): ScriptedModel {
  const script = new Script(replies);
  const requests: ModelRequest[] = [];
  const { price } = options;
  const usage = {
    ...USAGE,
    ...(price && { cost: (USAGE.inputTokens * price[0] + USAGE.outputTokens * price[1]) / 1000 }),
  };
  return {
    id: "scripted",
    priced: price !== undefined,
    requests,
    async generate(live, { onText }) {
      const request = { ...live, messages: [...live.messages] };
      requests.push(request);
      const reply = await script.next(request);
      if (reply instanceof Error) throw reply;
      for (const word of wordsOf(reply.content)) onText(word);
      return { ...reply, usage };
    },
    assertDone: () => script.assertDone(),
  };
}
