import { SelfSubjectAccessReviews } from '../api/reviews.js';
import type { Client } from '../client/client.js';
import type { Permission } from '../controller/permissions.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock } from '../time/clock.js';
import { pause } from '../time/signals.js';
import { ConfigError } from '../transport/errors.js';

/** A role that was applied together with the Deployment may not have reached the authorizer yet. */
const GRACE_MS = 3000;
const RETRY_MS = 250;
const MOST_AT_ONCE = 20;

interface Need {
  readonly permission: Permission;
  readonly verb: string;
  readonly name?: string;
}

/**
 * Throws a `ConfigError` if a watch would be refused: the operator would then hold its Lease and never
 * reconcile. Any other permission that is missing gets a warning, since it may never be used.
 */
export async function checkAccess(
  permissions: readonly Permission[],
  { client, logger, signal }: { client: Client; logger: Logger; signal: AbortSignal },
): Promise<void> {
  let missing = permissions.flatMap((permission) =>
    permission.verbs.flatMap((verb) =>
      (permission.resourceNames ?? [undefined]).map((name): Need => ({ permission, verb, name })),
    ),
  );
  try {
    const endsAt = performance.now() + GRACE_MS;
    missing = await refused(client, missing);
    while (missing.length > 0 && performance.now() < endsAt) {
      await pause(systemClock, RETRY_MS, signal);
      missing = await refused(client, missing);
    }
  } catch (error) {
    if (!signal.aborted) logger.warn({ error: messageOf(error) }, 'Cannot check the permissions');
    return;
  }
  if (missing.length === 0) return;
  if (!missing.some(isForWatch)) {
    logger.warn({ missing: described(missing) }, 'The account lacks some permissions');
    return;
  }
  const couldBeConfined = missing.some(
    (need) => isForWatch(need) && !need.permission.namespace && !need.permission.isClusterScoped,
  );
  throw new ConfigError(
    `its account may not ${described(missing.filter(isForWatch))}: apply the roles that the ` +
      `command "manifests" prints${couldBeConfined ? ', or confine it with --namespaces' : ''}`,
  );
}

/** Whether it is for a cache. The election does without its watch of one Lease. */
function isForWatch({ permission, name }: Need): boolean {
  return name === undefined && permission.verbs.includes('watch');
}

async function refused(client: Client, needs: readonly Need[]): Promise<Need[]> {
  const found: Need[] = [];
  for (let i = 0; i < needs.length; i += MOST_AT_ONCE) {
    const some = needs.slice(i, i + MOST_AT_ONCE);
    const verdicts = await Promise.all(some.map((need) => isAllowed(client, need)));
    found.push(...some.filter((_, at) => !verdicts[at]));
  }
  return found;
}

async function isAllowed(client: Client, { permission, verb, name }: Need): Promise<boolean> {
  const { group, namespace, plural } = permission;
  const [resource, subresource] = plural.split('/');
  const resourceAttributes = { group, resource, subresource, namespace, name, verb };
  return (await client.review(SelfSubjectAccessReviews, { spec: { resourceAttributes } })).allowed;
}

/** Such as `list or watch websites.example.com in all namespaces; get secrets in shop`. */
function described(needs: readonly Need[]): string {
  const verbs = new Map<string, Set<string>>();
  for (const { permission, verb, name } of needs) {
    const { group, plural, namespace, isClusterScoped } = permission;
    const what = [
      group ? plural.replace(/^[^/]*/, `$&.${group}`) : plural,
      ...(name ? [name] : []),
      ...(isClusterScoped ? [] : ['in', namespace ?? 'all namespaces']),
    ].join(' ');
    verbs.set(what, (verbs.get(what) ?? new Set<string>()).add(verb));
  }
  return [...verbs].map(([what, all]) => `${[...all].join(' or ')} ${what}`).join('; ');
}
