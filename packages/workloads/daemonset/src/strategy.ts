import { intOrPercent, type DaemonSet } from '@kcm/core';

/** How a node's pod is updated: when someone deletes it, by deleting it, or by starting the new one beside it. */
export type Strategy = 'OnDelete' | 'maxUnavailable' | 'maxSurge';

export function strategyOf({ spec }: DaemonSet): Strategy {
  const { type, rollingUpdate } = spec?.updateStrategy ?? {};
  if (type === 'OnDelete') return 'OnDelete';
  return intOrPercent(rollingUpdate?.maxSurge, 1) > 0 ? 'maxSurge' : 'maxUnavailable';
}

/** How many nodes may lack an available pod, or have two pods, for the sake of an update. */
export function limitOf(set: DaemonSet, eligibleNodes: number): number {
  const strategy = strategyOf(set);
  if (strategy === 'OnDelete') return 0;
  const limit = set.spec?.updateStrategy?.rollingUpdate?.[strategy];
  return Math.max(1, Math.ceil(intOrPercent(limit, eligibleNodes)));
}
