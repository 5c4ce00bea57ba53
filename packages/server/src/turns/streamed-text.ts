// How much of a text may be shown while a model is still writing it.

/**
 * A draft is text that a monologue writes: it is the answer, unless a call follows it. Words before a call are nearly
 * always few, so a `new` draft may well be those, and one that has gone on is the `likelyAnswer`.
 */
export type Draft = "new" | "likelyAnswer";

/** A model that does not stream gives its text and its calls together. This wait keeps such text from every client. */
const SHOW_AFTER_MS = 10;
/** A draft that is still growing after this long is the likely answer. */
const STILL_WRITING_MS = 300;
/** One that has stopped growing is mostly followed by a call's arguments, but its model may only be slow. */
const STALLED_MS = 1500;

/** The end of a text that may become the stop word, which is no part of the answer. */
const STOP_WORD_SO_FAR = /(?<![\w-])[*_`"'(<[]{0,3}(?:T|TE|TER|TERM|TERMI|TERMIN|TERMINA|TERMINAT|TERMINATE\W{0,8})$/;

export class StreamedText {
  readonly #show: (text: string, draft?: Draft) => void;
  readonly #startedAt = Date.now();
  readonly #timers: ReturnType<typeof setTimeout>[] = [];
  #text = "";
  #shownLength = 0;
  #isWaiting: boolean;
  #draft: Draft | undefined;

  /** `show` is given all the text that may be shown so far, which only ever grows. */
  constructor({ isDraft }: { isDraft: boolean }, show: (text: string, draft?: Draft) => void) {
    this.#show = show;
    this.#isWaiting = isDraft;
    if (!isDraft) return;
    this.#draft = "new";
    const stalled = () => {
      this.#draft = "likelyAnswer";
      this.#update();
    };
    const waited = () => {
      this.#isWaiting = false;
      this.#update();
    };
    this.#timers.push(setTimeout(waited, SHOW_AFTER_MS), setTimeout(stalled, STALLED_MS));
  }

  add(text: string): void {
    this.#text += text;
    if (this.#draft && Date.now() - this.#startedAt >= STILL_WRITING_MS) this.#draft = "likelyAnswer";
    if (!this.#isWaiting) this.#update();
  }

  end(): void {
    for (const timer of this.#timers) clearTimeout(timer);
  }

  #update(): void {
    const heldLength = STOP_WORD_SO_FAR.exec(this.#text.slice(-24))?.[0].length ?? 0;
    const shown = this.#text.slice(0, Math.max(this.#shownLength, this.#text.length - heldLength));
    if (shown.trim() === "") return;
    this.#shownLength = shown.length;
    this.#show(shown, this.#draft);
  }
}
