import { Events, messageOf, PersistentVolumes, type KubeObject } from '@kcm/core';
import type { Context } from '../context.js';

const EventView = Events.select('type', 'message');

/** Repeats a scrubber's events on its volume until `until` aborts. The built-in role may watch events, but not list them. */
export async function copyEvents(
  { metadata: { namespace, uid } }: KubeObject,
  volume: KubeObject,
  until: AbortSignal,
  { events, logger, reader, signal: term }: Context,
): Promise<void> {
  const signal = AbortSignal.any([term, until]);
  const options = { namespace, fieldSelector: `involvedObject.uid=${uid}`, signal };
  try {
    await reader.watch(EventView, { ...options, resourceVersion: '0' }, (change) => {
      if (change.type !== 'ADDED') return;
      const { type, message = '' } = change.object;
      const kind = type === 'Warning' ? 'warning' : 'normal';
      events[kind](PersistentVolumes, volume, 'RecyclerPod', `Recycler pod: ${message}`);
    });
  } catch (error) {
    if (signal.aborted) return;
    const details = { volume: volume.metadata.name, error: messageOf(error) };
    logger.warn(details, 'Cannot watch the events of a recycler pod');
  }
}
