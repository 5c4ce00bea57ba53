import { abortable, type Model } from "#core";
import { reply } from "./chat/reply.ts";
import { isSmolLm3, smolLm3Format } from "./chat/smollm3-format.ts";
import { wrappedFormat } from "./chat/wrapped-format.ts";
import { checkLocalOptions, type LocalModelOptions } from "./options.ts";
import { type Engine, startEngine } from "./runtime/engine.ts";
import { locateWeights } from "./weights/locate.ts";

/** A model that runs in this process, and holds its weights in memory until it is closed. */
export interface LocalModel extends Model {
  /** Fails the requests in progress and frees the weights. A process can exit without it. */
  close(): Promise<void>;
}

/**
 * An open model that runs in this process. Rejects with a one-line reason if its weights cannot be had.
 *
 * @example
 * const agent = new ConversableAgent({ name: "Assistant", model: await localModel() });
 */
export async function localModel(options: LocalModelOptions = {}): Promise<LocalModel> {
  checkLocalOptions(options);
  options.signal?.throwIfAborted();
  const weights = await locateWeights(options);
  const engine = await startEngine(weights.fetch, options);
  try {
    return serve(`local:${engine.name}`, engine, { ...options });
  } catch (error) {
    await engine.dispose();
    throw error;
  }
}

function serve(id: string, engine: Engine, options: LocalModelOptions): LocalModel {
  const { toolChoice, thinking = false, temperature, seed, maxTokens } = options;
  const format = (isSmolLm3(engine) ? smolLm3Format : wrappedFormat)(engine, thinking);
  const closing = new AbortController();
  // There is one context, so requests take turns.
  let queue: Promise<unknown> = Promise.resolve();
  let closed: Promise<void> | undefined;
  return {
    id,
    settings: JSON.parse(JSON.stringify({ toolChoice, thinking, temperature, seed, maxTokens })),
    generate(request, run) {
      const signal = AbortSignal.any([run.signal, closing.signal]);
      return abortable(signal, () => {
        const turn = queue.then(() => reply(request, { id, engine, format, options, run: { ...run, signal } }));
        queue = turn.catch(() => {});
        return turn;
      });
    },
    close() {
      closing.abort(new Error(`${id} is closed. Call localModel() for a new one.`));
      closed ??= queue.then(engine.dispose);
      return closed;
    },
  };
}
