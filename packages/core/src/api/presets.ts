// Ready-made agents and stop conditions.

import { endsWithStopWord } from "../prompt/stop-word.ts";
import type { AgentOptions, StopCondition } from "../types/agent.ts";
import type { Message } from "../types/messages.ts";
import type { Tool } from "../types/tool.ts";
import { escapeRegExp } from "../util/text.ts";
import { ConversableAgent } from "./conversable-agent.ts";

const ASSISTANT_SYSTEM_MESSAGE = [
  "You are a capable assistant. Work through the task step by step.",
  "When one of your tools can do a step, call it rather than guessing. If a call fails, read the error and correct the call.",
  "When the task is done, give the answer and end your message with the word TERMINATE.",
].join(" ");

/** An agent whose default system message has it use its tools and end with TERMINATE. */
export class AssistantAgent<Context = unknown, Tools extends Tool = Tool> extends ConversableAgent<Context, Tools> {
  constructor(options: AgentOptions<Context, Tools>) {
    const hasOwnRole = typeof options?.systemMessage === "string";
    super({
      ...options,
      systemMessage: options?.systemMessage ?? ASSISTANT_SYSTEM_MESSAGE,
      description:
        options?.description ??
        (hasOwnRole ? undefined : "A general assistant that solves tasks, using its tools where they help."),
    });
  }
}

/** An agent that stands for a person: it asks before every reply, and stops on text that ends with TERMINATE. */
export class UserProxyAgent<Context = unknown, Tools extends Tool = Tool> extends ConversableAgent<Context, Tools> {
  constructor(options: AgentOptions<Context, Tools>) {
    super({
      ...options,
      humanInputMode: options?.humanInputMode ?? "ALWAYS",
      isTerminationMsg: options?.isTerminationMsg ?? ((message) => endsWithStopWord(message.content)),
      description: options?.description ?? "The user, who sets the task, answers questions and runs tools.",
    });
  }
}

/**
 * A stop condition that holds when a message's text has `word` as a whole word, in the same case. Tool results are
 * never searched.
 *
 * @example
 * const user = new ConversableAgent({ name: "User", isTerminationMsg: mentions("TERMINATE") });
 */
export function mentions(word: string): (message: Message) => boolean {
  if (typeof word !== "string" || word === "")
    throw new TypeError('mentions() takes a word, such as mentions("TERMINATE").');
  // Only Latin letters and digits join a word, also across an underscore: other scripts may follow one without a space.
  const edge = (end: string | undefined, guard: string) => (/[a-z0-9]/i.test(end ?? "") ? guard : "");
  const pattern = new RegExp(
    edge(word[0], "(?<![a-zA-Z0-9]_?)") + escapeRegExp(word) + edge(word.at(-1), "(?!_?[a-zA-Z0-9])"),
  );
  return (message) => pattern.test(message.content ?? "");
}

/** A stop condition that holds when any of these does. */
export function anyOf(...conditions: StopCondition[]): StopCondition {
  return (message, chat) => conditions.some((holds) => holds(message, chat));
}

/** A stop condition that holds when all of these do. */
export function allOf(...conditions: StopCondition[]): StopCondition {
  return (message, chat) => conditions.every((holds) => holds(message, chat));
}
