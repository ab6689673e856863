import {
  allow,
  ClusterRoles,
  defineController,
  matchesSelector,
  matching,
  type LabelSelector,
  type Lookup,
} from '@kcm/core';
import { hasOwnRules, isOfferedRules, newRulesOf, Roles, type Role } from './aggregation.js';

const NAME = 'clusterrole-aggregation-controller';

const sources = matching(Roles, selectorsOf);

/** Keeps the rules of each ClusterRole that has an `aggregationRule`. */
export const clusterRoleAggregationController = defineController({
  name: NAME,
  aliases: ['clusterrole-aggregation'],
  fieldManager: NAME,
  queueName: 'ClusterRoleAggregator',
  eventSource: false,
  for: Roles,
  related: { sources },
  permissions: [allow(ClusterRoles, 'patch', 'escalate')],
  memory: () => ({ wasOfferedRules: false }),

  async reconcile(role, { caches, api, memory, explain }) {
    if (!role.aggregationRule) return;
    const sourcesOf = (one: Role): Role[] => sourcesIn(caches.sources, one);
    const names = sourcesOf(role).map(({ metadata }) => metadata.name);
    explain(`It takes its rules from ${[...new Set(names)].join(', ') || 'no role'}.`);
    const isOffered = isOfferedRules(role, sourcesOf);
    memory.wasOfferedRules ||= isOffered;
    const rules = newRulesOf(role, sourcesOf);
    if (rules) {
      // Leaving the field out removes only rules that aggregation wrote. Rules whose source was seen
      // to go must go too, even if a restore from a backup has made them another manager's.
      const keepsOwn = !memory.wasOfferedRules && hasOwnRules(role, sourcesOf);
      if (keepsOwn) explain('It is offered no rules, so it keeps only any written by hand.');
      // With the version, a role that has just ceased to be aggregated keeps the rules that it was given.
      const { name, uid, resourceVersion } = role.metadata;
      const metadata = { name, uid, resourceVersion };
      await api.apply(ClusterRoles, keepsOwn ? { metadata } : { metadata, rules });
    }
    memory.wasOfferedRules = isOffered;
  },
});

function selectorsOf({ aggregationRule }: Role): readonly LabelSelector[] {
  return aggregationRule?.clusterRoleSelectors ?? [];
}

function sourcesIn(roles: Lookup<Role>, role: Role): Role[] {
  const others = sources
    .of(role, roles)
    .filter(({ metadata }) => metadata.name !== role.metadata.name)
    .sort((a, b) => Buffer.from(a.metadata.name).compare(Buffer.from(b.metadata.name)));
  return selectorsOf(role).flatMap((selector) =>
    others.filter(({ metadata }) => matchesSelector(selector, metadata.labels)),
  );
}
