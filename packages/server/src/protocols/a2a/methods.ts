// A2A's methods for one request. The SDK's own handler keeps tasks in a store of its own, and here they are turns.
import type {
  AgentCard,
  ListTasksRequest,
  ListTasksResponse,
  Message,
  SendMessageRequest,
  StreamResponse,
  Task,
} from "@a2a-js/sdk";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import { type Answer, isRecord } from "#core";
import { approvalOf, checkMessageId, checkQuestionId, inputOf, newThreadId, type SentFile } from "../../input.ts";
import type { Settings, User } from "../../options.ts";
import type { A2aSdk } from "../../peers.ts";
import { Refusal } from "../../refusal.ts";
import { forEachThread } from "../../turns/list.ts";
import { ServedThread } from "../../turns/served-thread.ts";
import type { Turn } from "../../turns/turn.ts";
import { follow, isOver, viewOf } from "../../turns/view.ts";
import { readTaskId, taskOf, updatesOf } from "./tasks.ts";

type Found = { thread: ServedThread; turn: Turn };

const MAX_PAGE_SIZE = 100;

export class Methods implements A2ARequestHandler {
  /** What a method threw. The SDK would send any error's message to the client. */
  failure: { error: unknown } | undefined;
  readonly #sdk: A2aSdk;
  readonly #settings: Settings;
  readonly #user: User;
  readonly #card: AgentCard;
  readonly #signal: AbortSignal;

  constructor(sdk: A2aSdk, settings: Settings, user: User, card: AgentCard, signal: AbortSignal) {
    this.#sdk = sdk;
    this.#settings = settings;
    this.#user = user;
    this.#card = card;
    this.#signal = signal;
  }

  async getAgentCard(): Promise<AgentCard> {
    return this.#card;
  }

  sendMessage({ message, configuration }: SendMessageRequest): Promise<Task> {
    return this.#noted(async () => {
      const found = await this.#send(message);
      if (!configuration?.returnImmediately)
        for await (const _ of follow(found.thread, found.turn, { signal: this.#signal }));
      return this.#taskOf(found, configuration?.historyLength);
    });
  }

  async *sendMessageStream({ message }: SendMessageRequest): AsyncGenerator<StreamResponse, void, undefined> {
    yield* this.#stream(await this.#send(message), { waitsForStaff: false });
  }

  async *resubscribe({ id }: { id: string }): AsyncGenerator<StreamResponse, void, undefined> {
    const found = await this.#find(id);
    if (isOver(found.turn.outcome.status) && !found.thread.isUndelivered(found.turn))
      throw new this.#sdk.UnsupportedOperationError("The task is over. Read it with GetTask.");
    yield* this.#stream(found, { waitsForStaff: true });
  }

  getTask({ id, historyLength }: { id: string; historyLength?: number }): Promise<Task> {
    return this.#noted(async () => this.#taskOf(await this.#find(id), historyLength));
  }

  cancelTask({ id }: { id: string }): Promise<Task> {
    return this.#noted(async () => {
      const { thread, key } = this.#threadOf(id);
      // One that is stopped while it is queued never reaches the store.
      const before = (await thread.turns()).find((turn) => turn.key === key);
      await thread.stop(key);
      const found = before?.isStored === false ? { thread, turn: before } : await this.#find(id);
      if (found.turn.outcome.status !== "stopped") throw new this.#sdk.TaskNotCancelableError("The task is over.");
      return this.#taskOf(found);
    });
  }

  listTasks(request: ListTasksRequest): Promise<ListTasksResponse> {
    return this.#noted(async () => {
      const { contextId, status, pageSize = 50, pageToken, statusTimestampAfter, includeArtifacts } = request;
      const [start, after] = [Number(pageToken), statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0];
      if (!(pageSize >= 1 && pageSize <= MAX_PAGE_SIZE))
        throw new Refusal(400, `"pageSize" must be from 1 to ${MAX_PAGE_SIZE}.`);
      if (!Number.isInteger(start) || start < 0) throw new Refusal(400, '"pageToken" must be an earlier page\'s.');
      if (Number.isNaN(after)) throw new Refusal(400, '"statusTimestampAfter" must be an ISO 8601 time.');

      const all: { at: number; task: Task }[] = [];
      const addTasksOf = async (thread: ServedThread) => {
        for (const turn of (await thread.history()).filter(({ at }) => at > after).reverse()) {
          const task = await this.#taskOf({ thread, turn }, request.historyLength);
          if (!status || task.status?.state === status)
            all.push({ at: turn.at, task: includeArtifacts ? task : { ...task, artifacts: [] } });
        }
      };
      if (contextId) await addTasksOf(new ServedThread(this.#settings, this.#user, contextId));
      else await forEachThread(this.#settings, this.#user, addTasksOf);
      const end = start + pageSize;
      const tasks = all
        .sort((a, b) => b.at - a.at || a.task.contextId.localeCompare(b.task.contextId))
        .slice(start, end)
        .map(({ task }) => task);
      return { tasks, nextPageToken: end < all.length ? `${end}` : "", pageSize, totalSize: all.length };
    });
  }

  async getAuthenticatedExtendedAgentCard(): Promise<never> {
    throw new this.#sdk.UnsupportedOperationError("This agent has no extended card.");
  }

  createTaskPushNotificationConfig = (): Promise<never> => this.#noPush();
  getTaskPushNotificationConfig = (): Promise<never> => this.#noPush();
  listTaskPushNotificationConfigs = (): Promise<never> => this.#noPush();
  deleteTaskPushNotificationConfig = (): Promise<never> => this.#noPush();

  async #noPush(): Promise<never> {
    throw new this.#sdk.PushNotificationNotSupportedError(
      "This agent sends no push notifications. Use SubscribeToTask.",
    );
  }

  async #send(message: Message | undefined): Promise<Found> {
    if (message?.role !== this.#sdk.Role.ROLE_USER) throw new Refusal(400, 'Send a "message" with the role ROLE_USER.');
    const { messageId, contextId, taskId } = message;
    const named = taskId ? this.#threadOf(taskId) : undefined;
    if (named && contextId && named.thread.threadId !== contextId)
      throw new Refusal(400, "The task is of another context.");
    const threadId = contextId || newThreadId(this.#user, checkMessageId(messageId));
    const thread = named?.thread ?? new ServedThread(this.#settings, this.#user, threadId);

    const { texts, files, answers } = contentsOf(message);
    if (answers.size > 0) return { thread, turn: await thread.answer(answers) };
    const input = inputOf(texts, files, this.#settings, this.#user);
    if (named) await this.#checkOpen(thread, named.key, messageId);
    return { thread, turn: await thread.send(messageId, input) };
  }

  /** A task that is over takes no message, unless staff or this very message ended it, which its client cannot know. */
  async #checkOpen(thread: ServedThread, key: string, messageId: string): Promise<void> {
    const turns = await thread.turns();
    const turn = turns.find((each) => each.key === key);
    if (!turn) throw new this.#sdk.TaskNotFoundError("There is no such task.");
    if (isOver(turn.outcome.status) && !turn.reply.hasPaused && !turns.some((each) => each.key === messageId))
      throw new this.#sdk.UnsupportedOperationError("The task is over. Send the message with its contextId alone.");
  }

  #threadOf(taskId: string): { thread: ServedThread; key: string } {
    const named = readTaskId(taskId);
    if (!named) throw new this.#sdk.TaskNotFoundError("There is no such task.");
    return { thread: new ServedThread(this.#settings, this.#user, named.threadId), key: named.key };
  }

  async #find(taskId: string): Promise<Found> {
    const { thread, key } = this.#threadOf(taskId);
    const turn = await thread.rejoin(key);
    if (!turn) throw new this.#sdk.TaskNotFoundError("There is no such task.");
    return { thread, turn };
  }

  async #taskOf({ thread, turn }: Found, historyLength?: number): Promise<Task> {
    const task = this.#sdk.Task.fromJSON(taskOf(thread.threadId, turn, await viewOf(thread, turn)));
    return historyLength === 0 ? { ...task, history: [] } : task;
  }

  async *#stream(
    { thread, turn }: Found,
    { waitsForStaff }: { waitsForStaff: boolean },
  ): AsyncGenerator<StreamResponse, void, undefined> {
    const views = follow(thread, turn, { signal: this.#signal, waitsForStaff });
    for await (const update of updatesOf(thread.threadId, turn, views)) yield this.#sdk.StreamResponse.fromJSON(update);
  }

  #noted<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error) => {
      this.failure = { error };
      throw error;
    });
  }
}

function jsonOf(data: unknown): string {
  try {
    return JSON.stringify(data);
  } catch {
    throw new Refusal(400, 'A part\'s "data" is nested too deeply.');
  }
}

/** Data that is no answer is given to the model as JSON. */
function contentsOf({ parts }: Message): { texts: string[]; files: SentFile[]; answers: Map<string, Answer> } {
  const [texts, files, answers] = [[] as string[], [] as SentFile[], new Map<string, Answer>()];
  for (const { content, mediaType, filename: name } of parts) {
    if (!content) throw new Refusal(400, 'Each part needs "text", "raw", "url" or "data".');
    if (content.$case === "text") texts.push(content.value);
    else if (content.$case === "raw") files.push({ mediaType, name, data: content.value.toString("base64") });
    else if (content.$case === "url") files.push({ mediaType, name, url: content.value });
    else if (!isRecord(content.value) || content.value.type !== "approval-response") texts.push(jsonOf(content.value));
    else {
      const { type: _, id, ...answer } = content.value;
      answers.set(checkQuestionId(id), approvalOf(answer));
    }
  }
  return { texts, files, answers };
}
