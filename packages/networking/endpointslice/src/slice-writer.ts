import {
  deepEqual,
  EndpointSlices,
  inParallel,
  isTerminating,
  type Api,
  type Draft,
  type EndpointSlice,
  type KubeObject,
} from '@kcm/core';
import { portSetOf } from '@kcm/service-endpoints';
import { podNameOf } from './endpoints.js';
import type { Plan, Write } from './plan.js';
import { endpointsIn } from './slices.js';

/** Carries out plans, and tells the watch events that they cause from other people's edits. */
export class SliceWriter {
  /** By Service: the outcomes of its last writes. Their events come before its next reconcile. */
  readonly #outcomes = new Map<string, Promise<ReadonlySet<string>>>();

  constructor(private readonly onWritten: (verb: Write['verb']) => void) {}

  async carryOut(serviceKey: string, { first, last }: Plan, api: Api): Promise<void> {
    if (first.length + last.length === 0) return;
    const outcomes = new Set<string>();
    const sendAll = async (writes: readonly Write[]): Promise<boolean> => {
      const results = await inParallel(writes, async (write) => {
        const outcome = await send(write, api);
        this.onWritten(write.verb);
        return outcome && outcomes.add(outcome);
      });
      return results.every(Boolean);
    };
    const done = sendAll(first).then((isAsPlanned) => isAsPlanned && sendAll(last));
    const ended = (): Set<string> => outcomes;
    this.#outcomes.set(serviceKey, done.then(ended, ended));
    await done;
  }

  /** Whether we made this change. An event can overtake the answer to its write, so this may wait. */
  async wrote(serviceKey: string, slice: EndpointSlice, isGone: boolean): Promise<boolean> {
    const outcomes = await this.#outcomes.get(serviceKey);
    return !!outcomes?.has(outcomeOf(slice, isGone || isTerminating(slice)));
  }

  forget(serviceKey: string): void {
    this.#outcomes.delete(serviceKey);
  }
}

/** Resolves to undefined if the slice does not hold what was asked for. */
async function send(write: Write, api: Api): Promise<string | undefined> {
  switch (write.verb) {
    case 'create': {
      // After a timeout, a create may return the slice that an earlier plan asked for.
      const created = await api.create(EndpointSlices, write.slice, {
        slot: write.slice.addressType,
      });
      return deepEqual(gistOf(created), gistOf(write.slice)) ? outcomeOf(created) : undefined;
    }
    case 'update':
      return outcomeOf(
        await api.update(EndpointSlices, write.slice, { answer: EndpointSlices.select() }),
      );
    case 'delete':
      // A delete that arrives late must not take a slice that has been filled again.
      await api.delete(EndpointSlices, write.slice, { ifUnchanged: true });
      return outcomeOf(write.slice, true);
  }
}

function outcomeOf({ metadata }: KubeObject, isGone = false): string {
  return `${metadata.uid} ${isGone ? 'gone' : metadata.resourceVersion}`;
}

function gistOf(slice: Draft<EndpointSlice>): unknown {
  return [slice.addressType, portSetOf(slice.ports ?? []).key, endpointsIn(slice).map(podNameOf)];
}
