import { isRecord, type ModelRequest, rules, type ToolChoice, toolChoiceOf, toolChoiceRule } from "#core";
import { recordOf } from "../loose.ts";
import { Fault } from "./fault.ts";
import type { Price } from "./tokens.ts";

/** What every model that is reached over a network takes. */
export type RemoteOptions = {
  /** Default true. */
  stream?: boolean;
  /** The longest wait without progress; a keep-alive is not progress. Default 300,000. */
  timeoutMs?: number;
  /** Default 3. */
  maxRetries?: number;
  /** More requests than this wait their turn. By default there is no limit until the provider refuses some. */
  maxInFlight?: number;
  /** A larger reply is refused. Default 64 MiB. */
  maxReplyBytes?: number;
  /** Per 1,000 tokens: `[input, output]`, or an object that also prices cached input. */
  price?: Price;
  temperature?: number;
  topP?: number;
  maxTokens?: number;
  /** A choice that forces a call is lifted for the reply to a tool result, so that the model can answer. */
  toolChoice?: ToolChoice;
  headers?: Record<string, string>;
};

export type ProviderTools = {
  /** Tools that the provider runs on its own side, such as web search. They are offered beside the agent's. */
  providerTools?: readonly object[];
};

export const DEFAULT_TIMEOUT_MS = 300_000;
export const DEFAULT_MAX_REPLY_BYTES: number = 64 * 2 ** 20;

export function isAmount(value: unknown): boolean {
  return typeof value === "number" && value >= 0 && value < Infinity;
}

export function isPrice(value: unknown): value is Price {
  if (Array.isArray(value)) return value.length === 2 && value.every(isAmount);
  const { input, output, cachedInput = 0, cacheWrite = 0, ...others } = recordOf(value);
  return [input, output, cachedInput, cacheWrite].every(isAmount) && Object.keys(others).length === 0;
}

const amount = rules.rule("a number, 0 or more", isAmount);

export const REMOTE_RULES: Record<keyof RemoteOptions, rules.Rule> = {
  stream: rules.flag,
  timeoutMs: rules.rule("a number of milliseconds above 0", (value) => typeof value === "number" && value > 0),
  maxRetries: rules.wholeNumber(0),
  maxInFlight: rules.wholeNumber(1),
  maxReplyBytes: rules.wholeNumber(1),
  price: rules.rule(
    "[input, output] or { input, output, cachedInput, cacheWrite }, the prices of 1,000 tokens",
    isPrice,
  ),
  temperature: amount,
  topP: amount,
  maxTokens: rules.wholeNumber(1),
  toolChoice: toolChoiceRule,
  headers: withoutShowing("headers", "an object of header names and one-line strings", isHeaders),
};

/** A rule for a value that may be a secret, which the usual message would quote. */
export function withoutShowing(option: string, expected: string, test: (value: unknown) => boolean): rules.Rule {
  return (value) => {
    if (!test(value)) throw new TypeError(`The model option "${option}" must be ${expected}.`);
    return undefined;
  };
}

export function isHeaders(value: unknown): value is Record<string, string> {
  const isLegal = ([name, text]: [string, unknown]): boolean =>
    /^[\w!#$%&'*+.^`|~-]+$/.test(name) && typeof text === "string" && /^[\t -~\xa0-\xff]*$/.test(text);
  return recordOf(value) === value && Object.entries(recordOf(value)).every(isLegal);
}

export const providerToolsRule: rules.Rule = withoutShowing(
  "providerTools",
  "a list of the provider's own tools",
  (value) => Array.isArray(value) && value.every(isRecord),
);

/** The request's own choice, or else the model's setting. */
export function toolChoiceFor(
  request: ModelRequest,
  { toolChoice: setting, providerTools = [] }: RemoteOptions & ProviderTools,
): ToolChoice | undefined {
  const choice = toolChoiceOf(request, setting);
  if (request.tools.length === 0) return providerTools.length > 0 && typeof choice === "string" ? choice : undefined;
  if (typeof choice === "object" && !request.tools.some(({ name }) => name === choice.name)) {
    const offered = request.tools.map(({ name }) => name).join(", ");
    throw new Fault("badRequest", `toolChoice names "${choice.name}", but the tools on offer are ${offered}`);
  }
  return choice;
}
