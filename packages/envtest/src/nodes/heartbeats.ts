import { isAbsent, Leases, type Client, type Node } from '@kcm/core';

const NAMESPACE = 'kube-node-lease';

/** Renews one node's Lease, as its kubelet would. */
export class Heartbeat {
  #timer?: NodeJS.Timeout;
  #renewing?: Promise<void>;
  #renewedAt = Date.now();

  /** @param onLapse Called when a renewal follows missed ones, as after the machine slept. */
  constructor(
    private readonly client: Client,
    private readonly node: Node,
    private readonly periodMs: number,
    private readonly onLapse: () => Promise<unknown>,
  ) {}

  async start(): Promise<void> {
    this.#timer ??= setInterval(() => {
      this.#renewing ??= this.#beat();
    }, this.periodMs).unref();
    await this.#renew();
    this.#renewedAt = Date.now();
  }

  /** No renewal lands after this has resolved. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    await this.#renewing;
  }

  async #beat(): Promise<void> {
    try {
      await this.#renew();
      if (Date.now() - this.#renewedAt > 2 * this.periodMs) await this.onLapse();
      this.#renewedAt = Date.now();
    } catch {
      // Tests stop the apiserver on purpose. The next beat tries again.
    } finally {
      this.#renewing = undefined;
    }
  }

  async #renew(): Promise<void> {
    const { name, uid } = this.node.metadata;
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid }];
    const metadata = { namespace: NAMESPACE, name, ownerReferences };
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime };
    try {
      await this.client.patch(Leases, { namespace: NAMESPACE, name }, { metadata, spec });
    } catch (error) {
      if (!isAbsent(error, name)) throw error;
      await this.client.create(Leases, { metadata, spec });
    }
  }
}
