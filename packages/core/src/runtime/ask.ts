import { platform } from "#platform";
import type { Original } from "../journal/original.ts";
import type { ToolCall } from "../types/messages.ts";
import { type Answer, type Approval, checkAnswer, type Question, type QuestionBody } from "../types/question.ts";
import type { JsonSchema } from "../types/schema.ts";
import { messageOf } from "../util/values.ts";
import type { Turn } from "./conversation.ts";
import { filterMessage, filtersOf } from "./hooks.ts";
import { Interrupt } from "./run.ts";

/** Asks for the speaker's next message, and passes it through the hooks that check one. Null if they block it. */
export async function askForMessage(turn: Turn): Promise<string | null> {
  const filters = filtersOf(turn);
  async function hook(answer: Answer | null): Promise<Answer | null> {
    if (typeof answer !== "string" || answer === "" || answer.trim() === "exit") return answer;
    const checked = await filterMessage(filters, { content: answer });
    return checked === "block" ? null : checked.content || null;
  }
  return (await ask(turn, { kind: "input" }, { hook: filters.length > 0 ? hook : undefined })).answer as string | null;
}

export async function askForChoice(turn: Turn, choices: string[]): Promise<string> {
  return (await ask(turn, { kind: "input", choices }, { subject: { choices } })).answer as string;
}

export type ApprovalRequest = {
  /** The arguments as the person is shown them. */
  shown?: ToolCall["args"];
  isRepeat: boolean;
  /** Without this, an answer that edits the arguments is refused. `check` throws for arguments that are not valid. */
  edits?: { parameters: JsonSchema; check(args: ToolCall["args"]): Promise<unknown> };
};

/**
 * Asks a person about `call`. Gives the arguments as they saw or edited them, which on a resume are the recorded ones,
 * or what to tell the model if they refuse.
 */
export async function askForApproval(
  turn: Turn,
  call: ToolCall,
  { shown = call.args, isRepeat, edits }: ApprovalRequest,
): Promise<{ args: ToolCall["args"]; isEdited: boolean } | string> {
  const toolCall = { ...call, args: shown };
  const body: QuestionBody = { kind: "approval", toolCall, ...(isRepeat && { repeatsUnknownOutcome: true }) };
  const { question, answer } = await ask(turn, body, { subject: { toolCall: call }, edits });
  const { approve, args } = answer as Approval;
  if (!approve || question.kind !== "approval") return denialOf(call, answer as Approval);
  turn.steps.markApproved();
  return { args: args ?? question.toolCall.args, isEdited: args !== undefined };
}

export function denialOf({ name }: ToolCall, { reason }: Approval): string {
  return `a person denied approval, so ${name} was not run.${reason ? ` Their reason: ${reason}` : ""}`;
}

type Asking = Pick<ApprovalRequest, "edits"> & {
  subject?: Record<string, unknown>;
  hook?: (answer: Answer | null) => Promise<Answer | null>;
};

/**
 * Puts a question to `answers`, else to the agent's `humanInput`; else, with a store, it pauses; else the terminal.
 * A resume is refused unless `subject` is the same, so an answer holds only for what it was given to.
 */
async function ask(
  turn: Turn,
  body: QuestionBody,
  { subject, hook, edits }: Asking,
): Promise<{ question: Question; answer: Answer | null }> {
  const { chat, speaker, steps } = turn;
  const { run } = chat;
  const { answers = {}, store, replay } = run.options;
  const agent = speaker.name;
  if (store && !speaker.humanInput) steps.checkCanPause(`${agent} needs a person's ${body.kind}`);
  const input = () => ({ kind: body.kind, ...subject });
  const question = await steps.step<Question>(
    { kind: "question", agent, input, parameters: edits?.parameters },
    () => ({
      id: crypto.randomUUID(),
      agent,
      ...body,
    }),
  );
  const isAnswered = Object.hasOwn(answers, question.id);

  const guard = () => {
    if (run.original) return;
    if (!replay && (isAnswered || speaker.humanInput || !store)) return;
    chat.tracker.add("pending", steps.lastId, question);
    throw new Interrupt("paused");
  };
  const obtain = (): Answer | Promise<Answer> | undefined => {
    if (isAnswered) return answers[question.id];
    if (run.original) return typedBefore(run.original, question);
    return speaker.humanInput
      ? speaker.humanInput(structuredClone(question), chat.state)
      : askAtTerminal(turn, question);
  };
  const answer = await steps.step<Answer | null>({ kind: "answer", agent, guard, hook }, async () => {
    const given = checkAnswer(question, await obtain());
    if (typeof given === "string" || !given.args) return given;
    if (!edits) throw new TypeError("This call's arguments cannot be edited. Refuse it with a reason.");
    await edits.check(given.args).catch((cause) => {
      throw new TypeError(`The edited arguments are not valid: ${messageOf(cause)}`, { cause });
    });
    return given;
  });
  return { question, answer };
}

/** In a rerun a person says what they said in the original, in order, and then leaves. */
function typedBefore(original: Original, question: Question): Answer {
  const typed = original.next("answer", question.agent, ({ outcome }) => typeof outcome === "string")?.outcome;
  return (typed as string | undefined) ?? (question.kind === "input" && question.choices ? "" : "exit");
}

async function askAtTerminal({ chat }: Turn, question: Question): Promise<Answer> {
  const { options, signal } = chat.run;
  const reply = (await platform.terminal?.ask(question, options.silent ? chat.last : undefined, signal)) ?? "absent";
  if (reply === "left") throw new Interrupt("humanExit");
  if (reply !== "absent") return reply.answer;
  const otherwise = question.kind === "input" ? ', or set its humanInputMode to "NEVER"' : "";
  throw new Error(
    `${question.agent} needs a person's ${question.kind}, but there is no terminal to ask at. Give it a "humanInput" ` +
      `function, or pass a "store" so that the chat pauses until it is resumed with "answers"${otherwise}.`,
  );
}
