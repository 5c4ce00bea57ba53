import { checkOptions, isRecord, type RunOptions, rules, type Tool, targetOf, toolboxOf } from "#core";
import { CONNECTION_RULES, type ConnectionOptions } from "../cluster-config.ts";
import { type ServedThread, servedThreadOf, type ThreadAgent } from "./threads.ts";

/** The worker's `context` function makes the context, so it stands for whichever one the agents need. */
export type HostedRun = Omit<RunOptions, "context" | "hooks"> & { context: never };

/**
 * By name, functions that open a chat with `run` among its options, and return it. One is called again each time its
 * chat goes on, so it must make the same call for the same input, and do nothing else that matters.
 */
export type Chats = Record<string, (input: never, run: HostedRun) => PromiseLike<unknown>>;

/** Chats that the compiler knows nothing about. */
export type AnyChats = Record<string, (input: unknown) => PromiseLike<unknown>>;

/** A chat's name with the input that goes with it. */
type Submission<Served extends Chats> = {
  [Name in keyof Served & string]: { name: Name; input: Parameters<Served[Name]>[0] };
}[keyof Served & string];

type TurnSubmission<Name> = Name extends string ? { name: Name; input: unknown } : never;

/** The options of `startWorker`. */
export type WorkerOptions<Served extends Chats = AnyChats, ThreadName extends string = never> = ConnectionOptions & {
  /** By name, the functions that open the chats which it serves. */
  chats?: Served;
  /** By name, the agents whose threads it serves, each alone or with the options for its turns. */
  threads?: Record<ThreadName, ThreadAgent | ServedThread>;
  /** The real tools behind each `remoteTool` that names this worker's `taskQueue`. */
  tools?: readonly Tool[];
  /** Makes the `context` for tools and hooks, each time this worker starts or resumes a chat. */
  context?(chat: { chatId: string } & (Submission<Served> | TurnSubmission<NoInfer<ThreadName>>)): unknown;
  /** How many chats it works on at once. 100 by default. One that is waiting does not count. */
  maxChats?: number;
  /** How long steps in progress have to finish when it stops. 25,000 by default. */
  drainMs?: number;
  /** A pino logger for the chats. */
  logger?: RunOptions["logger"];
};

export type WorkerConfig = Pick<WorkerOptions, "context" | "logger"> & {
  chats: Chats;
  threads: Record<string, ServedThread>;
  /** False for a worker that only holds tools. */
  runsChats: boolean;
  tools: ReadonlyMap<string, Tool>;
  maxChats: number;
  drainMs: number;
};

const RULES: Record<keyof WorkerOptions, rules.Rule> = {
  ...CONNECTION_RULES,
  chats: rules.rule(
    "functions by name, such as { support: (message, run) => agent.run(message, run) }",
    (value) => isRecord(value) && Object.values(value).every((open) => typeof open === "function"),
  ),
  threads: rules.rule(
    "agents by name, such as { support: agent }",
    (value) => isRecord(value) && !("thread" in value && typeof value.thread === "function"),
  ),
  tools: rules.list,
  context: rules.callback,
  maxChats: rules.rule("a whole number, 1 or more", (value) => Number.isInteger(value) && (value as number) >= 1),
  drainMs: rules.milliseconds(0),
  logger: rules.logger,
};

export function workerConfigOf<Served extends Chats, ThreadName extends string>(
  options: WorkerOptions<Served, ThreadName>,
): WorkerConfig {
  checkOptions("startWorker()", options, RULES, ["store"]);
  const { chats = {}, tools = [], context, logger, maxChats = 100, drainMs = 25_000 } = options;
  const threads = Object.fromEntries(
    Object.entries(options.threads ?? {}).map(([name, given]) => [name, servedThreadOf(name, given)]),
  );
  const runsChats = Object.keys({ ...chats, ...threads }).length > 0;
  if (!runsChats && tools.length === 0)
    throw new TypeError('startWorker() has nothing to serve. Give it "chats", "threads" or "tools".');
  // On the chats' queue, it would take their work and fail it.
  if (!runsChats && options.taskQueue === undefined)
    throw new TypeError('A worker with only "tools" needs the "taskQueue" that their remoteTool() names.');
  const held = toolboxOf(tools).tools;
  const remote = tools.find((tool) => targetOf(tool).queue !== undefined);
  if (remote)
    throw new TypeError(`startWorker(): "${remote.name}" is a remoteTool(). "tools" takes the real one, from tool().`);
  return { chats, threads, runsChats, tools: held, context, logger, maxChats, drainMs };
}
