import type { DiscoveredResource, ValidatingAdmissionPolicy } from '@kcm/core';

type Spec = NonNullable<ValidatingAdmissionPolicy['spec']>;

const MOST_KINDS = 10;

/** The first ten served kinds that the policy's rules name. A wildcard or a subresource names none. */
export function matchedKinds(
  { matchConstraints }: Spec,
  served: readonly DiscoveredResource[],
): DiscoveredResource[] {
  const matched = new Set<DiscoveredResource>();
  for (const { apiGroups, apiVersions, resources } of matchConstraints?.resourceRules ?? []) {
    const groups = new Set(apiGroups);
    const versions = new Set(apiVersions);
    const plurals = new Set(resources);
    const named = served.filter(
      ({ group, version, plural }) =>
        groups.has(group) && versions.has(version) && plurals.has(plural),
    );
    for (const one of named.sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1))) matched.add(one);
  }
  return [...matched].slice(0, MOST_KINDS);
}

export function parameterKind(
  { paramKind }: Spec,
  served: readonly DiscoveredResource[],
): DiscoveredResource | undefined {
  return served.find(
    ({ apiVersion, kind }) => apiVersion === paramKind?.apiVersion && kind === paramKind.kind,
  );
}

function orderOf({ group, version, plural }: DiscoveredResource): string {
  return `${group} ${version} ${plural}`;
}
