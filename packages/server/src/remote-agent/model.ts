import type { Task } from "@a2a-js/sdk";
import type { Client } from "@a2a-js/sdk/client";
import { abortable, type Model, ModelError, type ModelReply, type ModelRequest, type ModelRun, messageOf } from "#core";
import { loadA2aClient } from "../peers.ts";
import { callsFor } from "./approval.ts";
import { type Bookmark, type Outgoing, opaqueId, outgoingOf } from "./outgoing.ts";
import { Remote, type RemoteOptions } from "./remote.ts";
import { RemoteTask, stateOf } from "./task.ts";

/** How long a cancellation may take, and how long a stopped request waits to learn which task to cancel. */
const CANCEL_MS = 5000;
const POLL_MS = { first: 50, longest: 2000 };
const ENDINGS = {
  failed: ["server", "failed"],
  canceled: ["server", "cancelled its task"],
  rejected: ["badRequest", "rejected the task"],
  unauthorized: ["auth", 'needs more authorization than "headers" give'],
} as const;

type Exchange = { client: Client; canStream: boolean; task: RemoteTask; signal: AbortSignal };

/** Answers each request with one A2A message, and follows its task until that ends or asks for something. */
export class RemoteModel implements Model {
  readonly id: string;
  /** Its tokens are on its own bill, so it uses none of a budget's tokens or cost. */
  readonly priced: boolean = true;
  readonly hasEffects: boolean = true;
  readonly #remote: Remote;
  readonly #name: string;

  constructor(options: RemoteOptions) {
    this.#remote = new Remote(options);
    this.#name = options.name;
    this.id = this.#remote.id;
  }

  redact(text: string): string {
    return this.#remote.redact(text);
  }

  async generate(request: ModelRequest, run: ModelRun): Promise<ModelReply> {
    await loadA2aClient();
    const remote = this.#remote;
    const { conversationId = crypto.randomUUID(), idempotencyKey = crypto.randomUUID() } = run;
    const outgoing = outgoingOf(request, opaqueId(conversationId, this.#name));
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), remote.timeoutMs);
    const signal = AbortSignal.any([run.signal, timeout.signal]);
    const task = new RemoteTask(run);
    let client: Client | undefined;
    try {
      const connection = await remote.connect(signal);
      client = connection.client;
      const exchange = { ...connection, task, signal };
      await deliver(exchange, outgoing, opaqueId(idempotencyKey));
      await poll(exchange);
    } catch (error) {
      // Cancelling would withdraw the question from the staff, and a resume can still collect their answer.
      if (task.awaitsStaff && timeout.signal.aborted)
        throw remote.error("timeout", `still waits for its own staff after ${remote.timeoutMs} ms. Resume later.`);
      if (client && signal.aborted && task.id) await cancel(client, task.id);
      run.signal.throwIfAborted();
      if (signal.aborted) throw remote.error("timeout", `gave no answer in ${remote.timeoutMs} ms. Raise "timeoutMs".`);
      throw error instanceof ModelError ? error : remote.error("server", `gave no answer: ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
    return this.#replyOf(task, outgoing);
  }

  #replyOf(task: RemoteTask, { conversation, contextId }: Outgoing): ModelReply {
    if (task.state in ENDINGS) {
      const [code, problem] = ENDINGS[task.state as keyof typeof ENDINGS];
      throw this.#remote.error(code, task.statusText ? `${problem}: ${task.statusText}` : `${problem}.`);
    }
    const toolCalls = task.state === "waiting" ? callsFor(task.id, task.statusData) : [];
    const taskId = task.state === "waiting" && toolCalls.length === 0 ? task.id : undefined;
    const providerData: Bookmark = { conversation, contextId: task.contextId || contextId, ...(taskId && { taskId }) };
    const usage = { inputTokens: 0, outputTokens: 0, cost: 0 };
    if (toolCalls.length > 0) return { content: null, toolCalls, providerData, usage };

    const { content, attachments } = task.reply;
    if (!content.trim() && attachments.length === 0)
      throw this.#remote.error(
        "badReply",
        taskId ? "waits for input, and does not say what." : "gave an empty answer.",
      );
    task.streamUpTo(content);
    return { content: content.trim() || "(See the attachment.)", attachments, providerData, usage };
  }
}

/** Sends the message, to the task that waits for it if that still does. */
async function deliver(exchange: Exchange, outgoing: Outgoing, messageId: string): Promise<void> {
  const { client, task, signal } = exchange;
  const [{ SendMessageRequest }] = await loadA2aClient();
  if (outgoing.abandoned) await cancel(client, outgoing.abandoned);

  const open = outgoing.taskId ? await findTask(exchange, outgoing) : undefined;
  const waiting = open && stateOf(open.status) === "waiting" ? open : undefined;
  // The remote's own staff have answered, or an earlier attempt of ours did.
  if (open && outgoing.isApproval && !waiting) return task.apply({ payload: { $case: "task", value: open } });
  if (waiting && !outgoing.isApproval) task.continueFrom(waiting);

  const { parts, contextId } = outgoing;
  const message = {
    messageId,
    role: "ROLE_USER",
    parts,
    contextId: waiting?.contextId ?? contextId,
    taskId: waiting?.id,
  };
  // Without a stream, only an early reply tells which task to cancel.
  const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: !exchange.canStream } });
  signal.throwIfAborted();
  await send(exchange, request, waiting);
  signal.throwIfAborted();
}

/** A task that the remote has forgotten cannot take an approval. Any other message can start a new one. */
function findTask({ client, signal }: Exchange, { taskId = "", isApproval }: Outgoing): Promise<Task | undefined> {
  return client.getTask({ id: taskId, tenant: "" }, { signal }).catch((error) => {
    if (isApproval || !/TaskNotFound/.test(error.name)) throw error;
    return undefined;
  });
}

/** Reads the reply's events. A stream that breaks after it has named its task is no failure: `poll` takes over. */
async function send(
  { client, canStream, task, signal }: Exchange,
  request: Parameters<Client["sendMessage"]>[0],
  waiting: Task | undefined,
): Promise<void> {
  const connection = new AbortController();
  let grace: ReturnType<typeof setTimeout> | undefined;
  const hangUp = () => {
    grace = setTimeout(() => connection.abort(), task.id ? 0 : CANCEL_MS);
  };
  signal.addEventListener("abort", hangUp);
  const options = { signal: connection.signal };
  try {
    if (!canStream) {
      // A waiting task that is returned at once may not have seen the answer yet, so that request blocks.
      if (request.configuration && waiting) request.configuration.returnImmediately = false;
      task.id = waiting?.id ?? "";
      const value = await client.sendMessage(request, options).catch((error) => {
        if (!signal.aborted) task.id = "";
        throw error;
      });
      return task.apply({ payload: "messageId" in value ? { $case: "message", value } : { $case: "task", value } });
    }
    for await (const event of client.sendMessageStream(request, options)) {
      task.apply(event);
      // The stream of a task that goes on opens with that task as it stood.
      const isStale = waiting && event.payload?.$case === "task" && task.state === "waiting";
      if (isStale) task.state = "working";
      if (signal.aborted || task.state !== "working") break;
    }
    if (!task.id && task.state === "working") throw new Error("its stream ended with no task and no message.");
  } catch (error) {
    if (!task.id) throw error;
  } finally {
    signal.removeEventListener("abort", hangUp);
    clearTimeout(grace);
    connection.abort();
  }
}

async function poll({ client, task, signal }: Exchange): Promise<void> {
  for (let ms = POLL_MS.first; task.state === "working"; ms = Math.min(2 * ms, POLL_MS.longest)) {
    await abortable(signal, () => new Promise((resolve) => setTimeout(resolve, ms)));
    const value = await client.getTask({ id: task.id, tenant: "" }, { signal });
    task.apply({ payload: { $case: "task", value } });
  }
}

/** Best effort: the task may have ended, or the remote may be gone. */
async function cancel(client: Client, id: string): Promise<void> {
  const signal = AbortSignal.timeout(CANCEL_MS);
  await client.cancelTask({ id, tenant: "", metadata: undefined }, { signal }).catch(() => {});
}
