import { createHash } from 'node:crypto';
import { defineResource, type Client, type Controller, type Model } from '@kcm/core';
import { eventually } from './eventually.js';

const RBAC = { group: 'rbac.authorization.k8s.io', version: 'v1', namespaced: false };
const ClusterRoles = defineResource({ ...RBAC, kind: 'ClusterRole', plural: 'clusterroles' });
const ClusterRoleBindings = defineResource({
  ...RBAC,
  kind: 'ClusterRoleBinding',
  plural: 'clusterrolebindings',
});
const REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews';

/** Gives a controller's account what the controller declares, unless it has a built-in role. */
export async function ensureRole(
  admin: Client,
  { serviceAccount, permissions }: Controller,
): Promise<void> {
  if (await admin.get(ClusterRoleBindings, { name: `system:controller:${serviceAccount}` })) return;
  const granted = permissions.filter(({ verbs }) => verbs.length > 0);
  const rules = granted.map(({ group, plural, verbs, resourceNames }) => ({
    apiGroups: [group],
    resources: [plural],
    resourceNames,
    verbs,
  }));
  // Tests may run different controllers of one name side by side.
  const digest = createHash('sha256').update(JSON.stringify(rules)).digest('hex').slice(0, 8);
  const metadata = { name: `envtest:${serviceAccount}:${digest}` };
  const binding = {
    roleRef: { apiGroup: RBAC.group, kind: 'ClusterRole', ...metadata },
    subjects: [{ kind: 'ServiceAccount', namespace: 'kube-system', name: serviceAccount }],
  };
  for (const [resource, body] of [
    [ClusterRoles, { rules }],
    [ClusterRoleBindings, binding],
  ] as const) {
    const { apiVersion, kind } = resource;
    await admin.patch(
      resource,
      metadata,
      { apiVersion, kind, metadata, ...body },
      { type: 'apply' },
    );
  }
  // The authorizer learns of a role through a watch, a moment later.
  const user = `system:serviceaccount:kube-system:${serviceAccount}`;
  for (const { group, plural, verbs, resourceNames: [name] = [] } of granted) {
    const [resource, subresource] = plural.split('/');
    const spec = {
      user,
      resourceAttributes: { group, resource, subresource, name, verb: verbs[0] },
    };
    await eventually(async () => {
      const review = await admin.request({ method: 'POST', path: REVIEWS, body: { spec } });
      return (review as Model<'V1SubjectAccessReview'>).status?.allowed === true;
    });
  }
}
