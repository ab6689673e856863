import {
  byController,
  byLabel,
  byNode,
  controllerOf,
  Deployments,
  indexed,
  isTerminating,
  Namespaces,
  Nodes,
  own,
  Pods,
  Quantity,
  ReplicaSets,
  type CachesOf,
  type KubeObject,
  type ObjectOf,
} from '@kcm/core';

/** Its value is a list such as `cpu=1500m,memory=1Gi,requests=200`. */
export const LOAD_ANNOTATION = 'envtest.kcm.io/load';
export const LOAD_FIELD = `metadata.annotations[${LOAD_ANNOTATION}]` as const;

const LoadedPods = Pods.select(
  LOAD_FIELD,
  'metadata.labels',
  'spec.nodeName',
  'spec.containers.name',
  'spec.initContainers[restartPolicy=Always].name',
  'status.phase',
);

/** What the metrics server looks at. */
export const watches = {
  pods: indexed(LoadedPods, byLabel, byController, byNode),
  replicaSets: indexed(ReplicaSets.select(LOAD_FIELD), byController),
  deployments: Deployments.select(LOAD_FIELD),
  namespaces: Namespaces.select(LOAD_FIELD),
  nodes: Nodes.select('metadata.labels'),
};

export type Caches = CachesOf<typeof watches>;
export type LoadedPod = ObjectOf<typeof LoadedPods>;

export interface Annotated extends KubeObject {
  readonly metadata: KubeObject['metadata'] & {
    readonly annotations?: Readonly<Partial<Record<string, string>>>;
  };
}

export function isRunning(pod: LoadedPod): boolean {
  return pod.status?.phase === 'Running' && !isTerminating(pod);
}

/** The amount that an object's annotation gives for a metric. It throws if that is misspelled. */
export function loadOn(object: Annotated | undefined, metric: string): Quantity | undefined {
  const text = own(object?.metadata.annotations, LOAD_ANNOTATION) ?? '';
  for (const entry of text.split(',').filter((part) => part.trim() !== '')) {
    const [name = '', amount = ''] = entry.split('=');
    try {
      const quantity = Quantity.parse(amount);
      if (name.trim() === metric) return quantity;
    } catch (cause) {
      const where = `${LOAD_ANNOTATION} of ${object?.metadata.name ?? ''}`;
      throw new RangeError(`${where}: ${JSON.stringify(entry)} is not like cpu=500m`, { cause });
    }
  }
  return undefined;
}

/** Gives each pod its own load, or an equal share of its workload's. Make one for each answer. */
export function loadSharer(
  caches: Caches,
): (pod: LoadedPod, metric: string) => Quantity | undefined {
  const sizes = new Map<string, number>();
  const sizeOf = (uid: string): number => {
    const size =
      sizes.get(uid) ??
      caches.replicaSets
        .by(byController, uid)
        .reduce(
          (sum, { metadata }) => sum + sizeOf(metadata.uid),
          caches.pods.by(byController, uid).filter(isRunning).length,
        );
    sizes.set(uid, size);
    return size;
  };
  return (pod, metric) => {
    const ownLoad = loadOn(pod, metric);
    const workload = workloadOf(caches, pod);
    if (ownLoad || !workload) return ownLoad;
    const total = loadOn(workload, metric);
    const size = BigInt(Math.max(1, sizeOf(workload.metadata.uid)));
    return total && Quantity.fromMillis(total.millis / size, total);
  };
}

/** A Deployment's annotations linger on its ReplicaSets, so only the topmost owner counts. */
function workloadOf({ replicaSets, deployments }: Caches, pod: LoadedPod): Annotated | undefined {
  const ownerIn = (cache: Caches['replicaSets' | 'deployments'], object: KubeObject) => {
    const reference = controllerOf(object);
    const found = reference && cache.get({ ...pod.metadata, name: reference.name });
    return found?.metadata.uid === reference?.uid ? found : undefined;
  };
  const replicaSet = ownerIn(replicaSets, pod);
  return replicaSet && (ownerIn(deployments, replicaSet) ?? replicaSet);
}
