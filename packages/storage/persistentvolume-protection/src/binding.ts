import { keyOf, type PersistentVolume } from '@kcm/core';

/** Why a volume may not go, or `undefined` if it may. A released one still names its last claim. */
export function reasonToKeep({ spec, status }: PersistentVolume): string | undefined {
  if (status?.phase !== 'Bound') return undefined;
  const { namespace, name } = spec?.claimRef ?? {};
  return `It is kept while it is bound to ${name ? `the claim ${keyOf({ namespace, name })}` : 'a claim'}.`;
}
