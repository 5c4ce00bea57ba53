import { outputInstruction } from "../prompt/answer.ts";
import type { Reply, Turn } from "../runtime/conversation.ts";
import { filtersAround } from "../runtime/hooks.ts";
import { chatRecordOf, withHookedOpening } from "../runtime/opening.ts";
import type { AgentDefinition, ChatConfig, ChatRecord, NestedConfig, OuterChat } from "../types/agent.ts";
import { draftOf, type Input, textOf } from "../types/messages.ts";
import { canonicalJson, preview } from "../util/values.ts";
import { runSequence } from "./sequence.ts";

/** Runs the nested chats whose trigger matches a sender. The last one's answer is the reply, and without one the chat ends. */
export async function nestedReply(turn: Turn, senders: readonly AgentDefinition[]): Promise<Reply | undefined> {
  const { chat, speaker, steps } = turn;
  for (const { isTriggeredBy, chats } of speaker.nestedChats) {
    const sender = senders.find(({ agent }) => isTriggeredBy(agent))?.agent;
    if (!sender) continue;
    const { context, state } = chat.state;
    const outer = { sender, message: chat.last, messages: [...chat.messages], context, state };
    const opened = (list: readonly NestedConfig[]) =>
      list.map((inner) => ({
        ...inner,
        message: openingOf(inner, outer, speaker),
        isComputed: typeof inner.message === "function" || (typeof chats === "function" && inner.message !== undefined),
      }));
    const configs = typeof chats === "function" ? await recorded(turn, opened(await chats(outer))) : opened(chats);
    if (configs.length === 0) continue;
    const drafts = configs.map(({ message }) => draftOf(message));
    if (!drafts.some(({ content, attachments }) => content !== "" || attachments)) return "terminated";

    const filters = filtersAround(turn);
    const scope = { ...chat.inner(steps.child(), filters.inner), code: chat.run.origins.get(chat.last)?.code };
    const last = (await runSequence(scope, withOutputAsked(turn, configs)))[configs.length - 1];
    if (!last?.answer && !steps.hasNext) return last?.result.stopReason ?? "blocked";
    const { text = "", code } = last?.answer ?? {};
    return { source: "nestedChat", draft: { content: text }, code, filters: filters.reply };
  }
  return undefined;
}

/** The last chat gives the answer, so it is told the shape that the answer must have. */
function withOutputAsked({ chat }: Turn, configs: ChatConfig[]): ChatConfig[] {
  const { output } = chat.policy;
  if (!output || chat.run.isFormat1) return configs;
  const last = configs.at(-1) as ChatConfig;
  return configs.with(-1, { ...last, carryover: [...(last.carryover ?? []), outputInstruction(output)] });
}

function openingOf({ message }: NestedConfig, outer: OuterChat, owner: AgentDefinition): Input {
  if (message === undefined) return { content: textOf(outer.message), attachments: outer.message.attachments ?? [] };
  if (typeof message !== "function") return message;
  const text = message(outer);
  if (typeof text === "string") return text;
  throw new TypeError(`A nested chat's message function of ${owner.name} must return a string, not ${preview(text)}.`);
}

/** A computed list is a step, so a resume runs the same chats. A journal holds only names, so the agents are today's. */
async function recorded(turn: Turn, computed: ChatConfig[]): Promise<ChatConfig[]> {
  const { chat, speaker, steps } = turn;
  const records: ChatRecord[] = [];
  if (chat.run.options.store)
    for (const config of computed)
      records.push(
        chatRecordOf(await withHookedOpening(config, chat.run.options, chat.state, filtersAround(turn).inner)),
      );
  const { chats } = await steps.step({ kind: "chats", agent: speaker.name }, () => ({ chats: records }));
  if (chats === records) return computed;

  return chats.map((record, at) => {
    if (canonicalJson(record) === canonicalJson(records[at])) return computed[at] as ChatConfig;
    const candidates = [...computed.slice(at, at + 1), ...computed];
    const agents = [...candidates.flatMap(({ sender, recipient }) => [sender, recipient]), speaker];
    const lost = (what: string): never => {
      const fix = "Have its function give the same agents again, or fork the chat before that step.";
      throw steps.driftError(`the recorded inner chats of ${speaker.name} need ${what}`, fix);
    };
    const find = (wanted: string) => agents.find(({ name }) => name === wanted) ?? lost(`an agent named "${wanted}"`);
    const summaryFunction = () =>
      candidates.find(({ recipient, summary }) => recipient.name === record.recipient && typeof summary === "function")
        ?.summary ?? lost("a summary function");
    const summary = record.summary === "function" ? summaryFunction() : record.summary;
    return { ...record, sender: find(record.sender), recipient: find(record.recipient), summary };
  });
}
