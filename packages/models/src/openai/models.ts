import { type HistoryOptions, type Model, rules } from "#core";
import { fromEnv } from "../env.ts";
import { providerToolsRule } from "../remote/options.ts";
import { baseURLFromEnv, baseURLVariable } from "./address.ts";
import { ChatDecoder } from "./chat-reply.ts";
import { encodeChat } from "./chat-request.ts";
import { type Api, openaiModel } from "./openai-model.ts";
import { checkOpenAIOptions, type OpenAIChatOptions, type OpenAIResponsesOptions } from "./options.ts";
import { eitherProtocol, protocolAt } from "./protocol.ts";
import { ResponsesDecoder } from "./responses-reply.ts";
import { encodeResponses } from "./responses-request.ts";

const CHAT: Api = {
  path: "/chat/completions",
  history: chatHistory,
  encode: encodeChat,
  decoder: ({ tools }, listener) => new ChatDecoder(tools, listener),
};

const RESPONSES: Api = {
  path: "/responses",
  // It has no field for a speaker's name, and OpenAI takes the portable form too.
  history: () => ({ rules: "portable" }),
  encode: encodeResponses,
  decoder: (_, listener) => new ResponsesDecoder(listener),
};

function chatHistory({ messageRules, speakerNames }: OpenAIChatOptions, isOpenAI: boolean): HistoryOptions {
  const implied = speakerNames && (speakerNames === "field" ? "openai" : "portable");
  if (messageRules && implied && messageRules !== implied)
    throw new TypeError(`messageRules "${messageRules}" and speakerNames "${speakerNames}" disagree. Remove one.`);
  return { rules: messageRules ?? implied ?? (isOpenAI ? "openai" : "portable"), hasTextResults: true };
}

/**
 * A model behind Chat Completions, which any OpenAI-compatible server speaks.
 *
 * @example
 * const model = openaiChat({ model: "qwen3:1.7b", baseURL: "http://localhost:11434/v1" });
 */
export function openaiChat(options: OpenAIChatOptions): Model {
  if ((options as OpenAIResponsesOptions | undefined)?.providerTools)
    throw new TypeError('Chat Completions has no "providerTools". Use openaiResponses.');
  checkOpenAIOptions("openaiChat", options, {
    messageRules: rules.oneOf("openai", "portable"),
    speakerNames: rules.oneOf("field", "text"),
  });
  return openaiModel(CHAT, { ...options });
}

/**
 * A model behind OpenAI's Responses API. The provider is asked to store nothing.
 *
 * @example
 * const model = openaiResponses({ model: "gpt-5", providerTools: [{ type: "web_search" }] });
 */
export function openaiResponses(options: OpenAIResponsesOptions): Model {
  checkOpenAIOptions("openaiResponses", options, { providerTools: providerToolsRule });
  return openaiModel(RESPONSES, { ...options });
}

/**
 * Makes the model that the environment names: `OPENAI_MODEL`, at `OPENAI_BASE_URL` if that is set and otherwise at
 * OpenAI. It picks the Responses or the Chat Completions protocol by the address.
 *
 * @example
 * const agent = new ConversableAgent({ name: "Assistant", model: modelFromEnv({ temperature: 0 }) });
 */
export function modelFromEnv(options: Partial<OpenAIChatOptions & OpenAIResponsesOptions> = {}): Model {
  const model = options.model ?? fromEnv("OPENAI_MODEL");
  const isCompatible = Boolean(options.baseURL || options.client || baseURLVariable());
  const hasKey = isCompatible || options.apiKey || fromEnv("OPENAI_API_KEY");
  if (!model || !hasKey) {
    const missing = [!model && "OPENAI_MODEL", !hasKey && "OPENAI_API_KEY"].filter(Boolean);
    throw new Error(
      `${missing.join(" and ")} ${missing.length > 1 ? "are" : "is"} not set. For OpenAI, set OPENAI_MODEL and OPENAI_API_KEY. ` +
        "For another server, set OPENAI_MODEL and OPENAI_BASE_URL (such as http://localhost:11434/v1), and a key if it wants one.",
    );
  }
  const { providerTools, messageRules, speakerNames, ...common } = { ...options, model };
  if (!isCompatible || providerTools) return openaiResponses({ ...common, providerTools });
  const chat = openaiChat({ ...common, messageRules, speakerNames });
  // A client may be of an API version that has no Responses.
  if (options.client) return chat;
  const first = protocolAt(options.baseURL || (baseURLFromEnv() as string));
  return eitherProtocol(first, { chat, responses: openaiResponses(common) });
}
