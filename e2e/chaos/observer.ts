import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { eventually } from '@kcm/envtest';
import { Promises, type Breach } from './promises.js';
import type { Timeline } from './timeline.js';
import { is, isLive, isReady, nameOf, readyIn, sizeOf, type Change, type Stored } from './world.js';

const KEYS = { key: btoa('/registry/'), range_end: btoa('/registry0') };
const OBSERVED =
  /^\/registry\/(configmaps|deployments|endpointslices|minions|namespaces|pods|replicasets|secrets|services\/specs|volumeattachments)\//;

interface EtcdEvent {
  readonly type?: 'DELETE';
  readonly kv: { readonly key: string; readonly value: string; readonly mod_revision: string };
}

/**
 * Reads every write from etcd itself. Watches of the apiserver lag behind one another and break when
 * it restarts. This is one stream in the true order, and shares no code with the program's client.
 */
export class Observer {
  readonly breaches: Breach[] = [];
  readonly promises: Promises;
  /** How many writes it has judged. */
  writes = 0;
  /** Rejects if the stream ends before `signal` aborts, since silence would pass for success. */
  readonly watching: Promise<void>;
  readonly #byKey = new Map<string, Stored>();
  #revision = 0;

  constructor(
    private readonly etcdUrl: string,
    deletedByUsers: ReadonlySet<string>,
    private readonly timeline: Timeline,
    private readonly signal: AbortSignal,
  ) {
    this.promises = new Promises(deletedByUsers);
    this.watching = this.#watch().catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  }

  /** Resolves when it has judged every write made before the call. */
  async catchUp(): Promise<void> {
    const answer = await json(await this.#post('kv/range', { key: KEYS.key }));
    const { revision } = (answer as { header: { revision: string } }).header;
    await eventually(() => this.#revision >= Number(revision));
  }

  async #watch(): Promise<void> {
    const input = await this.#post('watch', { create_request: { ...KEYS, start_revision: 1 } });
    for await (const line of createInterface({ input })) {
      const { result } = JSON.parse(line) as { result?: { events?: EtcdEvent[]; canceled?: true } };
      if (!result || result.canceled) throw new Error(`etcd ended the observer's watch: ${line}`);
      for (const event of result.events ?? []) this.#receive(event);
    }
    throw new Error("etcd closed the observer's watch");
  }

  #receive({ type, kv }: EtcdEvent): void {
    this.#revision = Number(kv.mod_revision);
    const key = atob(kv.key);
    if (!OBSERVED.test(key)) return;
    const before = this.#byKey.get(key);
    const after = type ? undefined : (JSON.parse(atob(kv.value)) as Stored);
    if (after) this.#byKey.set(key, after);
    else this.#byKey.delete(key);
    const change = { before, after, object: (after ?? before)! };
    this.writes++;
    this.timeline.note(`@${this.#revision}`, `${nameOf(change.object)} ${describe(change)}`);
    for (const breach of this.promises.judge(change)) {
      this.breaches.push(breach);
      this.timeline.note('BREACH', breach.detail);
    }
  }

  async #post(path: string, body: object): Promise<IncomingMessage> {
    const sent = request(`${this.etcdUrl}/v3/${path}`, { method: 'POST', signal: this.signal });
    const [response] = await once(sent.end(JSON.stringify(body)), 'response');
    return response as IncomingMessage;
  }
}

function describe(change: Change): string {
  if (!change.after) return 'is gone';
  const verb = !change.before ? 'is made' : isLive(change.after) ? 'changes' : 'is terminating';
  if (is('Pod', change)) return `${verb}: ${isReady(change.object) ? 'ready' : 'not ready'}`;
  if (is('EndpointSlice', change)) return `${verb}: ${readyIn(change.object).length} ready`;
  if (!is('Deployment', change) && !is('ReplicaSet', change)) return verb;
  const { metadata, status } = change.object;
  const generations = `generation ${status?.observedGeneration ?? 0}/${metadata.generation}`;
  return `${verb}: ${status?.availableReplicas ?? 0}/${sizeOf(change.object)}, ${generations}`;
}
