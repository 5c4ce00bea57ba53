import type { HistoryOptions, Model, ModelReply, ModelRequest, ModelRun, RequestMessage } from "#core";
import { historyShaper, warn } from "#core";
import { withCredentials } from "../credentials.ts";
import type { Json } from "../loose.ts";
import { memoize, memoizeEach } from "../memoize.ts";
import { mendName } from "../quirks/names.ts";
import { RefusedSchemas } from "../schemas/refused.ts";
import { addUsage, chargeReply, type Usage } from "../usage.ts";
import { type Attempt, LONGEST_TIMER_MS, runAttempt } from "./attempt.ts";
import { CAUSES, Fault } from "./fault.ts";
import { DEFAULT_TIMEOUT_MS, type ProviderTools, type RemoteOptions, toolChoiceFor } from "./options.ts";
import { redact, redactSecrets } from "./redact.ts";
import type { RemoteReply } from "./reply.ts";
import { errorOf, reasonOf } from "./report.ts";
import { type Slot, Throttle } from "./throttle.ts";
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

const wellFormedMessages = memoizeEach(wellFormed<RequestMessage>);
const wellFormedTools = memoize(wellFormed<ModelRequest["tools"]>);

/** Gives a provider what every remote model has: a queue, a timeout, retries, prices and safe errors. */
export function remoteModel(provider: Provider, options: RemoteOptions & ProviderTools): Model {
  const { id } = provider;
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxRetries = 3, maxInFlight = Infinity, price } = options;
  const throttle = new Throttle(maxInFlight);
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
    const messages = wellFormedMessages(history.messages);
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

  async function sendWithRetries(request: ModelRequest, run: ModelRun, slot: Slot): Promise<ModelReply> {
    /** Those that count against `maxRetries`. */
    let faults: Fault[] = [];
    let spent: Usage | undefined;
    await provider.prepare?.();
    for (let attempts = 1; ; attempts++) {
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
        throttle.answered(slot);
        return chargeReply(finish(reply, request), spent);
      } catch (fault) {
        run.signal.throwIfAborted();
        if (!(fault instanceof Fault)) throw fault;
        const failure = { fault, request, text, secrets: provider.secrets() };
        spent = addUsage(spent, usageOf(fault.tokens, price));
        const isRefusal = asksToSlowDown(fault);
        const lostToOthers = isRefusal && throttle.refused(slot) && maxRetries > 0;
        // The provider is answering, so its earlier refusals were no sign of an outage either.
        faults = lostToOthers ? faults.filter((earlier) => !asksToSlowDown(earlier)) : [...faults, fault];
        if (!mayRetry(fault, faults)) throw errorOf(failure, id, attempts, spent);
        run.onRetry(reasonOf(failure));
        const wait = sleep(waitBefore(attempts, fault.details.retryAfterMs), run.signal);
        await (isRefusal ? throttle.rest(slot, wait, run.signal) : wait);
      }
    }
  }

  return {
    id,
    settings: withCredentials(provider.settings, provider.credentials),
    priced: price !== undefined,
    redact: (text) => redactSecrets(text, provider.secrets()),
    generate: ({ messages, tools, ...rest }, run) =>
      throttle.run(run.signal, (slot) =>
        sendWithRetries({ ...wellFormed(rest), messages, tools: wellFormedTools(tools) }, run, slot),
      ),
  };
}

/** 503 and 529 are how providers say that they are overloaded. */
function asksToSlowDown({ code, details: { status } }: Fault): boolean {
  return code === "rateLimit" || (code === "server" && (status === 503 || status === 529));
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
