// All that a turn has said and done, from its events or from its journal. `view.ts` decides what a client sees of it.
import {
  type Answer,
  type Attachment,
  type Chat,
  type Message,
  messageEventOf,
  positionAfter,
  type Question,
  type Source,
  type StoredTurn,
  type ToolCall,
  type ToolMessage,
  withoutStopWord,
} from "#core";
import { type Draft, StreamedText } from "./streamed-text.ts";

export type TextPart = {
  type: "text" | "reasoning";
  id: string;
  agent: string;
  text: string;
  isDone: boolean;
  /** Set while a monologue writes the text, which may yet lead to a call and be withdrawn. */
  draft?: Draft;
};
export type CallPart = {
  type: "call";
  id: string;
  agent: string;
  name: string;
  args: ToolCall["args"];
  question?: Question;
  approved?: boolean;
  result?: { content?: string; isError?: boolean; isUnknown?: boolean };
};
/** A message of a nested chat or a monologue, or the output of code. */
export type InnerPart = { type: "inner"; id: string; from: string; to: string; text: string };
export type FilePart = { type: "file"; id: string; agent: string; file: Attachment };
export type SourcePart = { type: "source"; id: string; source: Source };

/** A part is never changed, only replaced. Its id is the same in every process and on every resume. */
export type Part = TextPart | CallPart | InnerPart | FilePart | SourcePart;

type Placed = { id: string; depth: number };

/**
 * The position of the chat that a message stands in. A monologue announces no start, and its last message, such as a
 * handoff, has an id within it but stands in the chat around it.
 */
function chatOf({ id, depth }: Placed, started: readonly Placed[]): string {
  const chat = started.findLast((each) => each.depth === depth && id.startsWith(`${each.id}.`));
  return chat?.id ?? id.replace(/\.\d+\.\d+$/, "");
}

export class Reply {
  readonly parts: Map<string, Part> = new Map();
  /** Whether the stored turn has asked a question. */
  hasPaused = false;
  readonly #key: string;
  readonly #onChange: () => void;
  /** The id of each chat's latest call of each id. Models repeat their ids, within a chat and between chats. */
  readonly #calls = new Map<string, string>();
  readonly #streams = new Map<string, StreamedText>();

  constructor(key: string, onChange: () => void) {
    this.#key = key;
    this.#onChange = onChange;
  }

  /** Takes in a stored turn. What is known already stays as it is. */
  load({ steps, entry }: StoredTurn): void {
    const outcomes = new Map(steps.map(({ id, outcome }) => [id, outcome]));
    for (const step of steps) {
      const { id, chat, kind, agent, outcome } = step;
      if (!outcome) continue;
      if (kind === "message") this.#addMessage(chat, messageEventOf(step), entry.sender);
      if (kind === "call") this.#addCall(chat, id, agent, outcome as ToolCall);
      if (kind === "tool") this.#addResult(chat, outcome as ToolMessage);
      if (kind === "question") this.#addQuestion(chat, outcome as Question, outcomes.get(positionAfter(id)) as Answer);
    }
  }

  listen(chat: Chat<unknown>, { keepsReasoning }: { keepsReasoning?: boolean }): void {
    let sender = "";
    const started: Placed[] = [];
    chat.on("start", (start) => {
      started.push(start);
      if (start.depth === 0) sender = start.sender;
    });
    chat.on("message", (event) => this.#addMessage(chatOf(event, started), event, sender));
    chat.on("textDelta", (delta) => delta.isAnswer && this.#addText(delta));
    chat.on("textDiscarded", ({ id }) => {
      this.#endStream(id);
      if (this.parts.delete(this.#idOf(id))) this.#onChange();
    });
    chat.on("stepEnd", ({ id }) => {
      this.#streams.get(id)?.end();
      const reasoning = this.parts.get(this.#idOf(id, "reasoning"));
      if (reasoning?.type === "reasoning") this.#set({ ...reasoning, isDone: true });
    });
    if (!keepsReasoning) return;
    chat.on("reasoningDelta", ({ id: position, agent, text }) => {
      const id = this.#idOf(position, "reasoning");
      const before = (this.parts.get(id) as TextPart | undefined)?.text ?? "";
      this.#set({ type: "reasoning", id, agent, text: before + text, isDone: false });
    });
  }

  /** Ends the texts that a stop or a failure has cut short. */
  close(): void {
    for (const position of this.#streams.keys()) this.#endStream(position);
    for (const part of this.parts.values()) if ("isDone" in part && !part.isDone) this.#set({ ...part, isDone: true });
  }

  #addText({ id: position, depth, agent, text }: { id: string; depth: number; agent: string; text: string }): void {
    const id = this.#idOf(position);
    const show = (shown: string, draft?: Draft) =>
      this.#set({ type: "text", id, agent, text: shown, isDone: false, draft });
    const stream = this.#streams.get(position) ?? new StreamedText({ isDraft: depth > 0 }, show);
    this.#streams.set(position, stream);
    stream.add(text);
  }

  #endStream(position: string): void {
    this.#streams.get(position)?.end();
    this.#streams.delete(position);
  }

  #addMessage(chat: string, { id: position, depth, message }: Placed & { message: Message }, sender: string): void {
    const { from, to, content, toolCalls = [], toolResults = [] } = message;
    if (depth === 0 && from === sender) return;
    this.#endStream(position);
    if (depth === 0 && message.exitCode === undefined) this.#addWords(position, message);
    else if (content) this.#set({ type: "inner", id: this.#idOf(position, "inner"), from, to, text: content });
    for (const [at, call] of toolCalls.entries()) this.#addCall(chat, `${position}-${at}`, from, call);
    for (const result of toolResults) this.#addResult(chat, result);
  }

  #addWords(position: string, { from: agent, content, attachments = [], sources = [] }: Message): void {
    const id = this.#idOf(position);
    const streamed = (this.parts.get(id) as TextPart | undefined)?.text;
    const whole = withoutStopWord(content ?? "").trim();
    // White space that has been sent is no reason to send the text again.
    const start = streamed?.slice(0, streamed.length - streamed.trimStart().length) ?? "";
    const text = streamed?.trim() === whole ? streamed : start + whole;
    if (whole !== "") this.#set({ type: "text", id, agent, text, isDone: true });
    else if (this.parts.delete(id)) this.#onChange();
    for (const [at, file] of attachments.entries())
      this.#set({ type: "file", id: this.#idOf(position, `file${at}`), agent, file });
    for (const [at, source] of sources.entries())
      this.#set({ type: "source", id: this.#idOf(position, `source${at}`), source });
  }

  #addCall(chat: string, position: string, agent: string, { id: callId, name, args }: ToolCall): void {
    const id = this.#idOf(position, "call");
    this.#calls.set(`${chat} ${callId}`, id);
    if (!this.parts.has(id)) this.#set({ type: "call", id, agent, name, args });
  }

  #addResult(chat: string, { toolCallId, content, isError, outcomeUnknown }: ToolMessage): void {
    const call = this.#call(chat, toolCallId);
    if (call && !call.result) this.#set({ ...call, result: { content, isError, isUnknown: Boolean(outcomeUnknown) } });
  }

  /** Whoever approves must see the call that would run, which hooks and defaults may have changed. */
  #addQuestion(chat: string, question: Question, answer: Answer | undefined): void {
    this.hasPaused = true;
    if (question.kind !== "approval") return;
    const { id, name, args } = question.toolCall;
    if (!this.#call(chat, id)) this.#addCall(chat, question.id, question.agent, question.toolCall);
    const call = this.#call(chat, id);
    const approval = typeof answer === "object" ? answer : undefined;
    if (call) this.#set({ ...call, name, args: approval?.args ?? args, question, approved: approval?.approve });
  }

  /** Notes answers that are on their way to the journal. */
  addAnswers(answers: Record<string, Answer>): void {
    for (const part of this.parts.values()) {
      const answer = part.type === "call" && part.question && answers[part.question.id];
      if (answer && typeof answer === "object") this.#set({ ...part, approved: answer.approve });
    }
  }

  #call(chat: string, callId: string): CallPart | undefined {
    return this.parts.get(this.#calls.get(`${chat} ${callId}`) ?? "") as CallPart | undefined;
  }

  #idOf(position: string, kind = "text"): string {
    return `${this.#key}-${kind}-${position}`;
  }

  #set(part: Part): void {
    this.parts.set(part.id, part);
    this.#onChange();
  }
}
