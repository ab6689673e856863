import {
  byController,
  controllerIn,
  controllerOf,
  Deployments,
  groupOf,
  hasReason,
  indexed,
  inParallel,
  ReplicaSets,
  ReplicationControllers,
  StatefulSets,
  type Api,
  type CachesOf,
  type KubeObject,
  type OwnerReference,
  type Term,
} from '@kcm/core';

/** The largest count that a status holds. */
const MAX_INT32 = 2 ** 31 - 1;

/** The kinds whose size is cached. Any other is asked through its `scale` subresource. */
export const workloads = {
  deployments: Deployments.select('spec.replicas'),
  replicaSets: indexed(ReplicaSets.select('spec.replicas'), byController),
  replicationControllers: ReplicationControllers.select('spec.replicas'),
  statefulSets: StatefulSets.select('spec.replicas'),
};

interface Sized extends KubeObject {
  readonly spec?: { readonly replicas?: number };
}

interface Sources extends Pick<Term, 'discovery'> {
  readonly api: Api;
  readonly caches: CachesOf<typeof workloads>;
}

/**
 * The sum of the sizes that the pods' controllers ask for. It throws if one cannot be found.
 * @param pods One of each controller.
 */
export async function expectedScale(
  pods: readonly KubeObject[],
  sources: Sources,
): Promise<number> {
  const sizes = new Map<string, number>();
  const note = ({ metadata, spec }: Sized): unknown => sizes.set(metadata.uid, spec?.replicas ?? 0);
  const uncached: [KubeObject, OwnerReference][] = [];
  for (const pod of pods) {
    const [owner, reference] = [cachedWorkload(pod, sources), controllerOf(pod)];
    if (owner) note(owner);
    else if (reference) uncached.push([pod, reference]);
  }
  await inParallel(uncached, async ([{ metadata }, reference]) => {
    const owner = await scaleOf(metadata.namespace, reference, sources);
    if (!owner) throw new Error(`found no controllers for pod ${JSON.stringify(metadata.name)}`);
    note(owner);
  });
  const total = [...sizes.values()].reduce((sum, replicas) => sum + replicas, 0);
  return Math.min(total, MAX_INT32);
}

/** The ReplicaSets of a Deployment count as that Deployment, whose size a rollout does not change. */
function cachedWorkload(pod: KubeObject, { caches }: Sources): Sized | undefined {
  const replicaSet = controllerIn(caches.replicaSets, pod);
  if (replicaSet) return controllerIn(caches.deployments, replicaSet) ?? replicaSet;
  return controllerIn(caches.statefulSets, pod) ?? controllerIn(caches.replicationControllers, pod);
}

async function scaleOf(
  namespace: string | undefined,
  reference: OwnerReference,
  { api, discovery }: Sources,
): Promise<Sized | undefined> {
  const { apiVersion, kind, name, uid } = reference;
  const versions = await discovery.resourcesOfKind(reference);
  const resource = versions.find(({ subresources }) => subresources.includes('scale'));
  if (!resource) {
    const [known] = versions;
    throw new Error(
      known
        ? `${known.id} does not implement the scale subresource`
        : `no matches for kind ${JSON.stringify(kind)} in group ${JSON.stringify(groupOf(apiVersion))}`,
    );
  }
  try {
    const scale = (await api.getSubresource(resource, { namespace, name }, 'scale')) as Sized;
    return scale.metadata.uid === uid ? scale : undefined;
  } catch (error) {
    if (hasReason(error, 'NotFound')) return undefined;
    throw error;
  }
}
