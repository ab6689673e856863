import type { IndexedView } from '../cache/cache.js';
import type { Target } from '../client/reader.js';

type RequestVerb =
  'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';
/** No request has these verbs. The server checks them while it admits another. */
type AdmissionVerb = 'sign' | 'approve' | 'attest' | 'escalate' | 'bind';
type Verb = RequestVerb | AdmissionVerb;

/** What a controller may ask of the API. `Api` refuses anything else, and RBAC is generated from it. */
export interface Permission extends Pick<Target, 'group' | 'plural'> {
  readonly verbs: readonly Verb[];
  /** The only objects that it covers. Default: all. */
  readonly resourceNames?: readonly string[];
  /** The only namespace in which generated roles grant it. Default: all. */
  readonly namespace?: string;
  /** Whether its kind has no namespaces, so that only a ClusterRole can grant it. Default: false. */
  readonly isClusterScoped?: boolean;
}

/** The signers of certificates, for the verbs `sign`, `approve` and `attest`. */
export const Signers: Target = {
  group: 'certificates.k8s.io',
  plural: 'signers',
  namespaced: false,
};

/** Every resource of every group. */
export const anything: Target = { group: '*', plural: '*' };

/** Names a subresource for `allow`: `subresource(Pods, 'status')`. */
export function subresource({ group, plural, namespaced }: Target, name: string): Target {
  return { group, plural: `${plural}/${name}`, ...(namespaced === false && { namespaced }) };
}

/** Declares live reads and writes, in one namespace if the view is narrowed to it. Caches and events need no declaration. */
export function allow(
  { group, plural, namespaced, scope }: Target & Pick<IndexedView, 'scope'>,
  ...verbs: Verb[]
): Permission {
  return {
    group,
    plural,
    verbs,
    ...(scope?.namespace && { namespace: scope.namespace }),
    ...(namespaced === false && { isClusterScoped: true }),
  };
}

/** Like `allow`, for the objects of these names alone. RBAC cannot limit a `create` in this way. */
export function allowNamed(
  target: Target & Pick<IndexedView, 'scope'>,
  resourceNames: readonly string[],
  ...verbs: Verb[]
): Permission {
  // RBAC would read an empty list as every name.
  if (resourceNames.length === 0)
    throw new TypeError(`allowNamed needs a name of ${target.plural}`);
  return { ...allow(target, ...verbs), resourceNames };
}

export function permits(permissions: readonly Permission[], verb: string, target: Target): boolean {
  const anyWithSubresource = target.plural.replace(/^[^/]*/, '*');
  return permissions.some(
    ({ group, plural, verbs, resourceNames }) =>
      (resourceNames?.includes(target.name ?? '') ?? true) &&
      (group === '*' || group === target.group) &&
      (plural === '*' || plural === target.plural || plural === anyWithSubresource) &&
      verbs.includes(verb as Verb),
  );
}
