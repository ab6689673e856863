/** Configuration that cannot work. The message is one line that names the cause. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

/** A request that got no complete answer. */
export class NetworkError extends Error {
  override readonly name = 'NetworkError';
  /** False when the server certainly did not act on the request. */
  readonly sent: boolean;

  constructor(message: string, options: { sent: boolean; cause?: unknown }) {
    super(message, { cause: options.cause });
    this.sent = options.sent;
  }
}
