import { checkOptions, isRecord, type MessageRules, rules } from "#core";
import { type ProviderTools, REMOTE_RULES, type RemoteOptions, withoutShowing } from "../remote/options.ts";

/** What is used of an `OpenAI` or `AzureOpenAI` client. It is structural, so any copy of the package fits. */
export type OpenAIClient = {
  baseURL: string;
  apiKey?: unknown;
  post(path: string, options: object): { asResponse(): Promise<unknown> };
};

/** The options that `openaiChat` and `openaiResponses` share. */
export type OpenAIOptions = RemoteOptions & {
  /** The model's name, or on Azure the deployment's. */
  model: string;
  /** Default: `OPENAI_BASE_URL`, or else OpenAI. */
  baseURL?: string;
  /** Default: `OPENAI_API_KEY`, unless `baseURL` names a different endpoint than that key is for. */
  apiKey?: string;
  /** Sends the requests, in place of the global `fetch`. The proxy variables do not apply to it. */
  fetch?: typeof fetch;
  /** Your own client, in place of `baseURL`, `apiKey` and `fetch`. */
  client?: OpenAIClient;
  /** How long a reasoning model thinks. It is sent as given. */
  reasoningEffort?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | (string & {});
  /** Whether a reply may hold several calls. It is sent as given. */
  parallelToolCalls?: boolean;
  /** Has the provider enforce the schemas of tools and outputs. Default false. */
  strict?: boolean;
  /** More fields for the request body. They win over the adapter's own, and null removes one. `tools` join its own. */
  body?: Record<string, unknown>;
};

/** The options of `openaiChat`. */
export type OpenAIChatOptions = OpenAIOptions & {
  /** The rules that the server has for a history. Default: "openai" on OpenAI's and Azure's hosts, else "portable". */
  messageRules?: MessageRules;
  /** Picks the rules by where they put a speaker's name: "field" is "openai", and "text" is "portable". */
  speakerNames?: "field" | "text";
};

/** The options of `openaiResponses`. */
export type OpenAIResponsesOptions = OpenAIOptions & ProviderTools;

export function isKey(value: unknown): value is string {
  return typeof value === "string" && /^[ -~]*$/.test(value.trim());
}

export const KEY_FORM = "one line of ASCII text; look for a line break or a typographic character in it";
export const URL_FORM = "an http or https URL with no user or password, such as http://localhost:11434/v1";

export function isBaseURL(value: unknown): value is string {
  if (typeof value !== "string" || !URL.canParse(value)) return false;
  const { protocol, username, password } = new URL(value);
  return /^https?:$/.test(protocol) && !username && !password;
}

export const OPENAI_RULES: Record<keyof OpenAIOptions, rules.Rule> = {
  model: rules.rule("the name of a model", (value) => typeof value === "string" && value.trim() !== ""),
  baseURL: withoutShowing("baseURL", URL_FORM, (value) => value === "" || isBaseURL(value)),
  apiKey: withoutShowing("apiKey", KEY_FORM, isKey),
  fetch: rules.callback,
  client: withoutShowing(
    "client",
    "an OpenAI or AzureOpenAI client",
    (value) => isRecord(value) && typeof value.post === "function",
  ),
  ...REMOTE_RULES,
  reasoningEffort: rules.text,
  parallelToolCalls: rules.flag,
  strict: rules.flag,
  body: rules.object,
};

/** Fields that the adapter must control in order to read the reply. */
const RESERVED = ["stream", "messages", "input", "n", "background"];

export function checkOpenAIOptions(owner: string, options: OpenAIOptions, more: Record<string, rules.Rule> = {}): void {
  checkOptions(owner, options, { ...OPENAI_RULES, ...more }, ["model"]);
  const clash = options.client && (["baseURL", "apiKey", "fetch"] as const).find((key) => options[key] !== undefined);
  if (clash) throw new TypeError(`${owner} takes "client" or "${clash}", not both. Set ${clash} on the client.`);
  const reserved = RESERVED.find((key) => options.body?.[key] !== undefined);
  if (reserved)
    throw new TypeError(`${owner}: "body" cannot set "${reserved}", since reading the reply depends on it.`);
}
