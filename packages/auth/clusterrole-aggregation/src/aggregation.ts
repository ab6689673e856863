import { ClusterRoles, type ObjectOf } from '@kcm/core';

export const Roles = ClusterRoles.select('metadata.labels', 'aggregationRule', 'rules');

export type Role = ObjectOf<typeof Roles>;
type Rule = NonNullable<Role['rules']>[number];

/** The roles that a role's selectors match: selector by selector, and by name within each. */
export type SourcesOf = (role: Role) => readonly Role[];

/**
 * The rules that an aggregated role should have, or `undefined` if it has them. They are its sources'
 * rules in order, each once. A rule counts only if it comes, by any path, from a role that has its
 * own rules: otherwise roles that select each other would hand a right back and forth for ever.
 */
export function newRulesOf(role: Role, sourcesOf: SourcesOf): Rule[] | undefined {
  const { reached, isInCycle } = reachOf(role, sourcesOf);
  const origins = reached.filter((one) => hasOwnRules(one, sourcesOf));
  const granted = new Set(origins.flatMap(({ rules = [] }) => rules.map(idOf)));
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

export function isOfferedRules(role: Role, sourcesOf: SourcesOf): boolean {
  return sourcesOf(role).some(({ rules }) => rules?.length);
}

/** An aggregated role that is offered no rules keeps any that were written into it by hand. */
export function hasOwnRules(role: Role, sourcesOf: SourcesOf): boolean {
  if (!role.aggregationRule) return true;
  return !isOfferedRules(role, sourcesOf) && !reachOf(role, sourcesOf).isInCycle;
}

/** The other roles that a role takes rules from, by any path. */
function reachOf(role: Role, sourcesOf: SourcesOf): { reached: Role[]; isInCycle: boolean } {
  const reached = new Map(sourcesOf(role).map((source) => [source.metadata.name, source]));
  // A Map's iterator also visits what is added on the way.
  for (const one of reached.values()) {
    for (const source of sourcesOf(one)) reached.set(source.metadata.name, source);
  }
  const isInCycle = reached.delete(role.metadata.name);
  return { reached: [...reached.values()], isInCycle };
}

/** Equal for equal rules, whether an empty list is written or left out. */
function idOf({ verbs, apiGroups, resources, resourceNames, nonResourceURLs }: Rule): string {
  const lists = [verbs, apiGroups, resources, resourceNames, nonResourceURLs];
  return JSON.stringify(lists.map((list) => list ?? []));
}
