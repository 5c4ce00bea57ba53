import type { ModelErrorCode } from "#core";
import type { Tokens } from "./tokens.ts";

type Details = {
  status?: number;
  providerCode?: string;
  /** The field of the request that the provider blames. */
  param?: string;
  retryAfterMs?: number;
  /** The provider's own verdict, which wins over the code's. */
  shouldRetry?: boolean;
  /** The part of the message that is in the provider's words, and so may repeat the chat. */
  quote?: string;
  /** What the model said in place of a reply. */
  refusal?: string;
};

/** What went wrong in one attempt. It may quote the provider, so only its redacted `ModelError` reaches users. */
export class Fault extends Error {
  readonly code: ModelErrorCode;
  readonly details: Details;
  /** What the attempt is billed for all the same. */
  tokens?: Tokens;

  constructor(code: ModelErrorCode, message: string, details: Details = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

/** For each cause: how often another attempt is worth making, and what the user can do when none is left. */
export const CAUSES: Record<ModelErrorCode, { retries: number; advice?: string }> = {
  auth: { retries: 0, advice: "Check the API key, and that it belongs to this endpoint." },
  quota: { retries: 0, advice: "Check the account's quota and billing." },
  rateLimit: { retries: Infinity, advice: "Try later, or raise maxRetries." },
  contextLength: { retries: 0, advice: "Shorten the history, or use a model or a plan that takes larger requests." },
  badRequest: { retries: 0 },
  server: { retries: Infinity },
  connection: { retries: Infinity, advice: "Check that the server is running and that its address is right." },
  // Each stall costs a whole timeout, so a second one ends the request.
  timeout: { retries: 1, advice: "If the model is only slow, raise timeoutMs." },
  badReply: { retries: Infinity },
  tooLarge: { retries: 0 },
  truncated: { retries: 0, advice: "Raise maxTokens or the server's context size, or ask for less." },
  filtered: { retries: 0 },
};

export function endedEarly(): Fault {
  return new Fault("badReply", "the stream ended before the reply was complete");
}

export function tooLarge(maxBytes: number): Fault {
  return new Fault("tooLarge", `the reply is larger than ${maxBytes} bytes, the limit that maxReplyBytes sets`);
}
