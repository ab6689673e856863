import { LOAD_ANNOTATION } from '@kcm/envtest';
import {
  isLive,
  isReady,
  nameOf,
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
    ...about(world.all('Node'), (node) => unattached(world, node)),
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

/** The workload has one volume. */
function unattached(world: World, { metadata, status }: Stored<'Node'>): string | undefined {
  const isHere = ({ spec }: Stored<'Pod' | 'VolumeAttachment'>) => spec?.nodeName === metadata.name;
  const needed = Number(world.all('Pod').some((pod) => isHere(pod) && pod.spec?.volumes));
  const attachments = world.all('VolumeAttachment').filter(isHere).length;
  const listed = status?.volumesAttached?.length ?? 0;
  if (attachments !== needed || listed !== needed) {
    return `needs ${needed} volumes, has ${attachments} attachments and lists ${listed}`;
  }
}
