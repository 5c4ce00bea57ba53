import type { Steps } from "../journal/steps.ts";
import { readOutput } from "../prompt/answer.ts";
import type { Conversation, Reply, Turn, TurnPolicy } from "../runtime/conversation.ts";
import type { AgentDefinition, ChatConfig } from "../types/agent.ts";
import type { Address, ToolCall } from "../types/messages.ts";
import type { StopReason } from "../types/result.ts";
import type { Schema } from "../types/schema.ts";
import type { MaybePromise } from "../util/values.ts";
import { chooseReply, terminates } from "./reply.ts";

/** Two agents take turns. */
export class PairPolicy implements TurnPolicy {
  readonly members: readonly [AgentDefinition, AgentDefinition];
  readonly hasOwnLimit: boolean;
  readonly #maxMessages: number;

  constructor({ sender, recipient, maxTurns }: ChatConfig) {
    this.members = [sender, recipient];
    this.hasOwnLimit = maxTurns !== undefined;
    this.#maxMessages = 2 * (maxTurns ?? Infinity);
  }

  next(chat: Conversation, _steps: Steps): MaybePromise<AgentDefinition | StopReason> {
    if (chat.length >= this.#maxMessages) return "maxTurns";
    if (!chat.batch) return this.#other(chat.lastSpeaker);
    const { caller, waiting } = chat.batch;
    const receiver = this.#other(caller);
    if (waiting.some(({ executor }) => executor === receiver)) return receiver;
    // The caller runs what only it holds and speaks again, but not the calls of a message that ends the chat.
    return chat.last.toolCalls && terminates(receiver, chat) ? receiver : caller;
  }

  reply(turn: Turn): Promise<Reply> {
    return chooseReply(turn, { senders: this.sendersOf(turn) });
  }

  address(speaker: AgentDefinition): Address {
    return { from: speaker.name, to: this.#other(speaker).name };
  }

  toolsOf(agent: AgentDefinition): ReturnType<TurnPolicy["toolsOf"]> {
    return { llm: agent.llmTools, executable: (name) => agent.executableTools.get(name) };
  }

  route(calls: readonly ToolCall[], caller: AgentDefinition): AgentDefinition[] {
    const receiver = this.#other(caller);
    return calls.map(({ name }) =>
      caller.executableTools.has(name) && !receiver.executableTools.has(name) ? caller : receiver,
    );
  }

  protected sendersOf({ chat, speaker }: Turn): AgentDefinition[] {
    return chat.lastSpeaker === speaker ? [] : [this.#other(speaker)];
  }

  #other(agent: AgentDefinition | undefined): AgentDefinition {
    return agent === this.members[0] ? this.members[1] : this.members[0];
  }
}

/** One agent answers one question. The asker speaks again only to send back an answer of the wrong shape. */
export class QuestionPolicy extends PairPolicy {
  readonly output: Schema | undefined;
  readonly #mayMisfit: boolean;
  #retriesLeft: number;
  #faults = "";

  constructor(config: ChatConfig, question: NonNullable<ChatConfig["question"]>) {
    super(config);
    this.output = question.output;
    this.#mayMisfit = question.mayMisfit === true;
    this.#retriesLeft = question.outputRetries;
  }

  override async next(chat: Conversation, steps: Steps): Promise<AgentDefinition | StopReason> {
    const [asker, agent] = this.members;
    if (chat.lastSpeaker === asker || chat.batch || chat.last.toolResults) return agent;
    const problems = this.output && (await readOutput(this.output, chat.last.content ?? "")).problems;
    if (!problems && !steps.hasNext) return "terminated";
    this.#faults = problems?.join("; ") ?? "";
    const cannotCorrect = !agent.model && chat.run.origins.get(chat.last)?.source === "nestedChat";
    if ((this.#retriesLeft-- > 0 && !cannotCorrect) || steps.hasNext) return asker;
    if (this.#mayMisfit) return "maxTurns";
    const fix = cannotCorrect
      ? `Give ${agent.name} a model, which then corrects the answer of its inner chats.`
      : 'Raise "outputRetries", or simplify the schema.';
    throw new Error(`${agent.name}'s answer still does not fit the output schema: ${this.#faults}. ${fix}`);
  }

  override async reply(turn: Turn): Promise<Reply> {
    // In format 1 a correction ran the inner chats again.
    const isCorrection = this.#faults !== "" && !turn.chat.run.isFormat1;
    if (turn.speaker !== this.members[0])
      return chooseReply(turn, { senders: this.sendersOf(turn), isTask: true, isAlone: true, isCorrection });
    const content = `That answer does not fit the schema: ${this.#faults}. Reply with the corrected JSON alone.`;
    return { source: "default", draft: { content } };
  }

  override route(calls: readonly ToolCall[], caller: AgentDefinition): AgentDefinition[] {
    return calls.map(() => caller);
  }
}
