import { operationDurations } from '@kcm/volume-sources';
import { pluginOf } from '../demand/volume.js';
import type { Step } from '../placement/plan.js';
import type { TermState, VolumeOnNode } from '../placement/volume-state.js';

export type Timer = (volumeName: string, placement: VolumeOnNode, step: Step) => void;

/** Times each attach and detach. Call it before the memo takes the step. An attacher's error counts once. */
export function timeOperations({ metrics, caches, clock }: TermState): Timer {
  const observe = operationDurations(metrics);
  return (volumeName, { memo, object }, { status }) => {
    if (object) {
      const { persistentVolumeName: name = '', inlineVolumeSpec } = object.spec.source;
      const volume = caches.persistentVolumes.get({ name });
      memo.isMigrated = volume ? !volume.spec?.csi : !!inlineVolumeSpec;
    }
    const isAttach = memo.status === 'attaching';
    if (!isAttach && memo.status !== 'detaching') return;
    const hasFailed = !!object?.status?.[isAttach ? 'attachError' : 'detachError'];
    const isDone = isAttach ? status === 'listing' : !object && status !== 'detaching';
    const isNews = isDone || (hasFailed && !memo.hasFailed);
    memo.hasFailed = hasFailed;
    const plugin = pluginOf(volumeName);
    if (!isNews || !plugin) return;
    const name = isAttach ? 'volume_attach' : 'volume_detach';
    observe(
      { name, plugin, hasFailed: !isDone, isMigrated: memo.isMigrated },
      clock.monotonic() - (memo.statusSinceMs ?? 0),
    );
  };
}
