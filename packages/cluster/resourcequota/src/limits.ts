import type { Index, ResourceQuota } from '@kcm/core';
import { resourceLimitedBy } from './evaluators/registry.js';
import type { Limits } from './tally.js';

/** What a quota counts, by resource id. A name that nothing uses up, such as `limits.example.com/gpu`, is left out. */
export function limitsOf({ spec }: ResourceQuota): Map<string, Limits> {
  const scopes = [
    ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...(spec?.scopeSelector?.matchExpressions ?? []),
  ];
  const limits = new Map<string, Limits & { names: string[] }>();
  for (const name of Object.keys(spec?.hard ?? {})) {
    const id = resourceLimitedBy(name);
    if (id === undefined) continue;
    const ofKind = limits.get(id) ?? { names: [] as string[], scopes };
    ofKind.names.push(name);
    limits.set(id, ofKind);
  }
  return limits;
}

export const byLimitedResource: Index<ResourceQuota> = (quota) => [...limitsOf(quota).keys()];
