import {
  allow,
  ClusterRoles,
  defineController,
  matchesSelector,
  matching,
  type LabelSelector,
  type Lookup,
} from '@kcm/core';
import { newRulesOf, Roles, type Role } from './aggregation.js';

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

  async reconcile(role, { caches, api, explain }) {
    if (!role.aggregationRule) return;
    const names = sourcesIn(caches.sources, role).map(({ metadata }) => metadata.name);
    explain(`It takes its rules from ${[...new Set(names)].join(', ') || 'no role'}.`);
    const rules = newRulesOf(role, (one) => sourcesIn(caches.sources, one));
    if (!rules) return;
    // With the version, a role that has just ceased to be aggregated keeps the rules that it was given.
    const { name, uid, resourceVersion } = role.metadata;
    await api.apply(ClusterRoles, { metadata: { name, uid, resourceVersion }, rules });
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
