/** A request that is turned down. Its message is meant for the client, and each protocol gives it its own form. */
export class Refusal extends Error {
  /** The HTTP status that fits. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
