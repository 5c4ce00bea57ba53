import {
  type ConversableAgent,
  checkOptions,
  checkRunOptions,
  isRecord,
  preview,
  type Question,
  RUN_RULES,
  type RunOptions,
  rules,
  type Store,
} from "#core";

/** Whoever sent a request. `context` reaches the turn's tools and hooks, and is never stored. */
export type User<Context = unknown> = { userId: string } & (undefined extends Context
  ? { context?: Context }
  : { context: Context });

/** A question that a turn has paused at. */
export type WaitingQuestion = {
  question: Question;
  /** The thread's id in the store, which `answerQuestion` and the inspector go by. */
  chatId: string;
  /** The client's own id for the thread. */
  threadId: string;
  /** Whose thread it is. */
  user: User;
};

/** What every handler takes. */
export type HandlerOptions<Context = unknown> = {
  /** Holds the threads. Handlers that are given the same object share their running turns. */
  store: Store;
  /** Says who sent a request. If it returns nothing, the request is refused with 401. */
  authenticate(request: Request): User<Context> | null | undefined | Promise<User<Context> | null | undefined>;
  /** Whether a user may answer a question in their own thread. By default nobody may, and the question waits for staff. */
  mayAnswer?(user: User<Context>, question: Question): boolean | Promise<boolean>;
  /** Called when a turn pauses, once for each new question, so that staff can be told. */
  onQuestion?(waiting: WaitingQuestion): unknown;
  /** Sends tool calls, their results and the messages of inner chats. */
  showTools?: boolean;
  /** Streams what models write while they reason, at any depth. */
  showReasoning?: boolean;
  /** Says why a turn failed. That may name your endpoints, so keep it for development. */
  showErrors?: boolean;
  /**
   * Sends the text of an agent with its own tools only once it is known to be the answer, and not as it is written.
   * Off by default, except in A2A without `showTools`.
   */
  holdDrafts?: boolean;
  /** Whether a client may attach a file by this address, which the model's host would fetch. By default none. */
  allowAttachmentUrl?(url: URL, user: User<Context>): boolean;
  /** The largest request body. 4 MiB by default. */
  maxBodyBytes?: number;
  /** How many turns one user may have running or queued in this process. 8 by default. */
  maxTurnsPerUser?: number;
  /** What one turn may spend. 50 model requests by default. */
  budget?: RunOptions["budget"];
  /** The first value of each new thread's state, which is the JSON that tools share. `{}` by default. */
  state?: unknown;
  /** Checks on the messages, calls and results of every turn. */
  hooks?: RunOptions["hooks"];
  /** A pino logger. It also gets the cause of a turn that fails. */
  logger?: RunOptions["logger"];
  /** Keeps this agent's threads apart from others in the store. The agent's name by default, so set it before a rename. */
  namespace?: string;
};

/** A handler's agent and options, with the defaults filled in. */
export type Settings = HandlerOptions &
  Required<Pick<HandlerOptions, "maxBodyBytes" | "maxTurnsPerUser" | "namespace">> & { agent: ConversableAgent };

const DEFAULT_BUDGET = { requests: 50 };

const RULES: Record<keyof HandlerOptions, rules.Rule> = {
  store: RUN_RULES.store,
  authenticate: rules.rule("a function that gives a request's { userId }", (value) => typeof value === "function"),
  mayAnswer: rules.callback,
  onQuestion: rules.callback,
  showTools: rules.flag,
  showReasoning: rules.flag,
  showErrors: rules.flag,
  holdDrafts: rules.flag,
  allowAttachmentUrl: rules.callback,
  maxBodyBytes: rules.wholeNumber(1),
  maxTurnsPerUser: rules.wholeNumber(1),
  budget: rules.anything,
  state: rules.anything,
  hooks: rules.anything,
  logger: rules.anything,
  namespace: rules.name,
};

/** Checks a handler's arguments. `own` are the rules of the options that only its protocol has. */
export function settingsOf<Context>(
  owner: string,
  agent: ConversableAgent,
  options: HandlerOptions<Context>,
  own: Record<string, rules.Rule> = {},
): Settings {
  if (!isRecord(agent) || typeof agent.thread !== "function")
    throw new TypeError(`${owner} takes an agent or a group's manager first, not ${preview(agent)}.`);
  checkOptions(owner, options, { ...RULES, ...own }, ["store", "authenticate"]);
  const { budget = DEFAULT_BUDGET, hooks, logger } = options;
  checkRunOptions(owner, { budget, hooks, logger });
  // Opening a thread checks its state, and touches no store.
  agent.thread({ state: options.state });
  const { maxBodyBytes = 4 * 1024 * 1024, maxTurnsPerUser = 8, namespace = agent.name } = options;
  return { ...(options as HandlerOptions), agent, budget, maxBodyBytes, maxTurnsPerUser, namespace };
}
