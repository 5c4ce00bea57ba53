import { type Message, textOf } from "../../../core/src/types/messages.ts";
import type { Terminal } from "../../../core/src/types/platform.ts";
import type { Question } from "../../../core/src/types/question.ts";
import { printable } from "../../../core/src/util/text.ts";
import { readLine } from "./lines.ts";
import { withScreen } from "./screen.ts";

// There is one terminal, so the questions of all chats take turns.
let queue: Promise<unknown> = Promise.resolve();

export const askAtTerminal: Terminal["ask"] = (question, unseen, signal) => {
  const reply = queue.then(async () => {
    const line = await withScreen(() => readLine(printable(promptFor(question, unseen)), signal));
    signal.throwIfAborted();
    if (typeof line === "string") return line;
    if (question.kind === "input") return { answer: line.text };
    const typed = line.text.trim();
    if (/^y(es)?$/i.test(typed)) return { answer: { approve: true } };
    return { answer: /^(no?)?$/i.test(typed) ? { approve: false } : { approve: false, reason: typed } };
  });
  queue = reply.catch(() => {});
  return reply;
};

function promptFor(question: Question, unseen: Message | undefined): string {
  if (question.kind === "approval") {
    const { name, args } = question.toolCall;
    // Line breaks inside an argument, as in code, are shown as they are.
    const readable = JSON.stringify(args, null, 2).replace(/\\./g, (pair) => (pair === "\\n" ? "\n      " : pair));
    const warning = question.repeatsUnknownOutcome
      ? "The same call was cut off earlier, and may have taken effect.\n"
      : "";
    return `${question.agent} is asked to run ${name} ${readable}\n${warning}Approve? (y, n, or a reason to refuse) `;
  }
  const calls = (unseen?.toolCalls ?? []).map(({ name, args }) => `call ${name} ${JSON.stringify(args)}`);
  const context = unseen
    ? `${unseen.from}: ${[textOf(unseen), ...calls].filter(Boolean).join("\n").replaceAll("\n", "\n  ")}\n`
    : "";
  if (!question.choices)
    return `${context}Reply as ${question.agent} (Enter lets it go on by itself, "exit" ends the chat): `;
  const choices = question.choices.map((name, at) => `${at + 1} ${name}`).join(", ");
  return `${context}Who speaks next? ${choices} (Enter leaves it to ${question.agent}): `;
}
