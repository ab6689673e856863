import { isReview } from '../api/reviews.js';
import type { Controller } from '../controller/controller.js';
import { allow, permits, type Permission } from '../controller/permissions.js';

const RBAC = 'rbac.authorization.k8s.io';

/** An object as it is written in a file. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
  readonly [field: string]: unknown;
}

/** What an account needs to run a controller: its declarations, its events and its caches. */
export function permissionsOf({ permissions, watches }: Controller): Permission[] {
  return [
    ...permissions,
    ...Object.values(watches).map((view) => allow(view, 'list', 'watch')),
    // Whether a create that got no answer happened is learned from a `get`, or else from a list.
    ...permissions
      .filter((one) => createsObjects(one) && !permits(permissions, 'get', one))
      .map((one): Permission => ({ ...one, verbs: ['list'] })),
  ];
}

export function createsObjects({ group, plural, verbs }: Permission): boolean {
  if (isReview({ group })) return false;
  return verbs.includes('create') && plural !== 'events' && !plural.includes('/');
}

/**
 * Roles called `name` that grant exactly these permissions to a service account, with their bindings:
 * a Role in each namespace that a permission names, and a ClusterRole for the rest.
 */
export function rolesFor(
  permissions: readonly Permission[],
  name: string,
  account: { readonly namespace: string; readonly name: string },
): Manifest[] {
  const granted = permissions.filter(({ verbs }) => verbs.length > 0);
  const namespaces = new Set(granted.map(({ namespace }) => namespace));
  return [...namespaces].sort().flatMap((namespace) => {
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { name, ...(namespace && { namespace }) };
    const rules = rulesFor(granted.filter((one) => one.namespace === namespace));
    return [
      { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
      {
        apiVersion: `${RBAC}/v1`,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: RBAC, kind, name },
        subjects: [{ kind: 'ServiceAccount', ...account }],
      },
    ];
  });
}

/** One rule for each resource and set of names, in an order that keeps a diff small. */
function rulesFor(permissions: readonly Permission[]): object[] {
  const rules = new Map<string, { readonly verbs: string[] }>();
  for (const { group, plural, verbs, resourceNames } of permissions) {
    const names = resourceNames && { resourceNames: resourceNames.toSorted() };
    const key = [group, plural, ...(names?.resourceNames ?? [])].join(' ');
    const all = new Set([...(rules.get(key)?.verbs ?? []), ...verbs]);
    const rule = { apiGroups: [group], resources: [plural], ...names, verbs: [...all].sort() };
    rules.set(key, rule);
  }
  return [...rules].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, rule]) => rule);
}
