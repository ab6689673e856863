import { connect, type Socket } from 'node:net';
import { childOf } from '@kcm/core';

/** One client's connection, relayed below TLS so that it can go silent even to PINGs. */
export class Link {
  readonly inner: Socket;
  readonly #life = childOf(undefined);
  #silences = 0;

  constructor(
    readonly id: number,
    private readonly outer: Socket,
    port: number,
  ) {
    this.inner = connect({ host: '127.0.0.1', port, noDelay: true });
    for (const socket of [outer, this.inner]) {
      socket.on('error', () => {
        this.destroy();
      });
    }
    this.#join();
  }

  /** Aborts when the connection has gone. Node's HTTP/2 can miss that, and then never closes its streams. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  async silenceUntil(released: Promise<void>): Promise<void> {
    if (this.#silences++ === 0) {
      this.outer.unpipe();
      this.inner.unpipe();
    }
    await released;
    if (--this.#silences === 0) this.#join();
  }

  destroy(): void {
    this.outer.destroy();
    this.inner.destroy();
    this.#life.abort();
  }

  #join(): void {
    this.outer.pipe(this.inner).pipe(this.outer);
  }
}
