import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { childOf } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { describe } from './describe.js';
import { Milestones } from './milestones.js';
import { Promises, type Breach } from './promises.js';
import type { Timeline } from './timeline.js';
import { nameOf, type Change, type Stored, type World } from './world.js';

const KEYS = { key: btoa('/registry/'), range_end: btoa('/registry0') };
const RESOURCES = [
  ...['configmaps', 'secrets', 'namespaces', 'resourcequotas', 'minions', 'leases'],
  ...['pods', 'replicasets', 'deployments', 'statefulsets', 'daemonsets', 'jobs', 'cronjobs'],
  ...['poddisruptionbudgets', 'services/specs', 'endpointslices'],
  ...['volumeattachments', 'persistentvolumes', 'persistentvolumeclaims'],
];
const OBSERVED = new RegExp(`^/registry/(${RESOURCES.join('|')})/`);
const LEADER_KEY = '/registry/leases/kube-system/kube-controller-manager';

interface EtcdEvent {
  readonly type?: 'DELETE';
  readonly kv: { readonly key: string; readonly value: string; readonly mod_revision: string };
}

interface Write extends Change {
  readonly key: string;
  readonly revision: number;
}

export interface ObserverContext {
  readonly deletedByUsers: ReadonlySet<string>;
  readonly timeline: Timeline;
  readonly signal: AbortSignal;
  /** Whether our program has sent a write to an object of that name since then. */
  readonly haveWeWritten: (name: string, sinceMs: number) => boolean;
}

/**
 * Reads every write from etcd itself. Watches of the apiserver lag behind one another and break when
 * it restarts. This is one stream in the true order, and shares no code with the program's client.
 */
export class Observer {
  readonly breaches: Breach[] = [];
  /** How many writes it has judged, and how many of them while Go's manager led. */
  readonly counts = { writes: 0, underGo: 0, breachesByGo: 0 };
  readonly milestones = new Milestones();
  /** Rejects if the stream ends before `signal` aborts, since silence would pass for success. */
  readonly failure: Promise<never>;
  #fail!: (error: unknown) => void;
  #promises: Promises;
  #log: Write[] = [];
  readonly #byKey = new Map<string, Stored>();
  #revision = 0;
  #goLeadsSinceMs?: number;
  #stream: AbortController;

  constructor(
    private etcdUrl: string,
    private readonly context: ObserverContext,
  ) {
    this.#promises = new Promises(context.deletedByUsers);
    this.failure = new Promise((_, reject) => (this.#fail = reject));
    this.#stream = this.#follow();
  }

  get world(): World {
    return this.#promises.world;
  }

  /** Resolves, to etcd's revision, when it has judged every write made before the call. */
  async catchUp(): Promise<number> {
    const response = await this.#post('kv/range', { key: KEYS.key }, this.context.signal);
    const { header } = (await json(response)) as { header: { revision: string } };
    await eventually(() => this.#revision >= Number(header.revision));
    return Number(header.revision);
  }

  /** Forgets the writes after `revision`, and goes on at the etcd whose URL `restore` resolves to. */
  async rewind(revision: number, restore: () => Promise<string>): Promise<void> {
    await this.catchUp();
    this.#stream.abort();
    this.etcdUrl = await restore();
    const kept = this.#log.filter((write) => write.revision <= revision);
    this.#promises = new Promises(this.context.deletedByUsers);
    this.#log = [];
    this.#byKey.clear();
    for (const write of kept) this.#judge(write);
    this.#promises.foreignBreaches.length = 0;
    this.#revision = revision;
    this.#stream = this.#follow();
  }

  #follow(): AbortController {
    const stream = childOf(this.context.signal);
    this.#watch(stream.signal).catch((error: unknown) => {
      if (!stream.signal.aborted) this.#fail(error);
    });
    return stream;
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const create_request = { ...KEYS, start_revision: this.#revision + 1 };
    const input = await this.#post('watch', { create_request }, signal);
    for await (const line of createInterface({ input })) {
      signal.throwIfAborted();
      const { result } = JSON.parse(line) as { result?: { events?: EtcdEvent[]; canceled?: true } };
      if (!result || result.canceled) throw new Error(`etcd ended the observer's watch: ${line}`);
      for (const event of result.events ?? []) this.#receive(event);
    }
    throw new Error("etcd closed the observer's watch");
  }

  #receive({ type, kv }: EtcdEvent): void {
    const { timeline } = this.context;
    const revision = (this.#revision = Number(kv.mod_revision));
    const key = atob(kv.key);
    if (!OBSERVED.test(key)) return;
    const before = this.#byKey.get(key);
    const after = type ? undefined : decode(kv.value);
    const object = (after ?? before)!;
    if (key === LEADER_KEY) this.#noteLeader(object as Stored<'Lease'>);
    const isForeign = this.#isForeign(object);
    const write = { key, revision, before, after, object, atMs: Date.now(), isForeign };
    if (object.kind !== 'Lease') {
      this.counts.writes++;
      this.counts.underGo += Number(isForeign);
      timeline.note(`@${revision}`, `${nameOf(object)} ${describe(write)}`);
    }
    if (!isForeign) this.milestones.count(write);
    for (const breach of this.#judge(write)) {
      this.breaches.push(breach);
      timeline.note('BREACH', breach.detail);
    }
    for (const { detail } of this.#promises.foreignBreaches.splice(0)) {
      this.counts.breachesByGo++;
      timeline.note('by Go', detail);
    }
  }

  #judge(write: Write): Breach[] {
    if (write.after) this.#byKey.set(write.key, write.after);
    else this.#byKey.delete(write.key);
    this.#log.push(write);
    return this.#promises.judge(write);
  }

  #noteLeader({ metadata, spec }: Stored<'Lease'>): void {
    const holder = spec?.holderIdentity;
    if (!holder) return;
    const isOurs = holder === metadata.annotations?.['kcm-ts/holder'];
    this.#goLeadsSinceMs = isOurs ? undefined : (this.#goLeadsSinceMs ?? performance.now());
  }

  /** etcd does not say who wrote. Under Go's Lease it was Go, unless we have written past the fence. */
  #isForeign({ metadata: { name } }: Stored): boolean {
    const sinceMs = this.#goLeadsSinceMs;
    return sinceMs !== undefined && !this.context.haveWeWritten(name, sinceMs);
  }

  async #post(path: string, body: object, signal: AbortSignal): Promise<IncomingMessage> {
    const sent = request(`${this.etcdUrl}/v3/${path}`, { method: 'POST', signal });
    const [response] = await once(sent.end(JSON.stringify(body)), 'response');
    return response as IncomingMessage;
  }
}

/** Every write is kept for a rewind, so the largest field goes. */
function decode(base64: string): Stored {
  const object = JSON.parse(atob(base64)) as Stored;
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
