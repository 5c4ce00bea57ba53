// A chat's config as a journal holds it. That is written before the opening message is sent, so it needs hooks of its own.
import { jsonSchemaOf } from "../schema/schema.ts";
import type { ChatConfig, ChatRecord } from "../types/agent.ts";
import { draftOf, type Input } from "../types/messages.ts";
import type { RunOptions } from "../types/options.ts";
import type { ChatState } from "../types/result.ts";
import { canonicalJson } from "../util/values.ts";
import { filterMessage, sendFilters } from "./hooks.ts";
import type { Filter } from "./run.ts";

export const WITHHELD = "(A hook blocked this text.)";

export function chatRecordOf({
  sender,
  recipient,
  summary,
  question,
  maxTurns,
  isComputed: _,
  ...rest
}: ChatConfig): ChatRecord {
  return {
    sender: sender.name,
    recipient: recipient.name,
    ...rest,
    maxTurns: maxTurns === Infinity ? undefined : maxTurns,
    summary: typeof summary === "function" ? "function" : summary,
    output: question?.output && jsonSchemaOf(question.output),
    outputRetries: question?.output && question.outputRetries,
  };
}

/**
 * The hooks that check a chat's opening. Those of the agents `around` it see only one that code has computed, which may
 * hold what they are there to remove. A text that is passed on or fixed is nothing that they will send.
 */
export function openingFilters(
  { sender, recipient, isComputed }: ChatConfig,
  options: RunOptions,
  state: ChatState,
  around: readonly Filter[],
): Filter[] {
  const owners = recipient.group ? [sender, recipient] : [sender];
  const own = sendFilters(owners, options, { from: sender.name, to: recipient.name }, state);
  if (!isComputed) return own;
  // The sender's own hooks must not take their output a second time.
  return [...own, ...around.filter(({ hook }) => hook && !sender.hooks.beforeSend.includes(hook))];
}

/** The config with its opening texts as `beforeSend` hooks leave them. */
export async function withHookedOpening(
  config: ChatConfig,
  options: RunOptions,
  state: ChatState,
  around: readonly Filter[] = [],
): Promise<ChatConfig> {
  const { message, carryover } = config;
  const filters = openingFilters(config, options, state, around);
  const check = async (input: Input): Promise<Input> => {
    const checked = await filterMessage(filters, draftOf(input));
    if (checked === "block") return WITHHELD;
    if (canonicalJson(checked) === canonicalJson(draftOf(input))) return input;
    return checked.attachments
      ? { content: checked.content ?? "", attachments: checked.attachments }
      : (checked.content ?? "");
  };
  const texts = carryover && (await Promise.all(carryover.map(async (text) => draftOf(await check(text)).content)));
  return { ...config, message: await check(message), carryover: texts };
}
