import { PersistentVolumes, type PersistentVolume } from '@kcm/core';
import type { Context } from '../context.js';
import { volumeInPhase } from './lifecycle.js';

/** Says in the volume's status and in an event why it cannot be reclaimed. */
export async function markFailed(
  volume: PersistentVolume,
  reason: string,
  message: string,
  { api, events }: Context,
): Promise<void> {
  events.warning(PersistentVolumes, volume, reason, message);
  const failed = volumeInPhase(volume, 'Failed', message);
  if (failed !== volume) await api.updateStatus(PersistentVolumes, failed);
}
