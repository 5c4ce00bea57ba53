import type { TranscriptEvents as Shown, TranscriptPrinter } from "../../../core/src/types/platform.ts";
import type { StopReason } from "../../../core/src/types/result.ts";
import { printable, truncate } from "../../../core/src/util/text.ts";
import { Branches } from "./branches.ts";
import { type Paint, painterFor } from "./colour.ts";
import { oneStreamAtATime } from "./one-stream.ts";
import { printUnlessAsking, unfinished } from "./screen.ts";

type Output = { write(text: string, done?: (error?: Error | null) => void): unknown; isTTY?: boolean } & Partial<
  Pick<NodeJS.EventEmitter, "once" | "listenerCount">
>;

type Stream = { id: string; depth: number; text: string };

const MAX_RESULT_LENGTH = 2000;

const REASONS: Record<StopReason, string> = {
  terminated: "terminated",
  maxTurns: "maxTurns (the turn limit was reached)",
  maxAutoReplies: "maxAutoReplies (an agent reached its limit of automatic replies)",
  humanExit: "humanExit (a person left)",
  stalled: "stalled (an agent had nothing to say, twice running)",
  budget: "budget (the budget is spent)",
  noSpeaker: "noSpeaker (nobody may speak next)",
  blocked: "blocked (a hook stopped it)",
  paused: "paused (a question awaits an answer)",
};

export function transcriptPrinter(output: Output): TranscriptPrinter {
  const branches = new Branches();
  const transcript = new Transcript(output, branches);
  const print: TranscriptPrinter = (type, event) =>
    (transcript as Partial<Record<keyof Shown, (event: never) => void>>)[type]?.(event as never);
  const inOrder = oneStreamAtATime(print, () => transcript.streamId);
  function flush(): void {
    inOrder.flush();
    transcript.interrupt();
  }
  return (type, event) =>
    printUnlessAsking(() => {
      if (type === "start" && "id" in event) branches.start(event.id);
      if (type === "end" && "id" in event) branches.end(event.id);
      inOrder.take(type, event);
      if (transcript.streamId === undefined) unfinished.delete(flush);
      else unfinished.add(flush);
    });
}

/** Prints a chat as it goes. What agents say is indented under a heading, so it cannot pass for one. */
class Transcript {
  readonly #output: Output;
  readonly #paint: Paint;
  /** The text being streamed, which its message need not repeat. */
  #stream: Stream | undefined;
  readonly #branches: Branches;

  constructor(output: Output, branches: Branches) {
    this.#branches = branches;
    this.#output = output;
    this.#paint = painterFor(output);
  }

  get streamId(): string | undefined {
    return this.#stream?.id;
  }

  /** Ends the line of a streamed text. Its rest comes under a new heading. */
  interrupt(): void {
    this.#endStream();
  }

  textDelta({ id, agent, to, text, depth }: Shown["textDelta"]): void {
    if (this.#stream?.id !== id) {
      this.#endStream();
      this.#heading(id, depth, agent, to);
      this.#write(this.#margin(depth, "  "));
      this.#stream = { id, depth, text: "" };
    }
    this.#stream.text += text;
    this.#write(printable(text).replaceAll("\n", `\n${this.#margin(depth, "  ")}`));
  }

  message({ id, message, depth }: Shown["message"]): void {
    const { from, to, content, attachments = [], toolCalls = [], toolResults = [] } = message;
    const stream = this.#endStream();
    const wasStreamed = stream?.id === id && stream.text.trim() === content?.trim();
    if (!wasStreamed || stream.depth !== depth) this.#heading(id, depth, from, to);

    for (const { toolCallId, content: result, isError, artifact } of toolResults) {
      const rest = result.length - MAX_RESULT_LENGTH;
      const text = rest > 0 ? `${truncate(result, MAX_RESULT_LENGTH)}… (${rest} more characters)` : result;
      this.#lines(
        depth,
        `result [${toolCallId}] ${text}${artifact === undefined ? "" : " (with an artifact)"}`,
        isError ? "red" : "green",
      );
    }
    if (wasStreamed && stream.depth !== depth) this.#lines(depth, "(as above)", "dim");
    else if (content && !wasStreamed) this.#lines(depth, content);
    else if (!content && toolCalls.length + toolResults.length + attachments.length === 0)
      this.#lines(depth, "(nothing)", "dim");
    for (const { name, mediaType } of attachments)
      this.#lines(depth, `attached ${name ?? "a file"} (${mediaType})`, "dim");
    for (const { id, name, args, rawArgs } of toolCalls)
      this.#lines(depth, `call [${id}] ${name} ${rawArgs ?? JSON.stringify(args)}`, "yellow");
  }

  retry({ reason, depth }: Shown["retry"]): void {
    const lost = this.#endStream() ? "Ignore the text above. " : "";
    this.#lines(depth, `(${lost}Trying again: ${reason})`, "dim");
  }

  end({ id, stopReason, usage, depth }: Shown["end"]): void {
    this.#endStream();
    const facts = [
      `Chat${this.#branches.labelOf(id)} ended: ${REASONS[stopReason]}`,
      `${usage.requests} ${usage.requests === 1 ? "request" : "requests"}`,
      `${usage.incomplete ? "at least " : ""}${usage.inputTokens} tokens in, ${usage.outputTokens} out`,
      ...(usage.cost === undefined ? [] : [`cost ${Number(usage.cost.toPrecision(3))}`]),
    ];
    this.#write(`${this.#margin(depth)}${this.#paint("dim", facts.join(" · "))}\n`);
  }

  failure({ message }: Shown["failure"]): void {
    this.#endStream();
    this.#write(`${this.#paint("red", `Chat stopped: ${printable(message).replaceAll("\n", "\n  ")}`)}\n`);
  }

  /** A reader that has gone, as after `| head`, must not crash the chat. */
  #write(text: string): void {
    const output = this.#output;
    output.write(text, (error) => {
      if (error && output.listenerCount?.("error") === 0) output.once?.("error", () => {});
    });
  }

  #heading(id: string, depth: number, from: string, to: string): void {
    const name = (text: string) => printable(text).replaceAll("\n", " ");
    this.#write(
      `${this.#margin(depth)}${this.#paint("bold", this.#paint("cyan", name(from)))} → ${name(to)}${this.#paint("dim", this.#branches.labelOf(id))}\n`,
    );
  }

  #lines(depth: number, text: string, style?: Parameters<Paint>[0]): void {
    const lines = printable(text).trimEnd().split("\n");
    this.#write(
      lines.map((line) => `${this.#margin(depth, "  ")}${style ? this.#paint(style, line) : line}\n`).join(""),
    );
  }

  #margin(depth: number, indent = ""): string {
    return depth === 0 ? indent : this.#paint("dim", "  │ ".repeat(depth)) + indent;
  }

  #endStream(): Stream | undefined {
    const stream = this.#stream;
    if (stream) this.#write("\n");
    this.#stream = undefined;
    return stream;
  }
}
