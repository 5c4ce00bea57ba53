import { setTimeout as sleep } from "node:timers/promises";
import type { Model, ModelReply, ModelRequest, ModelRun } from "#core";
import { ModelError } from "#core";
import { mendName } from "../quirks/names.ts";
import { type Attempt, LONGEST_TIMER_MS, runAttempt } from "./attempt.ts";
import { CAUSES, Fault } from "./fault.ts";
import { limitInFlight } from "./in-flight.ts";
import { type RemoteOptions, toolChoiceFor } from "./options.ts";
import { redact } from "./redact.ts";

/** Some providers bill for reasoning, but count it only in the total. */
export type Usage = { inputTokens: number; outputTokens: number; totalTokens?: number };
export type RemoteReply = Omit<ModelReply, "usage"> & { usage?: Usage };

export type Provider = {
  id: string;
  settings: unknown;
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
const LONGEST_QUOTE = 1000;

/** Gives a provider what every remote model has: a queue, a timeout, retries, prices and safe errors. */
export function remoteModel(provider: Provider, options: RemoteOptions): Model {
  const { id, settings } = provider;
  const { timeoutMs = 300_000, maxRetries = 3, maxInFlight = 64, price } = options;
  const inTurn = limitInFlight(maxInFlight);
  const longestWaitMs = Math.min(Math.max(timeoutMs, SHORT_WAIT_MS), LONGEST_TIMER_MS / 2);

  function describe({ message }: Fault): string {
    const text = redact(message, provider.secrets())
      .replace(/\s+/g, " ")
      .replace(/[. ]+$/, "");
    return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
  }

  function toError(fault: Fault, attempts: number, text: string): ModelError {
    const { retryAfterMs, providerCode } = fault.details;
    const sentences = [
      `${id} failed${attempts > 1 ? ` after ${attempts} attempts` : ""}: ${describe(fault)}.`,
      retryAfterMs && `The provider asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s.`,
      CAUSES[fault.code].advice,
    ];
    return new ModelError(sentences.filter(Boolean).join(" "), {
      code: fault.code,
      model: id,
      ...fault.details,
      providerCode: providerCode && redact(providerCode, provider.secrets()),
      partialText: text || undefined,
    });
  }

  async function sendWithRetries(request: ModelRequest, run: ModelRun): Promise<RemoteReply> {
    const failures: Fault[] = [];
    await provider.prepare?.();
    for (;;) {
      let text = "";
      const onText = (piece: string): void => {
        text += piece;
        if (piece) run.onText(piece);
      };
      try {
        const toolChoice = toolChoiceFor(request, options.toolChoice);
        return await runAttempt({ signal: run.signal, onText }, timeoutMs, (attempt) =>
          provider.send(toolChoice === request.toolChoice ? request : { ...request, toolChoice }, attempt),
        );
      } catch (fault) {
        run.signal.throwIfAborted();
        if (!(fault instanceof Fault)) throw fault;
        const attempts = failures.push(fault);
        const alike = failures.filter(({ code }) => code === fault.code).length;
        const { retryAfterMs = 0 } = fault.details;
        if (attempts > maxRetries || alike > CAUSES[fault.code].retries || retryAfterMs > longestWaitMs) {
          throw toError(fault, attempts, text);
        }
        const waitMs = waitBefore(attempts, retryAfterMs);
        run.onRetry(describe(fault));
        await sleep(waitMs, undefined, { signal: run.signal }).catch(() => run.signal.throwIfAborted());
      }
    }
  }

  return {
    id,
    settings,
    priced: price !== undefined,
    async generate(request, run) {
      // A request keeps its place while it waits to retry, so a provider that is struggling gets fewer, not more.
      const { content, toolCalls, providerData, usage } = await inTurn(run.signal, () => sendWithRetries(request, run));
      const reply: ModelReply = { content };
      if (providerData !== undefined) reply.providerData = providerData;
      if (toolCalls?.length)
        reply.toolCalls = toolCalls.map((call) => ({ ...call, name: mendName(call.name, request.tools) }));
      if (usage) reply.usage = withCost(usage, price);
      return reply;
    },
  };
}

/** The jitter spreads out callers that failed together, and never shortens what the provider asked for. */
function waitBefore(retry: number, askedMs: number): number {
  const half = Math.min(FIRST_BACKOFF_MS * 2 ** (retry - 1), LONGEST_BACKOFF_MS) / 2;
  return Math.ceil(Math.max(askedMs, half) + Math.random() * half);
}

function withCost(
  { inputTokens, outputTokens, totalTokens = 0 }: Usage,
  price: RemoteOptions["price"],
): ModelReply["usage"] {
  if (!price) return { inputTokens, outputTokens };
  const billedOutput = Math.max(outputTokens, totalTokens - inputTokens);
  return { inputTokens, outputTokens, cost: (inputTokens * price[0] + billedOutput * price[1]) / 1000 };
}
