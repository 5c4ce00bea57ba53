import type { HistoryOptions, Model, ModelReply, ModelRequest, ModelRun, RequestMessage } from "#core";
import { historyShaper, warn } from "#core";
import { withCredentials } from "../credentials.ts";
import type { Json } from "../loose.ts";
import { memoize } from "../memoize.ts";
import { mendName } from "../quirks/names.ts";
import { RefusedSchemas } from "../schemas/refused.ts";
import { addUsage, chargeReply, type Usage } from "../usage.ts";
import { type Attempt, LONGEST_TIMER_MS, runAttempt } from "./attempt.ts";
import { CAUSES, Fault } from "./fault.ts";
import { limitInFlight } from "./in-flight.ts";
import { DEFAULT_TIMEOUT_MS, type ProviderTools, type RemoteOptions, toolChoiceFor } from "./options.ts";
import { redact, redactSecrets } from "./redact.ts";
import type { RemoteReply } from "./reply.ts";
import { errorOf, reasonOf } from "./report.ts";
import { usageOf } from "./tokens.ts";
import { wellFormed } from "./well-formed.ts";

export type Provider = {
  id: string;
  settings: Json;
  /** What the messages that `send` gets must be like. */
  history: HistoryOptions;
  /** All that tells this caller from another: keys, headers and the like. */
  credentials(): unknown;
  /** The credentials that no text may show. */
  secrets(): string[];
  /** Set-up that must not count against the timeout. */
  prepare?(): Promise<unknown>;
  /** Makes one attempt. It throws a `Fault` for anything but a whole reply. */
  send(request: ModelRequest, attempt: Attempt): Promise<RemoteReply>;
};

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 8000;
/** A `Retry-After` is waited for up to `timeoutMs`, and always up to this. */
const SHORT_WAIT_MS = 20_000;
const MAX_WARNINGS = 100;

const wellFormedMessage = memoize(wellFormed<RequestMessage>);

/** Gives a provider what every remote model has: a queue, a timeout, retries, prices and safe errors. */
export function remoteModel(provider: Provider, options: RemoteOptions & ProviderTools): Model {
  const { id } = provider;
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxRetries = 3, maxInFlight = 64, price } = options;
  const inTurn = limitInFlight(maxInFlight);
  const longestWaitMs = Math.min(Math.max(timeoutMs, SHORT_WAIT_MS), LONGEST_TIMER_MS / 2);
  const refusedSchemas = new RefusedSchemas();
  const historyOf = historyShaper(provider.history);
  const warnings = new Set<string>();

  function warnOnce(text: string, { logger }: ModelRun): void {
    if (warnings.has(text) || warnings.size === MAX_WARNINGS) return;
    warnings.add(text);
    const message = `${id}: ${redact(text, provider.secrets())}`;
    if (logger) logger.warn(message);
    else warn(message);
  }

  /** One attempt, with no schema that the provider has refused. Each refusal takes one more out, so they end. */
  async function send(request: ModelRequest, attempt: Attempt): Promise<RemoteReply> {
    const allowed = refusedSchemas.apply(request);
    const history = historyOf(allowed);
    const messages = history.messages.map(wellFormedMessage);
    const sent = { ...allowed, messages, toolChoice: toolChoiceFor(request, options) };
    try {
      return history.bind(await provider.send(sent, attempt));
    } catch (fault) {
      const warning = fault instanceof Fault && fault.details.status && refusedSchemas.note(fault, sent);
      if (!warning) throw fault;
      attempt.onWarning(warning);
      attempt.progress();
      return send(request, attempt);
    }
  }

  function mayRetry({ code, details }: Fault, faults: Fault[]): boolean {
    if (faults.length > maxRetries || (details.retryAfterMs ?? 0) > longestWaitMs) return false;
    return details.shouldRetry ?? faults.filter((fault) => fault.code === code).length <= CAUSES[code].retries;
  }

  function finish({ tokens, toolCalls, ...rest }: RemoteReply, { tools }: ModelRequest): ModelReply {
    const reply: ModelReply = rest;
    if (toolCalls?.length) reply.toolCalls = toolCalls.map((call) => ({ ...call, name: mendName(call.name, tools) }));
    if (tokens) reply.usage = usageOf(tokens, price);
    return reply;
  }

  async function sendWithRetries(request: ModelRequest, run: ModelRun): Promise<ModelReply> {
    const faults: Fault[] = [];
    let spent: Usage | undefined;
    await provider.prepare?.();
    for (;;) {
      let text = "";
      const listener = {
        signal: run.signal,
        onText(piece: string): void {
          text += piece;
          if (piece) run.onText(piece);
        },
        onReasoning(piece: string): void {
          if (piece) run.onReasoning?.(piece);
        },
        onWarning: (warning: string) => warnOnce(warning, run),
      };
      try {
        const reply = await runAttempt(listener, timeoutMs, (attempt) => send(request, attempt));
        return chargeReply(finish(reply, request), spent);
      } catch (fault) {
        run.signal.throwIfAborted();
        if (!(fault instanceof Fault)) throw fault;
        const failure = { fault, request, text, secrets: provider.secrets() };
        spent = addUsage(spent, usageOf(fault.tokens, price));
        faults.push(fault);
        if (!mayRetry(fault, faults)) throw errorOf(failure, id, faults.length, spent);
        run.onRetry(reasonOf(failure));
        await sleep(waitBefore(faults.length, fault.details.retryAfterMs), run.signal);
      }
    }
  }

  return {
    id,
    settings: withCredentials(provider.settings, provider.credentials),
    priced: price !== undefined,
    redact: (text) => redactSecrets(text, provider.secrets()),
    // A request keeps its place while it waits to retry, so a provider that is struggling gets fewer, not more.
    generate: ({ messages, ...rest }, run) =>
      inTurn(run.signal, () => sendWithRetries({ ...wellFormed(rest), messages }, run)),
  };
}

/** The jitter spreads out callers that failed together, and never shortens what the provider asked for. */
export function waitBefore(retry: number, askedMs = 0): number {
  const half = Math.min(FIRST_BACKOFF_MS * 2 ** (retry - 1), LONGEST_BACKOFF_MS) / 2;
  return Math.ceil(Math.max(askedMs, half) + Math.random() * half);
}

/** An abort ends the wait early. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", wake);
  });
}
