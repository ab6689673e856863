import { groupOf, type DiscoveredResource, type Discovery, type Model, type Term } from '@kcm/core';

const TRUSTED_FOR_MS = 30_000;
/** What is missing may have just been installed, but many autoscalers may be asking for it. */
const MISS_TRUSTED_FOR_MS = 1000;

export type Reference = Model<'V2CrossVersionObjectReference'>;

/** No autoscaler can act on what the reference names. */
export class UnusableKindError extends Error {}

/** Looks something up in discovery, and again in a fresher one if `find` throws. */
export async function discovered<T>(
  discovery: Term['discovery'],
  find: (discovery: Discovery) => T,
): Promise<T> {
  const known = await discovery.get(TRUSTED_FOR_MS);
  try {
    return find(known);
  } catch {
    return find(await discovery.get(MISS_TRUSTED_FOR_MS));
  }
}

/** The resource that a reference means. Its version is ignored, and one that can be scaled is preferred. */
export function resourceFor(
  { resources }: Discovery,
  { apiVersion = '', kind }: Reference,
): DiscoveredResource {
  if (apiVersion.split('/').length > 2) {
    throw new UnusableKindError(`unexpected GroupVersion string: ${apiVersion}`);
  }
  const group = groupOf(apiVersion);
  const versions = resources.filter((one) => one.kind === kind && one.group === group);
  const found = versions.find(({ subresources }) => subresources.includes('scale')) ?? versions[0];
  if (found) return found;
  throw new UnusableKindError(
    `no matches for kind ${JSON.stringify(kind)} in group ${JSON.stringify(group)}`,
  );
}
