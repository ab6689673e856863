import type { Target } from '../client/reader.js';

type Verb =
  'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';

/** What a controller may ask of the API. `Api` refuses anything else, and RBAC is generated from it. */
export interface Permission extends Target {
  readonly verbs: readonly Verb[];
}

/** Every resource of every group. */
export const anything: Target = { group: '*', plural: '*' };

export function subresource({ group, plural }: Target, name: string): Target {
  return { group, plural: `${plural}/${name}` };
}

/** Declares live reads and writes. Caches and events need no declaration. */
export function allow({ group, plural }: Target, ...verbs: Verb[]): Permission {
  return { group, plural, verbs };
}

export function permits(permissions: readonly Permission[], verb: string, target: Target): boolean {
  const anyWithSubresource = target.plural.replace(/^[^/]*/, '*');
  return permissions.some(
    ({ group, plural, verbs }) =>
      (group === '*' || group === target.group) &&
      (plural === '*' || plural === target.plural || plural === anyWithSubresource) &&
      verbs.includes(verb as Verb),
  );
}
