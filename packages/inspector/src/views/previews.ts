import type { Attachment } from "#core";
import { BRIEF, bytesOf, describe, isPlain, oneLine } from "../values.ts";
import type { Preview } from "../wire.ts";
import { tableOf } from "./tables.ts";

const MAX = { lines: 24, images: 12, searched: 2000 };

/** By the first bytes, since a stated type may be wrong. An `img` runs no script in an SVG, and fetches nothing for it. */
const SIGNATURES: [string, RegExp][] = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["image/svg+xml", /^\s*(<\?xml[^>]*>\s*)?(<![^>]*>\s*)*<svg[^>]*xmlns=/],
];

type Image = { mediaType: string; bytes: Uint8Array };

function imageOf(value: unknown): Image | undefined {
  const isEncoded = isPlain(value) && typeof value.data === "string" && (value.mediaType ?? value.mimeType);
  const bytes = isEncoded ? Buffer.from(value.data as string, "base64") : bytesOf(value);
  const head = Buffer.from(bytes?.subarray(0, 1024) ?? []).toString("latin1");
  const mediaType = SIGNATURES.find(([, signature]) => signature.test(head))?.[0];
  return bytes && mediaType ? { mediaType, bytes } : undefined;
}

/** Makes the previews of one step, each of a bounded size, and numbers its images and artifacts for the page to ask for. */
export class Previewer {
  readonly images: Image[] = [];
  readonly artifacts: unknown[] = [];
  readonly #step: string;

  constructor(step: string) {
    this.#step = step;
  }

  of({ artifact, attachments = [] }: { artifact?: unknown; attachments?: Attachment[] }): Preview[] {
    return [...attachments.map((attachment) => this.#attachment(attachment)), ...this.#artifact(artifact)];
  }

  #attachment(attachment: Attachment): Preview {
    const label = oneLine(`${attachment.name ?? "Attachment"} (${attachment.mediaType})`);
    if ("url" in attachment) return { kind: "file", label: `${label} at ${oneLine(attachment.url, 500)}` };
    return this.#image(attachment, label) ?? { kind: "file", label };
  }

  #artifact(artifact: unknown): Preview[] {
    if (artifact === undefined) return [];
    const image = this.#image(artifact, "Image");
    if (image) return [image];
    const place = { step: this.#step, index: this.artifacts.push(artifact) - 1 };
    const table = tableOf(artifact);
    const preview: Preview = table
      ? { kind: "table", ...place, rows: table.rows.length, columns: table.columns.length }
      : { kind: "json", ...place, ...startOf(artifact) };
    return [...this.#imagesIn(artifact), preview];
  }

  /** Images at any depth, such as the files that a code run made. */
  #imagesIn(artifact: unknown): Preview[] {
    const found: Preview[] = [];
    const queue: [unknown, unknown][] = [["Image", artifact]];
    for (const [holder, value] of queue) {
      const name = isPlain(value) ? (value.name ?? value.path) : undefined;
      const label = name ?? holder;
      const image = this.#image(value, oneLine(typeof label === "string" ? label : "Image"));
      if (image && found.push(image) === MAX.images) break;
      if (image) continue;
      const isCollection = Array.isArray(value) || value instanceof Map || value instanceof Set;
      for (const [key, child] of isCollection ? value.entries() : isPlain(value) ? Object.entries(value) : []) {
        if (queue.length >= MAX.searched) break;
        if (typeof child === "object") queue.push([name ?? key, child]);
      }
    }
    return found;
  }

  #image(value: unknown, label: string): Preview | undefined {
    const image = imageOf(value);
    return image && { kind: "image", label, step: this.#step, index: this.images.push(image) - 1 };
  }
}

function startOf(artifact: unknown): { text: string; isCut: boolean } {
  const brief = describe(artifact, BRIEF);
  const text = brief.split("\n", MAX.lines).join("\n");
  // A text that merely looks like the note on a cut only makes the page offer the whole.
  return { text: text === brief ? text : `${text}\n…`, isCut: text !== brief || /… \d+ more/.test(brief) };
}
