import { matchesSelector, own, type Labels, type Model } from '@kcm/core';

const ZONE = 'topology.kubernetes.io/zone';

/** An active pod. */
export interface Placed {
  readonly metadata: { readonly uid: string; readonly labels?: Labels };
  readonly spec?: { readonly nodeName?: string };
}

/** A way to group nodes into domains, and the pods that should be even across them. */
export interface Spread {
  readonly domainOf: (nodeName: string) => string | undefined;
  readonly pods: readonly Placed[];
}

export interface Surroundings {
  /** The pods of the ReplicaSet. */
  readonly replicas: readonly Placed[];
  /** Those, and the pods of the others that its owner controls. */
  readonly family: readonly Placed[];
  /** The pods of the namespace whose labels pass `test`. */
  readonly podsWhere: (test: (labels: Labels | undefined) => boolean) => readonly Placed[];
  readonly labelsOf: (nodeName: string) => Labels | undefined;
}

/** What a balanced scale-down keeps even, the most important first. */
export function spreadsOf(
  template: Model<'V1PodTemplateSpec'> | undefined,
  { replicas, family, podsWhere, labelsOf }: Surroundings,
): Spread[] {
  const by = (key: string) => (nodeName: string) => own(labelsOf(nodeName), key);
  const constrained = (template?.spec?.topologySpreadConstraints ?? [])
    .map(({ topologyKey, whenUnsatisfiable, labelSelector, matchLabelKeys = [] }) => {
      const matchLabels = Object.fromEntries(
        Object.entries(template?.metadata?.labels ?? {}).filter(([key]) =>
          matchLabelKeys.includes(key),
        ),
      );
      const pods = podsWhere(
        (labels) =>
          matchesSelector(labelSelector, labels) && matchesSelector({ matchLabels }, labels),
      );
      const domainOf = by(topologyKey);
      const domains = new Set(replicas.map(({ spec }) => domainOf(spec?.nodeName ?? ''))).size;
      return { domainOf, pods, domains, isSoft: whenUnsatisfiable !== 'DoNotSchedule' };
    })
    // The most crowded zone still has a most crowded node, but that node may be in the emptiest zone.
    .sort((a, b) => Number(a.isSoft) - Number(b.isSoft) || a.domains - b.domains);
  const first = constrained.length > 0 ? constrained : [{ domainOf: by(ZONE), pods: family }];
  return [
    ...first,
    // Old pods that stay in every domain leave the rest of a rollout a choice.
    ...first.flatMap(({ domainOf }) => [family, replicas].map((pods) => ({ domainOf, pods }))),
    { domainOf: (nodeName) => nodeName, pods: family },
  ];
}

/** How crowded each pod's domains are, as pods are removed. */
export class Crowding {
  readonly #tallies;

  constructor(spreads: readonly Spread[]) {
    this.#tallies = spreads.map(({ domainOf, pods }) => {
      const domains = new Map<string | undefined, Set<string>>();
      const membersAround = ({ spec }: Placed): Set<string> | undefined => {
        const domain = spec?.nodeName ? domainOf(spec.nodeName) : undefined;
        if (domain !== undefined && !domains.has(domain)) domains.set(domain, new Set());
        return domains.get(domain);
      };
      for (const pod of pods) membersAround(pod)?.add(pod.metadata.uid);
      return membersAround;
    });
  }

  /** Removes up to `count` of the candidates, each from the most crowded domain. The earlier wins a tie. */
  remove<P extends Placed>(candidates: readonly P[], count: number): P[] {
    const left = candidates.map((pod) => ({ pod, domains: this.#tallies.map((of) => of(pod)) }));
    const removed: P[] = [];
    while (removed.length < count && left.length > 0) {
      const next = left.reduce((best, one) => (isFuller(one.domains, best.domains) ? one : best));
      left.splice(left.indexOf(next), 1);
      for (const members of next.domains) members?.delete(next.pod.metadata.uid);
      removed.push(next.pod);
    }
    return removed;
  }
}

type Domains = readonly (ReadonlySet<string> | undefined)[];

/** A pod in no domain adds nothing to the spread, so it goes first. */
function isFuller(a: Domains, b: Domains): boolean {
  const at = a.findIndex((members, i) => members?.size !== b[i]?.size);
  return at >= 0 && (a[at]?.size ?? Infinity) > (b[at]?.size ?? Infinity);
}
