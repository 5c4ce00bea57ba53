import { type Finished, type Message, type ModelReply, UsageTracker } from "#core";
import { oneLine } from "../values.ts";
import type { Summary } from "../wire.ts";
import { type Contents, isThread, plansOf } from "./contents.ts";
import { gistOf } from "./gist.ts";
import { statusOf } from "./status.ts";

/** Those of headings, bold text and code, which are only noise in a single line. */
const MARKDOWN_MARKS = /(?<=^| )#{1,6} |(?<=^|\s)\*\*(?=\S)|(?<=\S)\*\*(?!\w)|`/g;

/** The status is that of a chat which no run holds. `written` are its steps in the order of writing. */
export function summarize(id: string, chat: Contents, written: Finished[]): Summary {
  const plans = plansOf(chat);
  const [first] = plans.values();
  const tracker = new UsageTracker();
  const agents = new Set([...plans.values()].flatMap(({ sender, recipient }) => [sender, recipient]));
  const createdAt = Date.parse(chat.header.createdAt) || 0;
  let updatedAt = Math.max(createdAt, chat.end?.at ?? 0, chat.stop?.at ?? 0, chat.turns.at(-1)?.entry.at ?? 0);
  let messages = 0;
  let last: Finished | undefined;
  for (const step of chat.steps) {
    updatedAt = Math.max(updatedAt, step.at + step.ms);
    if (step.kind === "model") tracker.addRequest((step.outcome as ModelReply).usage);
    if (step.kind !== "message" || !step.outcome) continue;
    messages++;
    if (!plans.has(step.chat)) continue;
    agents.add(step.agent);
    const { content, toolCalls } = step.outcome as Message;
    if (content || toolCalls) last = step;
  }
  // A fork may have another first message than the call that opened its original.
  const [opening] = chat.steps;
  const edited = opening?.kind === "message" && opening.replaced ? (opening.outcome as Message).content : undefined;
  return {
    id,
    ...statusOf(chat, written.at(-1)),
    title: oneLine(edited ?? (typeof first?.message === "string" ? first.message : (first?.message.content ?? ""))),
    last: last && { from: oneLine((last.outcome as Message).from), text: gistOf(last).replace(MARKDOWN_MARKS, "") },
    agents: [...agents].map((name) => oneLine(name)),
    messages,
    turns: isThread(chat) ? chat.turns.length : undefined,
    usage: tracker.usage,
    updatedAt,
    forkOf: chat.header.forkOf,
    isRerun: chat.header.rerun,
  };
}

export function withClaim(summary: Summary, isHeld: boolean): Summary {
  return isHeld && !summary.problem ? { ...summary, status: "running", cause: undefined } : summary;
}

export function damagedSummary(id: string, problem: string): Summary {
  return {
    id,
    status: "damaged",
    title: "",
    agents: [],
    messages: 0,
    usage: new UsageTracker().usage,
    updatedAt: 0,
    problem,
  };
}
