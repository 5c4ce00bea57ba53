import { abortable, type Embedder } from "#core";
import { digestOf } from "./digest.ts";
import { type Engine, FORMAT, type Row, type Settings } from "./engines/engine.ts";
import { retrieve } from "./ranking/retrieve.ts";
import { documentTerms, queryTerms } from "./ranking/terms.ts";
import type { SearchDocument, SearchOptions, SearchResult, StoredDocument } from "./types.ts";

/** Of a longer text, an embedder is given the start, and a query is cut to its start and end. */
const LONGEST_EMBEDDED = 4000;
const DOCUMENTS_PER_WRITE = 1000;

type Scope = string | undefined;
/** A file of a folder. `version` changes when its content does. */
export type FileVersion = { folder: string; path: string; version: string };

/** Keeps documents in an engine, with their terms and vectors. Its arguments have been checked. */
export class Collection {
  readonly #engine: Engine;
  readonly #embedder: Embedder | undefined;
  #dimensions: number | null;
  /** The last write of each scope that has one in progress. */
  readonly #writes = new Map<Scope, Promise<unknown>>();
  readonly #reads = new Set<Promise<unknown>>();
  #closed: Promise<void> | undefined;

  static async open(engine: Engine, embedder: Embedder | undefined): Promise<Collection> {
    const wanted = { format: FORMAT, embedder: embedder?.id ?? null, dimensions: null };
    try {
      const stored = await engine.open(wanted);
      checkSettings(engine.name, stored, wanted);
      return new Collection(engine, embedder, stored.dimensions);
    } catch (error) {
      await engine.close();
      throw error;
    }
  }

  private constructor(engine: Engine, embedder: Embedder | undefined, dimensions: number | null) {
    this.#engine = engine;
    this.#embedder = embedder;
    this.#dimensions = dimensions;
  }

  async add(documents: readonly SearchDocument[], signal?: AbortSignal): Promise<void> {
    const scopes = new Map<Scope, Map<string, SearchDocument>>();
    for (const document of documents)
      scopes.set(document.scope, (scopes.get(document.scope) ?? new Map()).set(document.id, document));
    // One scope at a time, so that an embedder is not sent them all at once.
    let earlier: Promise<unknown> = Promise.resolve();
    this.#checkOpen();
    for (const [scope, byId] of scopes) {
      const [all, waitFor] = [[...byId.values()], earlier];
      earlier = this.#write(scope, async (key) => {
        await waitFor;
        for (let at = 0; at < all.length; at += DOCUMENTS_PER_WRITE)
          await this.#engine.write(key, await this.#rowsOf(all.slice(at, at + DOCUMENTS_PER_WRITE), signal));
      });
    }
    await earlier;
  }

  /** Replaces all that came from a file, in one transaction. */
  replaceFile(scope: Scope, file: FileVersion, passages: SearchDocument[], signal?: AbortSignal): Promise<void> {
    const source = { folder: digestOf(file.folder), path: JSON.stringify(file.path), version: file.version };
    return this.#write(scope, async (key) => this.#engine.write(key, await this.#rowsOf(passages, signal), source));
  }

  delete(scope: Scope, ids: readonly string[]): Promise<number> {
    return this.#write(scope, (key) => this.#engine.delete(key, ids.map(digestOf)));
  }

  /** The version of each file that a folder has in the index. */
  async files(scope: Scope, folder: string): Promise<Map<string, string>> {
    const files = await this.#read(() => this.#engine.files(digestOf(scope), digestOf(folder)));
    return new Map(files.map(({ path, version }) => [JSON.parse(path), version]));
  }

  locate(folder: string): string {
    return this.#engine.locate(folder);
  }

  async list(scope: Scope): Promise<StoredDocument[]> {
    // So that what is listed in order to be erased includes what is being added.
    const writing = this.#writes.get(scope);
    const bodies = await this.#read(async () => {
      await writing;
      return this.#engine.bodies(digestOf(scope));
    });
    return bodies.map((body) => JSON.parse(body));
  }

  search(query: string, { scope, limit = 5, signal }: SearchOptions): Promise<SearchResult[]> {
    const half = LONGEST_EMBEDDED / 2;
    const text = query.length > LONGEST_EMBEDDED ? `${query.slice(0, half - 1)} ${query.slice(-half)}` : query;
    return this.#read(async () => {
      if (text.trim() === "") return [];
      const vector = (await this.#embed([text], "query", signal)).find((each) => !isZero(each));
      const ranked = await retrieve(this.#engine, digestOf(scope), { terms: queryTerms(text), vector, limit });
      return ranked.map(({ body, score }) => ({ ...JSON.parse(body), score }));
    });
  }

  close(): Promise<void> {
    this.#closed ??= Promise.all([...this.#writes.values(), ...this.#reads]).then(() => this.#engine.close());
    return this.#closed;
  }

  #checkOpen(): void {
    if (this.#closed) throw new Error(`The index in ${this.#engine.name} was closed. Open it again.`);
  }

  /** A scope's writes take effect in the order of their calls, however long each takes to embed. */
  #write<T>(scope: Scope, work: (key: string) => Promise<T>): Promise<T> {
    this.#checkOpen();
    const result = Promise.resolve(this.#writes.get(scope)).then(() => work(digestOf(scope)));
    const forget = () => this.#writes.get(scope) === settled && this.#writes.delete(scope);
    const settled: Promise<unknown> = result.then(forget, forget);
    this.#writes.set(scope, settled);
    return result;
  }

  #read<T>(work: () => Promise<T>): Promise<T> {
    this.#checkOpen();
    const result = work();
    const forget = () => this.#reads.delete(settled);
    const settled: Promise<unknown> = result.then(forget, forget);
    this.#reads.add(settled);
    return result;
  }

  async #rowsOf(documents: SearchDocument[], signal?: AbortSignal): Promise<Row[]> {
    // Endpoints refuse an empty text.
    const texts = documents.map(({ text }) => text.trim() || "(empty)");
    const vectors = await this.#embed(texts, "document", signal);
    return documents.map(({ id, text, metadata = {} }, at) => ({
      id: digestOf(id),
      body: JSON.stringify({ id, text, metadata }),
      terms: documentTerms(text).join(" "),
      vector: isZero(vectors[at]) ? vectors[at]?.fill(-1) : vectors[at],
    }));
  }

  async #embed(texts: string[], purpose: "query" | "document", signal?: AbortSignal): Promise<Float32Array[]> {
    signal?.throwIfAborted();
    const embedder = this.#embedder;
    if (!embedder || texts.length === 0) return [];
    const starts = texts.map((text) => text.slice(0, LONGEST_EMBEDDED).toWellFormed());
    const embed = () => embedder.embed(starts, { purpose, signal });
    const given = await (signal ? abortable(signal, embed) : embed());
    const vectors = Array.isArray(given) ? given.map((vector) => Float32Array.from(vector ?? [])) : [];
    const length = vectors[0]?.length ?? 0;
    const isSound = (vector: Float32Array) => length > 0 && vector.length === length && vector.every(Number.isFinite);
    if (vectors.length !== texts.length || !vectors.every(isSound))
      throw new Error(
        `The embedder "${embedder.id}" must give one vector of numbers for each text, all of one length.`,
      );
    // A search must work without the right to write.
    this.#dimensions ??=
      purpose === "document"
        ? await this.#engine.claimDimensions(length)
        : (await this.#engine.open({ format: FORMAT, embedder: embedder.id, dimensions: null })).dimensions;
    if (this.#dimensions !== null && length !== this.#dimensions) {
      throw new Error(
        `The embedder "${embedder.id}" gave vectors of ${length} numbers, but those in ${this.#engine.name} have ` +
          `${this.#dimensions}. Another model has that name now: use the earlier one, or make a new index.`,
      );
    }
    return vectors;
  }
}

/** Such a vector has no cosine with any other. */
const isZero = (vector?: Float32Array): boolean => vector?.every((value) => value === 0) ?? false;

function checkSettings(name: string, stored: Settings, wanted: Settings): void {
  if (stored.format !== wanted.format) {
    const formats = `has format ${stored.format}, and this version of conversable reads format ${wanted.format}`;
    throw new Error(`The index in ${name} ${formats}. Upgrade conversable.`);
  }
  if (stored.embedder === wanted.embedder) return;
  const nameOf = ({ embedder }: Settings) => (embedder === null ? "no embedder" : `the embedder "${embedder}"`);
  throw new Error(
    `The index in ${name} was made with ${nameOf(stored)}, and cannot be opened with ${nameOf(wanted)}. ` +
      "Open it as it was made, or add the documents to a new index.",
  );
}
