import type { DiscoveredResource } from '@kcm/core';

/** The resource that kubectl would take a word for: `deploy`, `Deployment` or `deployments.apps`. */
export function resourceNamed(
  word: string,
  resources: readonly DiscoveredResource[],
): DiscoveredResource | undefined {
  const [name = '', ...suffix] = word.toLowerCase().split('.');
  const qualifier = suffix.join('.');
  const inGroup = resources.filter(({ group, version }) =>
    ['', group, `${version}.${group}`].includes(qualifier),
  );
  return (
    inGroup.find(({ kind, plural }) => name === plural || name === kind.toLowerCase()) ??
    inGroup.find(({ shortNames }) => shortNames.includes(name))
  );
}
