import type { Attachment, ModelRequest, RequestMessage, ToolDefinition } from "#core";
import { fileNameOf, inlineText, isImage, urlOf } from "../content.ts";
import { type Json, recordOf, recordsOf } from "../loose.ts";
import { memoizeEach } from "../memoize.ts";
import { Fault } from "../remote/fault.ts";
import type { OpenAIChatOptions } from "./options.ts";
import { functionOf, memoizeTools, outputFormatOf } from "./strict.ts";

const AUDIO_FORMATS: Record<string, string> = {
  "audio/wav": "wav",
  "audio/x-wav": "wav",
  "audio/mpeg": "mp3",
  "audio/mp3": "mp3",
};

function wireTool(tool: ToolDefinition, strictness?: boolean): Json {
  // Not strict is the default here, and some compatible servers refuse the field.
  const { strict, ...definition } = functionOf(tool, strictness);
  return { type: "function", function: strictness === undefined ? definition : { ...definition, strict } };
}

const wireTools = memoizeTools(wireTool);

const wireMessages = memoizeEach((message: RequestMessage): Json => {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.toolCallId, content: message.content };
  return message.role === "user" ? userMessage(message) : assistantMessage(message);
});

export function encodeChat(request: ModelRequest, options: OpenAIChatOptions, capsCompletion: boolean): Json {
  const { system, messages, tools, toolChoice } = request;
  const hasTools = tools.length > 0;
  const format = outputFormatOf(request, options.strict);
  return {
    messages: (system ? [{ role: "system", content: system } as Json] : []).concat(wireMessages(messages)),
    tools: hasTools ? wireTools(tools, options.strict) : undefined,
    tool_choice: typeof toolChoice === "object" ? { type: "function", function: toolChoice } : toolChoice,
    parallel_tool_calls: hasTools ? options.parallelToolCalls : undefined,
    response_format: format && { type: "json_schema", json_schema: format },
    temperature: options.temperature,
    top_p: options.topP,
    max_completion_tokens: capsCompletion ? options.maxTokens : undefined,
    max_tokens: capsCompletion ? undefined : options.maxTokens,
    reasoning_effort: options.reasoningEffort,
    stream_options: options.stream ? { include_usage: true } : undefined,
  };
}

function userMessage({ name, content, attachments }: Extract<RequestMessage, { role: "user" }>): Json {
  return {
    role: "user",
    content: attachments?.length ? partsOf(content, attachments) : content,
    ...(name && { name }),
  };
}

function assistantMessage({
  content,
  toolCalls = [],
  providerData,
}: Extract<RequestMessage, { role: "assistant" }>): Json {
  const { fields, thinking, calls } = recordOf(providerData);
  const extras = recordsOf(calls).length === toolCalls.length ? recordsOf(calls) : [];
  const wireCalls = toolCalls.map(({ id, name, args }, at) => ({
    ...extras[at],
    id,
    type: "function",
    function: { ...recordOf(extras[at]?.function), name, arguments: JSON.stringify(args) },
  }));
  const text = content ?? (wireCalls.length > 0 ? null : "");
  return {
    ...recordOf(fields),
    role: "assistant",
    content: thinking ? [...recordsOf(thinking), ...partsOf(content ?? "", [])] : text,
    ...(wireCalls.length > 0 && { tool_calls: wireCalls }),
  };
}

function partsOf(text: string, attachments: Attachment[]): Json[] {
  return [...(text ? [{ type: "text", text }] : []), ...attachments.map(partOf)];
}

function partOf(attachment: Attachment): Json {
  const text = inlineText(attachment);
  if (text !== undefined) return { type: "text", text };
  if (isImage(attachment)) return { type: "image_url", image_url: { url: urlOf(attachment) } };
  if (!("data" in attachment)) {
    throw new Fault(
      "badRequest",
      `Chat Completions takes only images by URL. Give the ${attachment.mediaType} attachment as data, or use openaiResponses`,
    );
  }
  const format = AUDIO_FORMATS[attachment.mediaType];
  if (format) return { type: "input_audio", input_audio: { data: attachment.data, format } };
  return { type: "file", file: { filename: fileNameOf(attachment), file_data: urlOf(attachment) } };
}
