import { escapeRegExp, type Finished, isRecord, type Message, printable, type ToolCall } from "#core";
import { bytesOf, describe } from "../values.ts";
import type { Excerpt, Found } from "../wire.ts";
import { type Contents, plansOf } from "./contents.ts";

const MAX_SEARCH_LENGTH = 500;
const CONTEXT = { before: 24, after: 100 };
/** Stands between two texts, so that no match runs from one into the next. */
const SEPARATOR = "\0";
const MARKS = "[*_`]{0,3}";
/** Where in a word Markdown's marks often stand, as in `**Total**:`. */
const BESIDE_PUNCTUATION = /(?<![*_`])(?=[.,:;!?)])|(?<=\()(?![*_`])/;

/**
 * Matches a text in any case. It also matches where a reader sees that text: over a line break, over Markdown's marks
 * for emphasis and code, and with quotation marks and backslashes that JSON has escaped.
 */
export function patternOf(text: string): RegExp {
  if (text.length > MAX_SEARCH_LENGTH)
    throw new RangeError(`A search takes at most ${MAX_SEARCH_LENGTH} characters. Give a part of the text.`);
  const words = text
    .trim()
    .split(/\s+/)
    .map((word) => word.replace(/\\+|"|[^\\"]+/g, sourceOf));
  return new RegExp(words.join(`${MARKS}\\s+${MARKS}`), "iu");
}

function sourceOf(part: string): string {
  if (part === '"') return '\\\\?"';
  if (part.startsWith("\\")) return `\\\\{${part.length},${2 * part.length}}`;
  return part.split(BESIDE_PUNCTUATION).map(escapeRegExp).join(MARKS);
}

export function excerptOf(text: string, pattern: RegExp): Excerpt | undefined {
  const found = pattern.exec(text);
  if (!found) return undefined;
  const [start, end] = [found.index, found.index + found[0].length];
  const head = text.slice(text.lastIndexOf(SEPARATOR, start) + 1, start);
  const tail = text.slice(end, end + CONTEXT.after + 1).split(SEPARATOR)[0] as string;
  const line = (part: string) => printable(part.replace(/\s+/g, " ").replace(/\p{Surrogate}/gu, ""));
  return {
    before: line(head.length > CONTEXT.before ? `…${head.slice(-CONTEXT.before)}` : head),
    match: line(found[0]),
    after: line(tail.length > CONTEXT.after ? `${tail.slice(0, CONTEXT.after)}…` : tail),
  };
}

/** Gathers the texts in values, each once. */
class Texts {
  readonly #found = new Set<string>();
  readonly #visited = new Set<unknown>();

  toString(): string {
    return [...this.#found].join(SEPARATOR);
  }

  add(value: unknown): this {
    if (value === undefined || value === null || bytesOf(value) || this.#visited.has(value)) return this;
    if (typeof value !== "object") this.#found.add(String(value));
    else if (value instanceof Date) this.add(value.toJSON());
    else {
      this.#visited.add(value);
      if (Symbol.iterator in value) for (const item of value as Iterable<unknown>) this.add(item);
      else this.#addFields(value as Record<string, unknown>);
    }
    return this;
  }

  #addFields(fields: Record<string, unknown>): void {
    const isEncodedFile = fields.mediaType ?? fields.mimeType;
    for (const key in fields) if (!isEncodedFile || key !== "data") this.add(key).add(fields[key]);
  }

  /** What a reader is shown of a message, a result or a call. Ids and the names of fields are left out. */
  addSaid(said: Partial<Message & ToolCall>): this {
    this.add(said.content).add(said.name).add(said.rawArgs).add(said.args).add(said.artifact);
    // Arguments are pasted as the page shows them, or as a log or the terminal does.
    if (said.args) this.add(describe(said.args)).add(JSON.stringify(said.args));
    for (const { name } of said.attachments ?? []) this.add(name);
    for (const part of [...(said.toolCalls ?? []), ...(said.toolResults ?? [])]) this.addSaid(part);
    return this;
  }

  addStep({ kind, outcome }: Finished): this {
    if (kind === "system" || kind === "window" || kind === "needsApproval" || kind === "question") return this;
    if (!isRecord(outcome)) return this.add(outcome);
    const { output, problem, reason, by } = outcome;
    return this.addSaid(outcome).add(output).add(problem).add(reason).add(by);
  }
}

/** All that was said, called, returned and made in a chat, at every depth. */
export function searchableText(chat: Contents): string {
  const texts = new Texts();
  for (const { history = [], message } of plansOf(chat).values()) {
    for (const earlier of history) texts.addSaid(earlier);
    if (chat.steps.length === 0) texts.addSaid(typeof message === "string" ? { content: message } : message);
  }
  for (const step of chat.steps) texts.addStep(step);
  return texts.add(chat.state).toString();
}

/** The names of the agents that sent a message, at every depth. */
export function speakersOf({ steps }: Contents): string[] {
  const names = new Set(steps.filter(({ kind }) => kind === "message").map(({ agent }) => agent));
  return [...names].filter((name) => !name.endsWith("_tools"));
}

/** Where a chat holds a text. */
export function findIn({ steps }: Contents, text: string, histories: { id: string; message: Message }[]): Found {
  const pattern = patternOf(text);
  const places = [
    ...histories.map(({ id, message }) => [id, new Texts().addSaid(message)] as const),
    ...steps.map((step) => [step.id, new Texts().addStep(step)] as const),
  ];
  const excerpts = places.map(([id, texts]) => [id, excerptOf(texts.toString(), pattern)]);
  return { text, pattern: pattern.source, excerpts: Object.fromEntries(excerpts.filter(([, excerpt]) => excerpt)) };
}

export const holds = (value: unknown, pattern: RegExp): boolean => pattern.test(new Texts().add(value).toString());
