import {
  adoptable,
  indexed,
  keyOf,
  option,
  PersistentVolumeClaims,
  type Index,
  type KubeObject,
  type ReconcileContext,
  type Relation,
  type StatefulSet,
  type StatefulSets,
} from '@kcm/core';
import { CountedPods, type EarlyFailures } from '@kcm/pod-control';
import { Revisions } from '@kcm/revision-history';
import { stemKeysOf } from './identity.js';

/** Only a claim's name and owners matter. */
export const Claims = PersistentVolumeClaims.select();

const claimStemsOf: Index<StatefulSet> = ({ metadata: { namespace, name }, spec }) => [
  ...new Set(
    spec?.volumeClaimTemplates?.map(({ metadata }) =>
      keyOf({ namespace, name: `${metadata?.name ?? ''}-${name}` }),
    ),
  ),
];

/** The claims that are named after a set, whether or not their ordinal still has a pod. */
const claims: Relation<StatefulSet, KubeObject> = {
  view: indexed<KubeObject>(Claims, stemKeysOf),
  parentIndexes: [claimStemsOf],
  of: (set, cache) => claimStemsOf(set).flatMap((stem) => cache.by(stemKeysOf, stem)),
  parentsOf: (claim, sets) =>
    stemKeysOf(claim).flatMap((stem) =>
      sets.by(claimStemsOf, stem).map(({ metadata }) => metadata),
    ),
};

export const related = { pods: adoptable(CountedPods), revisions: adoptable(Revisions), claims };

export const options = {
  workers: option.integer(
    'concurrent-statefulset-syncs',
    5,
    'How many StatefulSets are reconciled at a time.',
    { min: 1 },
  ),
  maxUnavailable: option.gate(
    'MaxUnavailableStatefulSet',
    false,
    "Honour a rolling update's maxUnavailable.",
  ),
  allowsForDefaults: option.gate(
    'StatefulSetSemanticRevisionComparison',
    true,
    'Start no update when the apiserver adds a default to a template.',
  ),
};

/** What is remembered of one set. Losing it costs a read, or one more replacement of a pod. */
export class Memory {
  /** The uids of pending pods in which a container has started. */
  readonly started = new Set<string>();
  /** The ordinals whose pods were deleted to be updated, until they are made again. */
  readonly updating = new Set<number>();
  /** When each ordinal that the update has yet to reach was remade as it was, on the monotonic clock. */
  readonly remadeAt = new Map<number, number>();
}

export type Context = ReconcileContext<{
  for: typeof StatefulSets;
  related: typeof related;
  options: typeof options;
  state: EarlyFailures;
  memory: Memory;
}>;
