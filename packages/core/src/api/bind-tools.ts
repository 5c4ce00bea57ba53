import { View } from "../prompt/view.ts";
import { draftOfReply } from "../runtime/model-request.ts";
import { toolboxOf } from "../tools/definition.ts";
import { draftOf, type Input, type Message } from "../types/messages.ts";
import type { Model, ToolChoice } from "../types/model.ts";
import type { Tool } from "../types/tool.ts";
import { anything, checkOptions, either, list, oneOf, rule, text } from "../util/options.ts";
import { isRecord } from "../util/values.ts";
import { model as aModel, input as anInput, messages as aTranscript } from "./option-rules.ts";

type BindOptions = {
  /** "required" forces some call, and `{ name }` forces that tool. */
  toolChoice?: ToolChoice;
  systemMessage?: string;
  signal?: AbortSignal;
};

export type BoundModel = { invoke(input: Input | readonly Message[], options?: BindOptions): Promise<Message> };

/**
 * Gives a model some tools without starting a chat. `invoke` asks it once, and your code runs the calls that it
 * suggests. Options given to `invoke` replace the `defaults`.
 *
 * @example
 * const { toolCalls } = await bindTools(model, [multiply]).invoke("What is 6 times 7?");
 * const results = await multiply.map(toolCalls);
 */
export function bindTools(model: Model, tools: readonly Tool[], defaults: BindOptions = {}): BoundModel {
  checkOptions("bindTools()", { model, tools }, { model: aModel, tools: list }, ["model", "tools"]);
  const { definitions, tools: byName } = toolboxOf(tools);
  const named = rule(
    `{ name } for one of: ${[...byName.keys()].join(", ")}`,
    (value) => isRecord(value) && byName.has(value.name as string),
  );
  const rules = { toolChoice: either(oneOf("auto", "none", "required"), named), systemMessage: text, signal: anything };
  checkOptions("bindTools()", defaults, rules);

  return {
    async invoke(input, options = {}) {
      checkOptions("invoke()", { input, ...options }, { input: either(anInput, aTranscript), ...rules }, ["input"]);
      const { toolChoice, systemMessage, signal = new AbortController().signal } = { ...defaults, ...options };
      const transcript: readonly Message[] = Array.isArray(input)
        ? input
        : [{ from: "user", to: "assistant", ...draftOf(input as Input) }];
      const messages = new View({ name: "assistant", modelId: model.id }).update(transcript);
      if (messages.length === 0) throw new TypeError("invoke() needs a message to answer.");
      const reply = await model.generate(
        { system: systemMessage, messages, tools: definitions, toolChoice },
        { signal, onText() {}, onRetry() {} },
      );
      return { from: "assistant", to: "user", ...draftOfReply(model, reply) };
    },
  };
}
