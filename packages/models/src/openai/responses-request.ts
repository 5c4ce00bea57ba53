import type { Attachment, ModelRequest, RequestMessage } from "#core";
import { fileNameOf, inlineText, isImage, urlOf } from "../content.ts";
import { type Json, recordOf, recordsOf } from "../loose.ts";
import { memoizeEach } from "../memoize.ts";
import type { OpenAIResponsesOptions } from "./options.ts";
import { functionOf, memoizeTools, outputFormatOf } from "./strict.ts";

const itemsOf = memoizeEach((message: RequestMessage): Json[] => {
  if (message.role === "assistant") return assistantItems(message);
  const content = contentOf(message.content, message.attachments);
  if (message.role === "user") return [{ role: "user", content }];
  return [{ type: "function_call_output", call_id: message.toolCallId, output: content }];
});

const wireTools = memoizeTools((tool, strict) => ({ type: "function", ...functionOf(tool, strict) }));

export function encodeResponses(request: ModelRequest, options: OpenAIResponsesOptions): Json {
  const { toolChoice, messages } = request;
  const own = wireTools(request.tools, options.strict);
  const tools = options.providerTools ? [...own, ...options.providerTools] : own;
  const format = outputFormatOf(request, options.strict);
  return {
    instructions: request.system || undefined,
    input: itemsOf(messages).flat(),
    ...(tools.length > 0 && {
      tools,
      tool_choice: typeof toolChoice === "object" ? { type: "function", ...toolChoice } : toolChoice,
      parallel_tool_calls: options.parallelToolCalls,
    }),
    text: format && { format: { type: "json_schema", ...format } },
    temperature: options.temperature,
    top_p: options.topP,
    max_output_tokens: options.maxTokens,
    reasoning: options.reasoningEffort && { effort: options.reasoningEffort },
    store: false,
    include: ["reasoning.encrypted_content"],
  };
}

/**
 * A reply goes back in the order in which it came, each reasoning item before what it led to. The text and calls are
 * the transcript's; if those no longer fit the recorded outline, they go back without it.
 */
function assistantItems({
  content,
  toolCalls = [],
  providerData,
}: Extract<RequestMessage, { role: "assistant" }>): Json[] {
  const text = content ?? "";
  const calls = toolCalls.map(({ id, name, args }) => ({
    type: "function_call",
    call_id: id,
    name,
    arguments: JSON.stringify(args),
  }));
  const outline = recordsOf(recordOf(providerData).outline);
  const ofType = (type: string): Json[] => outline.filter((item) => item.type === type);
  const length = ofType("message").reduce((sum, item) => sum + Number(item.length), 0);
  if (outline.length === 0 || ofType("function_call").length !== calls.length || (length === 0) !== (text === "")) {
    return [...(text || calls.length === 0 ? [{ role: "assistant", content: text }] : []), ...calls];
  }
  let rest = text;
  return outline.flatMap((item): Json[] => {
    if (item.type === "function_call") return [{ ...item, ...calls.shift() }];
    if (item.type !== "message") return [item];
    const piece = length === text.length ? rest.slice(0, Number(item.length)) : rest;
    rest = rest.slice(piece.length);
    if (!piece) return [];
    const message = { type: "message", role: "assistant", phase: item.phase };
    const part = { type: "output_text", text: piece, annotations: [], logprobs: [] };
    return [
      item.id ? { ...message, id: item.id, status: "completed", content: [part] } : { ...message, content: piece },
    ];
  });
}

function contentOf(text: string, attachments: Attachment[] = []): string | Json[] {
  if (attachments.length === 0) return text;
  return [...(text ? [{ type: "input_text", text }] : []), ...attachments.map(partOf)];
}

function partOf(attachment: Attachment): Json {
  const text = inlineText(attachment);
  if (text !== undefined) return { type: "input_text", text };
  if (isImage(attachment)) return { type: "input_image", image_url: urlOf(attachment), detail: "auto" };
  if ("url" in attachment) return { type: "input_file", file_url: attachment.url };
  return { type: "input_file", filename: fileNameOf(attachment), file_data: urlOf(attachment) };
}
