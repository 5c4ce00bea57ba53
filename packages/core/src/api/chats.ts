import type { Agent } from "../types/agent.ts";
import type { RunOptions } from "../types/options.ts";
import type { ChatResult } from "../types/result.ts";
import type { Store } from "../types/store.ts";
import type { ContextOf } from "../types/tool.ts";
import { list } from "../util/options.ts";
import type { ListOf } from "../util/values.ts";
import type { Chat } from "./chat.ts";
import {
  type ConversableAgent,
  type OptionsArgument,
  questionConfigOf,
  type RunOptionsFor,
  type SequencedChat,
} from "./conversable-agent.ts";
import { chatConfigOf, definitionOf } from "./definitions.ts";
import { checkChats, checkRunOptions, SEQUENCED_RULES } from "./option-rules.ts";
import { openChat, startRun } from "./start-run.ts";

/**
 * Runs a list of chats, and gives their results in its order. A chat starts when those in its `after` have ended, by
 * default all before it, and its opening message carries their summaries.
 *
 * @example
 * const [, , report] = await initiateChats([
 *   { sender, recipient: researcher, message: "Study bees.", maxTurns: 1, after: [] },
 *   { sender, recipient: researcher, message: "Study ants.", maxTurns: 1, after: [] },
 *   { sender, recipient: writer, message: "Compare them.", maxTurns: 1 },
 * ]);
 */
export function initiateChats<Chats extends SequencedChat>(
  chats: ListOf<Chats>,
  ...options: OptionsArgument<ContextOf<Chats["sender" | "recipient"]>>
): Chat<ChatResult[]>;
export function initiateChats(chats: readonly SequencedChat[], options: RunOptions = {}): Chat<ChatResult[]> {
  if (!Array.isArray(chats)) throw new TypeError("initiateChats() takes an array of { sender, recipient, message }.");
  checkRunOptions("initiateChats()", options);
  checkChats(chats, "the sequence", SEQUENCED_RULES, ["sender", "recipient", "message"]);
  const configs = chats.map((chat: SequencedChat) => chatConfigOf(chat.sender, chat.recipient, chat));
  return startRun(openChat({ call: "initiateChats", configs }), options, { pick: (results) => results });
}

/**
 * Goes on with a stored chat from its id alone. For a sequence, the result is that of a chat that was stopped short, or
 * else of the last.
 *
 * @example
 * await resumeChat("order-17", { store, agents: [support], answers: { [question.id]: { approve: true } } });
 */
export function resumeChat<Agents extends ConversableAgent>(
  chatId: string,
  options: RunOptionsFor<ContextOf<Agents>> & { store: Store; agents: ListOf<Agents> },
): Chat<ChatResult>;
export function resumeChat(
  chatId: string,
  options: RunOptions & { store: Store; agents: readonly ConversableAgent[] },
): Chat<ChatResult> {
  const run = { ...options, chatId };
  checkRunOptions("resumeChat()", run, { agents: list }, ["chatId", "store", "agents"]);
  const given = options.agents.map((agent) => definitionOf(agent, 'Each of "agents"'));
  const members = given.flatMap(({ group }) => group?.members ?? []);

  function find(name: string): Agent {
    const named = (agents: typeof given) => new Set(agents.filter((agent) => agent.name === name));
    const [match, namesake] = named(given).size > 0 ? named(given) : named(members);
    if (!match) throw new Error(`Chat "${chatId}" needs an agent named "${name}". Add it to "agents".`);
    if (namesake)
      throw new Error(`Two of the "agents" are named "${name}". Pass only the one that chat "${chatId}" began with.`);
    return match.agent;
  }

  function lostSummary(): never {
    throw new Error(
      `Chat "${chatId}" ends with a summary function, which a journal cannot hold. Resume it with the call that began it.`,
    );
  }

  const open = openChat((opening) => {
    const { call, chats } = opening;
    if ((call as string) === "thread")
      throw new Error(`Chat "${chatId}" is a thread. Go on with agent.thread({ store, chatId }).resume(), or send().`);
    if (opening.hasNamesakes) {
      throw new Error(`Chat "${chatId}" has different agents of one name. Resume it with the call that began it.`);
    }
    const configs = chats.map(({ sender, recipient, summary, ...rest }) => {
      const chat = { ...rest, summary: summary === "function" ? lostSummary : summary };
      return call === "run"
        ? questionConfigOf(find(recipient), chat)
        : chatConfigOf(find(sender), find(recipient), chat);
    });
    return { call, configs };
  });
  return startRun(open, run);
}
