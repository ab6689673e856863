import { holding, is, isLive, isReady, isTracked, readyIn, sizeOf, type Change } from './world.js';

/** One write, in a few words, for the timeline. */
export function describe(change: Change): string {
  if (!change.after) return 'is gone';
  const verb = !change.before ? 'is made' : isLive(change.after) ? 'changes' : 'is terminating';
  const state = stateOf(change).filter(Boolean).join(', ');
  return state ? `${verb}: ${state}` : verb;
}

function stateOf(change: Change): (string | false | undefined)[] {
  if (is('Pod', change)) {
    const pod = change.object;
    const reason = holding(pod, 'DisruptionTarget')?.reason;
    const phase = isReady(pod) ? 'ready' : pod.status?.phase;
    return [phase, pod.spec?.nodeName, isTracked(pod) && 'tracked', reason];
  }
  if (is('Node', change)) {
    const { spec, status } = change.object;
    const taints = spec?.taints?.map(({ key, effect }) => `${key}:${effect}`) ?? [];
    const volumes = `${status?.volumesAttached?.length ?? 0} volumes`;
    return [isReady(change.object) ? 'ready' : 'not ready', spec?.podCIDR, volumes, ...taints];
  }
  if (is('Deployment', change) || is('ReplicaSet', change) || is('StatefulSet', change)) {
    const { metadata, status } = change.object;
    return [
      `${status?.availableReplicas ?? 0}/${sizeOf(change.object)}`,
      `generation ${status?.observedGeneration ?? 0}/${metadata.generation}`,
    ];
  }
  if (is('EndpointSlice', change)) return [`${readyIn(change.object).length} ready`];
  if (is('PersistentVolume', change)) {
    return [change.object.status?.phase, change.object.spec?.claimRef?.name];
  }
  if (is('PersistentVolumeClaim', change)) {
    const { metadata, spec, status } = change.object;
    return [status?.phase, spec?.volumeName, metadata.ownerReferences?.[0]?.name];
  }
  if (is('VolumeAttachment', change)) {
    return [change.object.spec.source.persistentVolumeName, change.object.spec.nodeName];
  }
  if (is('ResourceQuota', change)) return [JSON.stringify(change.object.status?.used)];
  if (is('Job', change) || is('CronJob', change) || is('PodDisruptionBudget', change)) {
    return [JSON.stringify({ ...change.object.status, conditions: undefined })];
  }
  return [];
}
