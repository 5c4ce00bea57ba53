import type { Part, StreamResponse, Task, TaskState, TaskStatus } from "@a2a-js/sdk";
import { type Attachment, isRecord, type ModelRun } from "#core";

type State = "working" | "completed" | "failed" | "canceled" | "waiting" | "rejected" | "unauthorized";

/** By number, because the SDK's enums may not be loaded. */
const STATES: Partial<Record<TaskState, State>> = {
  3: "completed",
  4: "failed",
  5: "canceled",
  6: "waiting",
  7: "rejected",
  8: "unauthorized",
};
const ROLE_AGENT = 2;

/** How `a2aHandler` reports its work, which is no part of an answer. */
const WORK = ["tool-call", "tool-result", "approval-request", "reasoning", "inner-message", "source"];
const BETWEEN = "\n\n";

const awaitsStaff = (status?: TaskStatus): boolean => status?.message?.metadata?.status === "waiting";

export const stateOf = (status?: TaskStatus): State =>
  (!awaitsStaff(status) && STATES[status?.state ?? 0]) || "working";

/** A remote task as its events have left it. New text is reported as it arrives. */
export class RemoteTask {
  id = "";
  contextId = "";
  state: State = "working";
  /** Set while `a2aHandler` waits for its own staff. That asks nothing of us, so it counts as working. */
  awaitsStaff = false;
  #status: Part[] = [];
  #lastWords: Part[] = [];
  readonly #artifacts = new Map<string, Part[]>();
  /** How many parts of each artifact belong to an earlier reply. */
  readonly #earlier = new Map<string, number>();
  readonly #listener: Pick<ModelRun, "onText" | "onRetry">;
  #streamed = "";
  #streaming: string | undefined;

  constructor(listener: Pick<ModelRun, "onText" | "onRetry">) {
    this.#listener = listener;
  }

  /** Takes up a task of which an earlier reply has given everything so far. */
  continueFrom({ artifacts }: Task): void {
    for (const { artifactId, parts } of artifacts) this.#earlier.set(artifactId, parts.length);
    for (const { artifactId, parts } of artifacts) this.#artifacts.set(artifactId, [...parts]);
  }

  apply({ payload }: StreamResponse): void {
    if (!payload) return;
    this.contextId = payload.value.contextId || this.contextId;
    if (payload.$case === "message") {
      this.#status = payload.value.parts;
      this.state = "completed";
    } else if (payload.$case === "artifactUpdate") {
      const { artifact, append } = payload.value;
      if (artifact) this.#update(artifact.artifactId, artifact.parts, append);
    } else {
      const { status } = payload.value;
      this.id = payload.$case === "task" ? payload.value.id : payload.value.taskId;
      this.awaitsStaff = awaitsStaff(status);
      this.state = stateOf(status);
      this.#status = status?.message?.parts ?? [];
      if (payload.$case === "task") this.#replace(payload.value);
    }
  }

  get statusText(): string {
    return textOf(this.#status);
  }

  get statusData(): unknown[] {
    return this.#status.flatMap(({ content }) => (content?.$case === "data" ? [content.value] : []));
  }

  /** The answer is in the artifacts, or else in a message. A question follows whatever there is so far. */
  get reply(): { content: string; attachments: Attachment[] } {
    const artifacts = this.#newParts().filter((parts) => textOf(parts) || filesOf(parts).length > 0);
    const isQuestion = this.state === "waiting";
    const message = this.#status.length > 0 || isQuestion ? this.#status : this.#lastWords;
    const pieces = isQuestion || artifacts.length === 0 ? [...artifacts, message] : artifacts;
    return { content: pieces.map(textOf).filter(Boolean).join(BETWEEN), attachments: pieces.flatMap(filesOf) };
  }

  /** Reports whatever of `text` has not been streamed, after taking back anything that it no longer starts with. */
  streamUpTo(text: string): void {
    if (!text.startsWith(this.#streamed)) {
      this.#listener.onRetry("The remote agent rewrote its answer.");
      this.#streamed = "";
    }
    this.#stream(text.slice(this.#streamed.length));
  }

  #replace({ artifacts, history }: Task): void {
    const last = history.at(-1);
    this.#lastWords = last?.role === ROLE_AGENT ? last.parts : [];
    for (const { artifactId, parts } of artifacts) this.#artifacts.set(artifactId, [...parts]);
    this.#restream();
  }

  #update(id: string, parts: Part[], append: boolean): void {
    const before = append ? this.#artifacts.get(id) : undefined;
    if (before) before.push(...parts);
    else {
      this.#artifacts.set(id, [...parts]);
      this.#earlier.delete(id);
    }
    const isPlainText = parts.every(({ content }) => content?.$case === "text");
    if (before && isPlainText && id === this.#streaming) this.#stream(textOf(parts));
    else this.#restream();
  }

  #restream(): void {
    const texts = this.#newParts().map(textOf);
    this.#streaming = [...this.#artifacts.keys()][texts.findLastIndex(Boolean)];
    this.streamUpTo(texts.filter(Boolean).join(BETWEEN));
  }

  #stream(text: string): void {
    this.#streamed += text;
    if (text) this.#listener.onText(text);
  }

  #newParts(): Part[][] {
    return Array.from(this.#artifacts, ([id, parts]) => parts.slice(this.#earlier.get(id)));
  }
}

/** A file's URL stays text, so that nothing here fetches what a remote names. */
function textOf(parts: Part[]): string {
  const texts = parts.map(({ content, filename }) => {
    if (content?.$case === "text") return content.value;
    if (content?.$case === "url") return `\n${filename ? `${filename}: ` : ""}${content.value}\n`;
    if (content?.$case !== "data" || (isRecord(content.value) && WORK.includes(String(content.value.type)))) return "";
    return `\n${JSON.stringify(content.value)}\n`;
  });
  return texts.join("");
}

function filesOf(parts: Part[]): Attachment[] {
  return parts.flatMap(({ content, filename, mediaType }) => {
    if (content?.$case !== "raw") return [];
    const data = content.value.toString("base64");
    return { mediaType: mediaType || "application/octet-stream", ...(filename && { name: filename }), data };
  });
}
