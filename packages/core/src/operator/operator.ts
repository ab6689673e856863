import { Events, Leases } from '../api/built-in.js';
import { isDnsLabel } from '../api/names.js';
import type { Controller } from '../controller/controller.js';
import { allow, allowNamed, subresource, type Permission } from '../controller/permissions.js';
import type { Confinement } from '../manager/manager-options.js';
import { ConfigError } from '../transport/errors.js';
import { createsObjects, permissionsOf } from './rbac.js';

/** Controllers that are shipped as one program. */
export interface Operator {
  /** Names its Lease, field manager, User-Agent, service account and Deployment. Such as `website-operator`. */
  readonly name: string;
  /** For `--version` and the User-Agent. */
  readonly version?: string;
  readonly controllers: readonly Controller[];
  /** The custom resources that its manifests install: what `defineCustomResource` returned. */
  readonly crds?: readonly { readonly definition: object }[];
}

/** Where one copy of an operator is installed, and what it looks after. */
export interface Installation extends Confinement {
  /** The namespace of its pods, its service account and its Lease. */
  readonly namespace: string;
}

export function checkOperator({ name, version = '0' }: Operator): void {
  if (!isDnsLabel(name)) {
    throw new ConfigError(
      `an operator's name must be at most 63 lower-case letters, digits and dashes, unlike ${JSON.stringify(name)}`,
    );
  }
  if (!/^[\w.+-]+$/.test(version)) {
    throw new ConfigError(`${JSON.stringify(version)} cannot be a version in a User-Agent`);
  }
}

/** Everything that an operator's account needs, each with the namespace in which it does, if any. */
export function operatorPermissions(
  controllers: readonly Controller[],
  { namespaces }: Confinement,
  lease?: { readonly namespace?: string; readonly name: string },
): Permission[] {
  const running = controllers.filter(({ isEnabled }) => isEnabled);
  const confined = (one: Permission): Permission[] =>
    !namespaces || one.isClusterScoped || one.namespace
      ? [one]
      : namespaces.map((namespace) => ({ ...one, namespace }));
  return [
    ...running.flatMap((one) => [...permissionsOf(one), ...asOwner(one)]).flatMap(confined),
    ...(namespaces ? running.flatMap(eventsElsewhere) : []),
    // RBAC cannot limit a create by name.
    ...(lease
      ? [allow(Leases, 'create'), allowNamed(Leases, [lease.name], 'get', 'update', 'watch')]
      : []
    ).map((one) => ({ ...one, namespace: lease?.namespace })),
  ];
}

/** A cluster that enforces owner references asks this of whoever sets `blockOwnerDeletion`. */
function asOwner({ permissions, watches: { primary } }: Controller): Permission[] {
  if (!primary || !permissions.some(createsObjects)) return [];
  return [allow({ ...subresource(primary, 'finalizers'), scope: primary.scope }, 'update')];
}

/** An event is in its object's namespace, or in `default` if that has none. */
function eventsElsewhere({ eventSource, watches }: Controller): Permission[] {
  if (!eventSource) return [];
  return (watches.primary ? [watches.primary] : Object.values(watches))
    .flatMap(({ namespaced, scope }) => (namespaced ? (scope?.namespace ?? []) : 'default'))
    .map((namespace) => ({ ...allow(Events, 'create', 'patch'), namespace }));
}
