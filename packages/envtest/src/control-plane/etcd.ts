import { randomUUID } from 'node:crypto';
import { cp, rm } from 'node:fs/promises';
import { request, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Daemon } from './daemon.js';
import { onFreePort } from './ports.js';

const PROBE_TIMEOUT_MS = 5000;
/** With one member nothing dials this, so the kernel may choose the port. */
const PEER_URL = 'http://127.0.0.1:0';

/** A one-member etcd whose data is not meant to last. */
export class Etcd {
  url = '';
  readonly #name = randomUUID();
  readonly #dataDirectory: string;
  #daemon?: Daemon;

  constructor(
    private readonly program: string,
    private readonly directory: string,
  ) {
    this.#dataDirectory = join(directory, 'etcd');
  }

  get pid(): number | undefined {
    return this.#daemon?.pid;
  }

  start(signal?: AbortSignal): Promise<void> {
    return onFreePort(async (port) => {
      this.url = `http://127.0.0.1:${port}`;
      const flags = [
        `--name=${this.#name}`,
        `--data-dir=${this.#dataDirectory}`,
        `--listen-client-urls=${this.url}`,
        `--advertise-client-urls=${this.url}`,
        `--listen-peer-urls=${PEER_URL}`,
        '--unsafe-no-fsync',
        // A lone member still waits out an election.
        '--heartbeat-interval=50',
        '--election-timeout=250',
      ];
      this.#daemon = new Daemon(this.program, flags, this.directory);
      await this.#daemon.ready(() => this.#isOurs(), signal);
    });
  }

  async stop(): Promise<void> {
    await this.#daemon?.kill();
  }

  /** Copies the data as a crash would leave it, which etcd recovers from. */
  async snapshot(): Promise<string> {
    const copy = join(this.directory, `snapshot-${randomUUID()}`);
    const filter = (path: string): boolean => !path.endsWith('.tmp');
    await this.#daemon?.whileFrozen(() =>
      cp(this.#dataDirectory, copy, { recursive: true, filter }),
    );
    return copy;
  }

  async restore(snapshot: string, signal: AbortSignal): Promise<void> {
    await this.stop();
    await rm(this.#dataDirectory, { recursive: true });
    await cp(snapshot, this.#dataDirectory, { recursive: true });
    await this.start(signal);
  }

  /** A healthy answer is not enough: it could come from another test's etcd that won the port. */
  async #isOurs(): Promise<boolean> {
    const options = { method: 'POST', agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(`${this.url}/v3/cluster/member/list`, options, resolve).on('error', reject).end('{}');
    });
    return (await text(response)).includes(this.#name);
  }
}
