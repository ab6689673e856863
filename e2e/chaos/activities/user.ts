import {
  isAbsent,
  isReady,
  Pods,
  type Client,
  type Clock,
  type Draft,
  type KubeObject,
  type Resource,
  type View,
  type WholeObject,
} from '@kcm/core';
import type { Random } from '../random.js';

export const namespace = 'chaos';
export const POLICIES = ['Background', 'Foreground', 'Orphan'] as const;
export type Policy = (typeof POLICIES)[number];
export type Step = () => Promise<unknown>;

/** A step that is most likely to do harm while the cache of one resource lags. */
export interface Race {
  readonly resource: string;
  readonly step: Step;
}

/** One part of the workload. It shares no object with another. */
export interface Activity {
  readonly populate?: Step;
  readonly steps: readonly Step[];
  readonly races?: readonly Race[];
}

/** All that the workload has of the world, so that it can also run on virtual time. */
export interface Setting {
  readonly client: Client;
  readonly clock: Clock;
  readonly random: Random;
  /** The nodes that have a kubelet. */
  readonly nodes: readonly string[];
  readonly note: (text: string) => void;
  /** Keeps volumes from detaching until the result is called. */
  readonly holdDetach?: () => () => void;
}

/** The requests that every activity makes, each noted in the timeline. */
export class User {
  /** The uids that it deleted. Any other deletion is a controller's. */
  readonly deleted = new Set<string>();
  #serial = 0;

  constructor(readonly setting: Setting) {}

  /** A name that has not been used. */
  name(prefix: string): string {
    return `${prefix}-${this.#serial++}`;
  }

  create<T extends WholeObject>(resource: Resource<T>, draft: NoInfer<Draft<T>>): Promise<T> {
    this.setting.note(`make ${resource.kind} ${draft.metadata.name}`);
    return this.setting.client.create(resource, draft);
  }

  /** Makes the object, or merges the draft into it. */
  async apply<T extends WholeObject>(resource: Resource<T>, draft: NoInfer<Draft<T>>) {
    const { client } = this.setting;
    const { namespace, name = '' } = draft.metadata;
    await client.patch(resource, { namespace, name }, draft).catch((error: unknown) => {
      if (!isAbsent(error, name)) throw error;
      return client.create(resource, draft);
    });
  }

  async delete(view: View, { metadata }: KubeObject, propagationPolicy: Policy = 'Background') {
    this.setting.note(`delete ${view.kind} ${metadata.name} (${propagationPolicy})`);
    this.deleted.add(metadata.uid);
    const preconditions = { uid: metadata.uid };
    await this.setting.client.delete(view, metadata, { propagationPolicy, preconditions });
  }

  /** The objects with the label `app`. Names end in serial numbers, so the oldest come first. */
  async list<T extends KubeObject>(view: View<T>, app: string, within = namespace): Promise<T[]> {
    const at = view.namespaced ? { namespace: within } : {};
    const { items } = await this.setting.client.list(view, { ...at, labelSelector: `app=${app}` });
    const rank = ({ metadata }: T) => `${metadata.creationTimestamp} ${metadata.name.padStart(63)}`;
    return items
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  }

  async deleteReadyPod(app: string): Promise<void> {
    const ready = (await this.list(Pods, app)).filter(isReady);
    if (ready.length > 0) await this.delete(Pods, this.setting.random.pick(ready));
  }
}
