import { createHash } from 'node:crypto';
import { keyOf } from '../api/keys.js';
import type { KubeObject, ObjectName, WholeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { isRecord, own } from '../api/values.js';
import type { Informer } from '../cache/informer.js';
import { stringifyJson } from '../codec/json.js';
import type { PlannedWrite } from './planned-write.js';

const FEWEST_TO_SWEEP = 256;

type Plan = Pick<PlannedWrite, 'resource' | 'subresource' | 'namespace' | 'name' | 'body'>;

/** One apply, and what the server made of it. */
interface Application {
  readonly request: string;
  readonly outcome: string;
  /** Kept only where no cache has the whole object to answer with. */
  readonly answer?: WholeObject;
}

interface Applied {
  readonly view: View;
  readonly at: ObjectName;
  readonly bySubresource: Map<string | undefined, Application>;
}

/**
 * What one controller last applied to each object that it watches. An apply is needless if it repeats
 * that request and the cache still shows that outcome. The cache is compared with the server's answer
 * and never with the request, which defaults and webhooks change.
 */
export class Applications {
  readonly #objects = new Map<string, Applied>();
  #sweepAt = FEWEST_TO_SWEEP;

  constructor(private readonly informersFor: (view: View, at: ObjectName) => Informer[]) {}

  /** The object as it stands, if this apply would not change it. */
  unchangedBy(plan: Plan & ObjectName): WholeObject | undefined {
    const last = this.#objects.get(idOf(plan))?.bySubresource.get(plan.subresource);
    if (last?.request !== digest(plan.body)) return undefined;
    const { cached, isWhole } = this.#cached(plan.resource, plan);
    if (!cached) return undefined;
    if (isWhole) return outcomeIn(cached, plan) === last.outcome ? cached : undefined;
    // A projection does not show what a new version has changed.
    const isSame = cached.metadata.resourceVersion === last.answer?.metadata.resourceVersion;
    return isSame ? last.answer : undefined;
  }

  note(plan: Plan & ObjectName, answer: WholeObject): void {
    const { resource: view, namespace, name } = plan;
    const informers = this.informersFor(view, plan);
    // Any other subresource answers with a type of its own.
    if (informers.length === 0 || (plan.subresource ?? 'status') !== 'status') return;
    if (this.#objects.size >= this.#sweepAt) this.#sweep();
    const applied = this.#objects.get(idOf(plan)) ?? {
      view,
      at: { namespace, name },
      bySubresource: new Map<string | undefined, Application>(),
    };
    this.#objects.set(idOf(plan), applied);
    applied.bySubresource.set(plan.subresource, {
      request: digest(plan.body),
      outcome: outcomeIn(answer, plan),
      ...(!informers.some(holdsWhole(view)) && { answer: structuredClone(answer) }),
    });
  }

  /** Called before any write, since the cache will not show it for a while. */
  forget(plan: Plan & Pick<PlannedWrite, 'verb'>): void {
    if (this.#objects.size === 0) return;
    const { name } = plan;
    if (name === undefined) this.#objects.clear();
    else if (plan.verb !== 'delete' && plan.subresource === 'status') {
      this.#objects.get(idOf({ ...plan, name }))?.bySubresource.delete('status');
    } else this.#objects.get(idOf({ ...plan, name }))?.bySubresource.delete(undefined);
  }

  #cached(view: View, at: ObjectName): { cached?: WholeObject; isWhole: boolean } {
    const informers = this.informersFor(view, at).filter(({ store }) => store.get(at));
    const whole = informers.find(holdsWhole(view));
    const cached = (whole ?? informers[0])?.store.get(at) as WholeObject | undefined;
    return { cached, isWhole: whole !== undefined };
  }

  #sweep(): void {
    for (const [id, { view, at }] of this.#objects) {
      if (!this.#cached(view, at).cached) this.#objects.delete(id);
    }
    this.#sweepAt = Math.max(FEWEST_TO_SWEEP, 2 * this.#objects.size);
  }
}

function idOf(plan: Plan & ObjectName): string {
  return `${plan.resource.id} ${keyOf(plan)}`;
}

function holdsWhole({ version }: View): (informer: Informer) => boolean {
  return ({ view }) => !view.shape.fields && view.version === version;
}

/**
 * The parts of an object that an apply can decide. Of the labels and annotations that is its own.
 * The rest counts whole, since only the server knows which maps and lists are merged.
 */
function outcomeIn(object: KubeObject, { body, subresource }: Plan): string {
  const { metadata, status, ...rest } = object as KubeObject & Record<string, unknown>;
  const applied = body as { readonly metadata: object };
  const ownMetadata = Object.entries(applied.metadata).map(([name, wanted]) => {
    const value = own<unknown>({ ...metadata }, name);
    if (!isRecord(wanted) || !isRecord(value)) return [name, value] as const;
    const keys = Object.keys(wanted);
    return [name, Object.fromEntries(keys.map((key) => [key, own(value, key)]))] as const;
  });
  const isStatus = subresource === 'status';
  return digest({
    ...(!isStatus && rest),
    ...((isStatus || 'status' in body) && { status }),
    metadata: { ...Object.fromEntries(ownMetadata), uid: metadata.uid },
  });
}

/** It ignores the order of keys, which the server changes, and with a stack of its own it takes any depth. */
function digest(root: unknown): string {
  const parts: string[] = [];
  for (const pending = [root]; pending.length > 0;) {
    const value = pending.pop();
    if (typeof value !== 'object' || value === null || 'toJSON' in value) {
      parts.push(stringifyJson(value ?? null));
      continue;
    }
    const fields = value as Record<string, unknown>;
    const keys = Object.keys(fields).filter((key) => fields[key] !== undefined);
    parts.push(`${Array.isArray(value) ? 'list' : 'map'}${JSON.stringify(keys.sort())}`);
    for (const key of keys) pending.push(fields[key]);
  }
  return createHash('sha256').update(parts.join()).digest('base64');
}
