// Turns a series of views into what a client must be sent to keep up.
import { hashOf } from "#core";
import type { CallPart, Part, TextPart } from "./reply.ts";

export type Change =
  /** A text begins empty, and a call without its result. */
  | { type: "add"; part: Part }
  | { type: "delta"; part: TextPart; delta: string }
  | { type: "close"; part: TextPart }
  | { type: "result"; part: CallPart; result: NonNullable<CallPart["result"]> };

/** What one client has been sent of a reply. */
export class Sent {
  readonly #parts = new Map<string, Part>();

  get parts(): Part[] {
    return [...this.#parts.values()];
  }

  /** The parts that were sent and are gone, or have changed in a way that adding to them cannot show. */
  withdrawn(parts: readonly Part[]): Part[] {
    const now = new Map(parts.map((part) => [part.id, part]));
    return this.parts.filter((sent) => !isContinuedBy(sent, now.get(sent.id)));
  }

  /** Counts parts as sent that the client has from elsewhere. */
  assume(parts: readonly Part[]): void {
    for (const part of parts) this.#parts.set(part.id, part);
  }

  forget(parts: readonly Part[]): void {
    for (const { id } of parts) this.#parts.delete(id);
  }

  /** What is new in `parts`, which from now on count as sent. Withdrawn parts must have been forgotten. */
  advance(parts: readonly Part[]): Change[] {
    const changes: Change[] = [];
    for (const part of parts) {
      const sent = this.#parts.get(part.id);
      this.#parts.set(part.id, part);
      if (!sent) changes.push({ type: "add", part });
      if (part.type === "call" && part.result && !(sent as CallPart | undefined)?.result)
        changes.push({ type: "result", part, result: part.result });
      if (part.type !== "text" && part.type !== "reasoning") continue;
      const { text = "", isDone = false } = (sent ?? {}) as Partial<TextPart>;
      if (isDone) continue;
      if (part.text.length > text.length) changes.push({ type: "delta", part, delta: part.text.slice(text.length) });
      if (part.isDone) changes.push({ type: "close", part });
    }
    return changes;
  }
}

function isContinuedBy(sent: Part, part: Part | undefined): boolean {
  if (!part || sent === part) return part !== undefined;
  if (sent.type === "call" && part.type === "call")
    return sent.name === part.name && (sent.args === part.args || hashOf(sent.args) === hashOf(part.args));
  if (!("isDone" in sent && "isDone" in part)) return true;
  // A text that is read from the journal lacks the white space that was streamed around it.
  return sent.isDone ? sent.text.trim() === part.text.trim() : part.text.startsWith(sent.text);
}
