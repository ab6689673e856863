import { LOAD_ANNOTATION } from '@kcm/envtest';
import { ordinalOf } from './judges/identity.js';
import { COUNTED_NAMES, countIn, usedIn } from './judges/limits.js';
import { RANGE_COUNT } from './settings.js';
import {
  holding,
  isLive,
  isReady,
  isTracked,
  nameOf,
  nodeOf,
  ownerUidOf,
  readyIn,
  sizeOf,
  type Stored,
  type World,
} from './world.js';

/** What the controllers have yet to do. A cluster that has converged gives nothing. */
export function workLeft(world: World): string[] {
  const about = <T extends Stored>(objects: T[], check: (object: T) => string | undefined) =>
    objects.flatMap((object) => {
      const problem = check(object);
      return problem ? [`${nameOf(object)} ${problem}`] : [];
    });
  return [
    ...about(world.all(), (object) => lingering(world, object)),
    ...about(world.all('Deployment'), (deployment) => unrolled(world, deployment)),
    ...about(world.all('Service'), (service) => unlisted(world, service)),
    ...about(world.all('Node'), (node) => unattached(world, node) ?? untended(world, node)),
    ...about(world.all('StatefulSet'), (set) => unordered(world, set)),
    ...about(world.all('DaemonSet'), (set) => unspread(world, set)),
    ...about(world.all('Job'), (job) => unfinished(world, job)),
    ...about(world.all('CronJob'), unscheduled),
    ...about(world.all('PodDisruptionBudget'), (budget) => unbudgeted(world, budget)),
    ...about(world.all('ResourceQuota'), (quota) => uncounted(world, quota)),
    ...about(world.all('PersistentVolumeClaim'), (claim) => unbound(world, claim)),
    ...about(world.all('PersistentVolume'), (volume) => misphased(world, volume)),
  ];
}

function lingering(world: World, object: Stored): string | undefined {
  const owner = ownerUidOf(object);
  if (!isLive(object)) return 'is still terminating';
  if (owner && !world.get(owner)) return 'has outlived its owner';
}

function unrolled(world: World, deployment: Stored<'Deployment'>): string | undefined {
  const { metadata, spec, status } = deployment;
  const size = sizeOf(deployment);
  const load = metadata.annotations?.[LOAD_ANNOTATION];
  if (load && load !== `cpu=${size}`) return `has ${size} replicas for a load of ${load}`;
  const gist = (pod: Stored<'Pod'>['spec']) =>
    JSON.stringify([pod?.containers[0]?.image, pod?.nodeSelector]);
  const pods = world.podsOf(deployment);
  const good = pods.filter((pod) => isReady(pod) && gist(pod.spec) === gist(spec?.template.spec));
  if (pods.length !== size || good.length !== size) {
    return `wants ${size} pods and has ${pods.length}, of which ${good.length} are new and ready`;
  }
  const counts = [status?.replicas, status?.updatedReplicas, status?.availableReplicas];
  if (status?.observedGeneration !== metadata.generation || counts.some((n = 0) => n !== size)) {
    return `reports ${JSON.stringify({ ...status, conditions: undefined })}`;
  }
}

function unlisted(world: World, service: Stored<'Service'>): string | undefined {
  if (!service.spec?.selector) return;
  const port = service.spec.ports?.[0]?.targetPort;
  const wanted = world.podsOf(service).map(({ metadata }) => `${metadata.uid}:${port}`);
  const listed = world
    .ownedBy(service.metadata.uid, 'EndpointSlice')
    .flatMap((slice) => readyIn(slice).map((uid) => `${uid}:${slice.ports?.[0]?.port}`));
  if (wanted.sort().join() !== listed.sort().join()) return `lists [${listed}] for [${wanted}]`;
}

function unattached(world: World, { metadata, status }: Stored<'Node'>): string | undefined {
  const isHere = ({ spec }: Stored<'Pod' | 'VolumeAttachment'>) => spec?.nodeName === metadata.name;
  const claims = world
    .all('Pod')
    .filter(isHere)
    .flatMap(({ spec }) => spec?.volumes ?? [])
    .flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
  const needed = new Set(claims).size;
  const attachments = world.all('VolumeAttachment').filter(isHere).length;
  const listed = status?.volumesAttached?.length ?? 0;
  if (attachments !== needed || listed !== needed) {
    return `needs ${needed} volumes, has ${attachments} attachments and lists ${listed}`;
  }
}

function untended(world: World, node: Stored<'Node'>): string | undefined {
  const given = world.all('Node').filter(({ spec }) => spec?.podCIDR).length;
  if (!node.spec?.podCIDR && given < RANGE_COUNT) return 'has no pod range, though one is free';
  if (!hasKubelet(node)) return;
  if (!isReady(node)) return 'is not ready';
  if (node.spec?.taints?.length) return `has the taint ${node.spec.taints[0]?.key}`;
}

function unordered(world: World, set: Stored<'StatefulSet'>): string | undefined {
  const size = sizeOf(set);
  const pods = world.ownedBy(set.metadata.uid, 'Pod');
  const good = pods.filter((pod) => isCurrent(pod, set) && ordinalOf(pod) < size);
  if (pods.length !== size || good.length !== size) {
    return `wants ${size} pods and has ${pods.length}, of which ${good.length} are new and ready`;
  }
  const { observedGeneration, readyReplicas, updatedReplicas } = set.status ?? {};
  const isReported = readyReplicas === size && updatedReplicas === size;
  if (observedGeneration !== set.metadata.generation || !isReported) {
    return `reports ${JSON.stringify(set.status)}`;
  }
}

function unspread(world: World, set: Stored<'DaemonSet'>): string | undefined {
  const nodes = world.all('Node').filter(hasKubelet);
  const wanted = nodes.map(({ metadata }) => metadata.name).sort();
  const pods = world.ownedBy(set.metadata.uid, 'Pod');
  const served = pods.map((pod) => (isCurrent(pod, set) ? nodeOf(pod) : 'none')).sort();
  if (served.join() !== wanted.join()) return `has new and ready pods on [${served}]`;
  const { numberReady, updatedNumberScheduled } = set.status ?? {};
  if (numberReady !== nodes.length || updatedNumberScheduled !== nodes.length) {
    return `reports ${JSON.stringify(set.status)}`;
  }
}

function unfinished(world: World, job: Stored<'Job'>): string | undefined {
  if (!holding(job, 'Complete') && !holding(job, 'Failed')) return 'has not ended';
  if (world.ownedBy(job.metadata.uid, 'Pod').some(isTracked)) return 'still tracks a pod';
  if (job.spec?.ttlSecondsAfterFinished !== undefined) return 'has outlived its TTL';
}

function unscheduled({ spec, status }: Stored<'CronJob'>): string | undefined {
  // The workload dates the first "last run" two minutes back, and no time on the schedule has seconds.
  const hasRun = !!status?.lastSuccessfulTime || status?.lastScheduleTime?.endsWith(':00Z');
  if (!spec?.suspend && !hasRun) return 'has not run';
  if (status?.active?.length) return 'lists an active Job';
}

function unbudgeted(world: World, budget: Stored<'PodDisruptionBudget'>): string | undefined {
  const healthy = world.podsOf(budget).filter(isReady).length;
  const { disruptionsAllowed, disruptedPods = {} } = budget.status ?? {};
  // An eviction that was charged and never carried out counts for two minutes.
  const pending = world.podsOf(budget).filter(({ metadata }) => metadata.name in disruptedPods);
  const allowed = Math.max(0, healthy - pending.length - Number(budget.spec?.minAvailable));
  if (disruptionsAllowed !== allowed) return `allows ${disruptionsAllowed}, and not ${allowed}`;
}

function uncounted(world: World, quota: Stored<'ResourceQuota'>): string | undefined {
  const name = COUNTED_NAMES.find((one) => usedIn(quota, one) !== countIn(world, quota, one));
  if (name) return `has ${usedIn(quota, name)} for ${name}, and not ${countIn(world, quota, name)}`;
}

function unbound(world: World, claim: Stored<'PersistentVolumeClaim'>): string | undefined {
  const { metadata, spec, status } = claim;
  const volumes = world.all('PersistentVolume');
  const own = volumes.find((volume) => volume.spec?.claimRef?.uid === metadata.uid);
  if (own && status?.phase === 'Bound' && spec?.volumeName === own.metadata.name) return;
  const isFree = (volume: Stored<'PersistentVolume'>) =>
    !volume.spec?.claimRef && volume.spec?.storageClassName === spec?.storageClassName;
  const couldBind = own ?? (spec?.storageClassName === 'envtest' || volumes.some(isFree));
  // The apiserver fills in the first phase when it reads.
  const phase = status?.phase ?? 'Pending';
  if (couldBind || phase !== 'Pending') return `is ${phase}, and not bound`;
}

function misphased(world: World, volume: Stored<'PersistentVolume'>): string | undefined {
  const uid = volume.spec?.claimRef?.uid;
  const phase = !uid ? 'Available' : world.get(uid) ? 'Bound' : 'Released';
  if (volume.status?.phase !== phase) return `is ${volume.status?.phase}, and not ${phase}`;
}

function isCurrent(pod: Stored<'Pod'>, { spec }: Stored<'StatefulSet' | 'DaemonSet'>): boolean {
  return (
    isReady(pod) && pod.spec?.containers[0]?.image === spec?.template.spec?.containers[0]?.image
  );
}

function hasKubelet({ metadata }: Stored<'Node'>): boolean {
  return metadata.labels?.app !== 'spare';
}
