/** A running worker, as `startWorker` gives it. */
export type ClusterWorker = {
  /** Drains, as it does on SIGTERM or SIGINT: steps in progress finish, and their chats go on at other workers. */
  stop(): Promise<void>;
  /** Resolves once it has drained, and rejects if it broke down. */
  readonly stopped: Promise<void>;
};
