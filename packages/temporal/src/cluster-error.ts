/** Why a cluster failed. More codes may be added. */
export type ClusterErrorCode = "unknownName" | "unknownTool" | "noWorker" | "notRunning" | "idTaken" | "unreachable";

/** A failure of the cluster itself, such as a queue with no worker. A chat's own failure is a `ChatError`. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
  readonly code: ClusterErrorCode;

  constructor(code: ClusterErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function idTaken(chatId: string, otherQueue: string): ClusterError {
  const problem = `A chat with the id "${chatId}" is running on the task queue "${otherQueue}", from another store`;
  return new ClusterError("idTaken", `${problem}. Use another id, or give each application a namespace of its own.`);
}
