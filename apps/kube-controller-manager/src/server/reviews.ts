import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { connect, type Client, type ConnectedClient } from '@kcm/core';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const TIMEOUT_MS = 10_000;
const MOST_REMEMBERED = 1024;
/** Anyone who reaches the port can cause a review, and must not flood the apiserver through us. */
const MOST_AT_ONCE = 8;
const MOST_WAITING = 256;

/** A client for the apiserver that vouches for our callers. As in Go, `--kubeconfig` plays no part. */
export async function delegate(kubeconfig: string): Promise<ConnectedClient | undefined> {
  if (kubeconfig) return connect({ kubeconfig, timeoutMs: TIMEOUT_MS });
  // A static pod has the variables, but no token.
  if (!process.env.KUBERNETES_SERVICE_HOST || !existsSync(POD_TOKEN)) return undefined;
  return connect({ env: { ...process.env, KUBECONFIG: undefined }, timeoutMs: TIMEOUT_MS });
}

/** Asks the apiserver for one kind of review, and remembers the answers for a while. */
export class Reviews<Status extends object> {
  readonly #answers = new LRUCache<string, Status>({ max: MOST_REMEMBERED });
  readonly #queue = new PQueue({ concurrency: MOST_AT_ONCE });

  constructor(
    private readonly client: Client,
    private readonly type: { readonly apiVersion: string; readonly kind: string },
    private readonly rememberMs: (status: Status) => number,
  ) {}

  async ask(spec: object): Promise<Status> {
    const key = createHash('sha256').update(JSON.stringify(spec)).digest('base64');
    const known = this.#answers.get(key);
    if (known) return known;
    if (this.#queue.size >= MOST_WAITING) throw new Error('too many reviews are waiting');
    return this.#queue.add(async () => this.#answers.get(key) ?? this.#send(key, spec));
  }

  async #send(key: string, spec: object): Promise<Status> {
    const path = `/apis/${this.type.apiVersion}/${this.type.kind.toLowerCase()}s`;
    const answer = await this.client.request({
      method: 'POST',
      path,
      body: { ...this.type, spec },
    });
    const { status } = answer as { status: Status };
    const ttl = Math.floor(this.rememberMs(status));
    if (ttl > 0) this.#answers.set(key, status, { ttl });
    return status;
  }
}
