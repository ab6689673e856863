import { ClusterRoles, type ObjectOf } from '@kcm/core';

export const Roles = ClusterRoles.select('metadata.labels', 'aggregationRule', 'rules');

export type Role = ObjectOf<typeof Roles>;
type Rule = NonNullable<Role['rules']>[number];

/** The roles that a role's selectors match: selector by selector, and by name within each. */
export type SourcesOf = (role: Role) => readonly Role[];

/**
 * The rules that an aggregated role should have, or `undefined` if it has them. They are its sources'
 * rules in order, each once. A rule counts only if it comes, by any path, from a role that is not
 * aggregated: otherwise roles that select each other would hand a right back and forth for ever.
 */
export function newRulesOf(role: Role, sourcesOf: SourcesOf): Rule[] | undefined {
  const { granted, isInCycle } = originsOf(role, sourcesOf);
  const wanted = new Map<string, Rule>();
  for (const source of sourcesOf(role)) {
    for (const rule of source.rules ?? []) {
      const id = idOf(rule);
      if (granted.has(id) && !wanted.has(id)) wanted.set(id, rule);
    }
  }
  const present = (role.rules ?? []).map(idOf);
  const ids = [...wanted.keys()];
  // Two roles that each took the other's order could swap it for ever.
  if (isInCycle) for (const list of [present, ids]) list.sort();
  return present.join() === ids.join() ? undefined : [...wanted.values()];
}

function originsOf(role: Role, sourcesOf: SourcesOf): { granted: Set<string>; isInCycle: boolean } {
  const granted = new Set<string>();
  const reached = new Map([[role.metadata.name, role]]);
  let isInCycle = false;
  // A Map's iterator also visits what is added on the way.
  for (const one of reached.values()) {
    if (!one.aggregationRule) for (const rule of one.rules ?? []) granted.add(idOf(rule));
    for (const source of sourcesOf(one)) {
      if (source.metadata.name === role.metadata.name) isInCycle = true;
      else reached.set(source.metadata.name, source);
    }
  }
  return { granted, isInCycle };
}

/** Equal for equal rules, whether an empty list is written or left out. */
function idOf({ verbs, apiGroups, resources, resourceNames, nonResourceURLs }: Rule): string {
  const lists = [verbs, apiGroups, resources, resourceNames, nonResourceURLs];
  return JSON.stringify(lists.map((list) => list ?? []));
}
