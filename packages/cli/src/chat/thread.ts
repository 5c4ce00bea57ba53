import { abortable, type Chat, type ChatResult, ConversableAgent, isRecord, registerFunction } from "#core";
import { transcriptPrinter } from "../../../platform/src/terminal/transcript.ts";
import { report } from "../output.ts";
import type { ResumedChat } from "./resume.ts";
import { MAX_ROUNDS_OF_CALLS, type Session, STILL_CALLING, watch } from "./session.ts";

/** Runs a turn for each message, and gives the whole thread as one result. Nothing if the person leaves at once. */
export async function talk(session: Session, resumed?: ResumedChat): Promise<ChatResult | undefined> {
  const { store, person, signal, message, json } = session;
  const assistant = createAssistant(session, resumed);
  const thread = assistant.thread({ store, chatId: resumed?.id });
  const results: ChatResult[] = [];
  let stopReason: ChatResult["stopReason"] = "humanExit";
  let hasBegun = resumed !== undefined;

  /** Reports a turn that gets no reply, and goes on, unless `isLast`. */
  async function follow(turn: Chat<ChatResult>, { hidesOpening = false, isLast = false } = {}): Promise<void> {
    if (store && !hasBegun && !json) report("note", `This chat is stored as ${thread.id}.`);
    hasBegun = true;
    try {
      const result = await watch(turn, { json, hidesOpening });
      results.push(result);
      if (isLast) stopReason = result.stopReason;
    } catch (error) {
      const { cause } = error as Error;
      if (isRecord(cause) && cause.stopReason === "maxAutoReplies") {
        if (isLast) stopReason = "maxAutoReplies";
        else report("note", STILL_CALLING);
        return;
      }
      if (isLast || signal.aborted) throw error;
      report("error", error);
      // A person has seen the error. A script has only the exit code.
      if (!process.stdin.isTTY) process.exitCode = 1;
    }
  }

  if (resumed?.thread && message === undefined && !json) {
    const print = transcriptPrinter(process.stdout);
    for (const earlier of resumed.thread.earlier) print("message", { id: "", message: earlier, depth: 0 });
  }
  const isReplaced = message !== undefined && resumed?.status === "failed";
  if (resumed?.thread?.hasOpenTurn && !isReplaced) await follow(thread.resume({ signal }));

  if (message !== undefined) await follow(thread.send(message, { signal }), { isLast: true });
  while (message === undefined) {
    const typed = await abortable(signal, () => person.message());
    if (typed.trim() === "exit") break;
    // What a person types is on the screen already.
    await follow(thread.send(typed, { signal }), { hidesOpening: process.stdin.isTTY });
  }
  if (!hasBegun) return undefined;

  const { messages, ...rest } = await thread.read();
  return {
    chatId: thread.id,
    messages,
    summary: messages.at(-1)?.content ?? "",
    stopReason,
    ...rest,
    artifacts: results.flatMap(({ artifacts }) => artifacts),
    usageByAgent: { [assistant.name]: rest.usage },
    unknownOutcomes: results.flatMap(({ unknownOutcomes }) => unknownOutcomes),
  };
}

function createAssistant({ model, tools, system, person }: Session, resumed?: ResumedChat): ConversableAgent {
  // A program's agent runs its tools in a monologue. The command's runs them in the open, so that its result has the calls.
  const isProgram = resumed !== undefined && !resumed.hasSettings;
  const assistant = new ConversableAgent({
    name: resumed?.thread?.agent ?? "Assistant",
    model,
    systemMessage: system,
    // Even an empty list would make each reply a monologue.
    tools: isProgram && tools.length > 0 ? tools : undefined,
    humanInput: (question) => person.answer(question),
    isTerminationMsg: () => false,
    // In the open, a round is two replies: the calls, and their results.
    maxConsecutiveAutoReply: isProgram ? MAX_ROUNDS_OF_CALLS : 2 * MAX_ROUNDS_OF_CALLS + 1,
  });
  for (const each of isProgram ? [] : tools) registerFunction(each, { caller: assistant, executor: assistant });
  return assistant;
}
