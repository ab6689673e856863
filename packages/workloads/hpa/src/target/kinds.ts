import {
  groupOf,
  resourcesOfKind,
  type DiscoveredResource,
  type Model,
  type Term,
} from '@kcm/core';

export type Reference = Model<'V2CrossVersionObjectReference'>;

/** No autoscaler can act on what the reference names. */
export class UnusableKindError extends Error {}

/** The resource that a reference means. Its version is ignored, and one that can be scaled is preferred. */
export function resourceFor(
  discovery: Term['discovery'],
  { apiVersion = '', kind }: Reference,
): Promise<DiscoveredResource> {
  return discovery.find((known) => {
    if (apiVersion.split('/').length > 2) {
      throw new UnusableKindError(`unexpected GroupVersion string: ${apiVersion}`);
    }
    const versions = resourcesOfKind(known, { apiVersion, kind });
    const found =
      versions.find(({ subresources }) => subresources.includes('scale')) ?? versions[0];
    if (found) return found;
    throw new UnusableKindError(
      `no matches for kind ${JSON.stringify(kind)} in group ${JSON.stringify(groupOf(apiVersion))}`,
    );
  });
}
