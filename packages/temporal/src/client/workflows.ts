import { setTimeout as sleep } from "node:timers/promises";
import {
  ApplicationFailure,
  CancelledFailure,
  Client,
  Connection,
  TerminatedFailure,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from "@temporalio/client";
import { JournalError } from "#core";
import { ClusterError, type ClusterErrorCode } from "../cluster-error.ts";
import { type Place, unreachable } from "../place.ts";
import { type Fault, WAKE, WORKFLOW, type WorkflowInput, workflowIdOf } from "../protocol.ts";
import { checkQueue } from "./check-queue.ts";
import { Retries } from "./retries.ts";
import { linked } from "./signals.ts";

const LONGEST_ROUND_MS = 15_000;

type Failure = { cause: Error; aborted: boolean };
type Limits = { patienceMs: number; heartbeatTimeoutMs: number };

/** All that a client asks of Temporal: one workflow for each chat. */
export class Workflows {
  readonly close: () => Promise<void>;
  readonly #client: Client;
  readonly #place: Place;
  readonly #limits: Limits;

  static async connect(place: Place, limits: Limits): Promise<Workflows> {
    const { namespace } = place;
    const retries = new Retries();
    const connection = Connection.lazy({ ...place.connection, interceptors: [retries.interceptor] });
    const close = () => retries.stop().then(() => connection.close());
    try {
      await connection.ensureConnected();
      await connection.workflowService.describeNamespace({ namespace });
    } catch (cause) {
      await close();
      throw unreachable(place, cause);
    }
    return new Workflows(new Client({ connection, namespace }), place, limits, close);
  }

  private constructor(client: Client, place: Place, limits: Limits, close: () => Promise<void>) {
    this.close = close;
    this.#client = client;
    this.#place = place;
    this.#limits = limits;
  }

  /** Does nothing if the chat has ever had a workflow. */
  async startOnce(chatId: string): Promise<void> {
    const options = { ...this.#startOptions(chatId), workflowIdReusePolicy: "REJECT_DUPLICATE" } as const;
    await this.#client.workflow.start(WORKFLOW, options).catch(this.#ignoring(WorkflowExecutionAlreadyStartedError));
  }

  async startOrWake(chatId: string): Promise<void> {
    const options = { ...this.#startOptions(chatId), signal: WAKE, signalArgs: [] };
    await this.#client.workflow.signalWithStart(WORKFLOW, options).catch(this.#ignoring());
  }

  async wake(chatId: string): Promise<void> {
    await this.#handle(chatId).signal(WAKE).catch(this.#ignoring(WorkflowNotFoundError));
  }

  async cancel(chatId: string, signal: AbortSignal): Promise<void> {
    await this.#handle(chatId).cancel().catch(this.#ignoring(WorkflowNotFoundError));
    await this.ending(chatId, signal).catch((error) => {
      if (error?.code !== "noWorker") throw error;
      // A cancellation needs a worker. Left waiting for one, the workflow would swallow a later resume.
      return this.#handle(chatId).terminate("Cancelled with no worker.").catch(this.#ignoring(WorkflowNotFoundError));
    });
  }

  /** Waits until the chat has no running workflow. Gives the failure of its last one, if Temporal knows of any. */
  async ending(chatId: string, signal: AbortSignal): Promise<Failure | undefined> {
    try {
      while (!(await this.#hasEnded(chatId, signal))) await checkQueue(this.#client, chatId, this.#limits.patienceMs);
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ClusterError) throw error;
      if (error instanceof WorkflowFailedError) return failureOf(error.cause ?? error);
      return this.#ignoring(WorkflowNotFoundError)(error);
    }
  }

  /** Waits a while, under a signal of its own: the SDK leaves a listener on it for each request. */
  async #hasEnded(chatId: string, signal: AbortSignal): Promise<boolean> {
    const round = linked([signal]);
    const ms = Math.min(this.#limits.patienceMs / 2, LONGEST_ROUND_MS);
    try {
      const ended = this.#client.withAbortSignal(round.signal, () => this.#handle(chatId).result());
      return await Promise.race([ended.then(() => true), sleep(ms, false, { signal: round.signal })]);
    } finally {
      round.end();
    }
  }

  #handle(chatId: string) {
    return this.#client.workflow.getHandle(workflowIdOf(chatId));
  }

  #startOptions(chatId: string) {
    const input: WorkflowInput = { chatId, heartbeatTimeoutMs: this.#limits.heartbeatTimeoutMs };
    return { workflowId: workflowIdOf(chatId), taskQueue: this.#place.taskQueue, args: [input] };
  }

  #ignoring(expected?: new (...args: never[]) => Error): (error: unknown) => undefined {
    return (error) => {
      if (!(expected && error instanceof expected)) throw unreachable(this.#place, error);
    };
  }
}

function failureOf(failure: Error): Failure {
  if (failure instanceof CancelledFailure || failure instanceof TerminatedFailure)
    return { cause: new Error("The chat was cancelled."), aborted: true };
  return { cause: failure instanceof ApplicationFailure ? errorIn(failure) : failure, aborted: false };
}

/** Rebuilds the error that a worker met. */
function errorIn({ type, message, details, stack }: ApplicationFailure): Error {
  const { code } = (details?.[0] ?? {}) as Partial<Fault>;
  if (type === "JournalError") return new JournalError(code as JournalError["code"], message);
  if (type === "ClusterError") return new ClusterError(code as ClusterErrorCode, message);
  return Object.assign(new Error(message), { name: type, stack }, code && { code });
}
