import { CustomResourceDefinitions, ValidatingAdmissionPolicies } from '@kcm/core';

export const CONTROLLER = 'validatingadmissionpolicy-status-controller';

const text = { type: 'string' };
const WIDGET_SPEC = {
  size: { type: 'integer' },
  ratio: { type: 'number' },
  on: { type: 'boolean' },
  tags: { type: 'array', items: text },
  limits: { type: 'object', additionalProperties: { type: 'integer' } },
  port: { 'x-kubernetes-int-or-string': true },
  'max-age': { type: 'integer' },
  namespace: text,
  note: { ...text, nullable: true },
  free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  any: { 'x-kubernetes-preserve-unknown-fields': true },
  empty: { type: 'object' },
  inner: {
    type: 'object',
    'x-kubernetes-embedded-resource': true,
    properties: { spec: { type: 'object', properties: { name: text } } },
  },
};

export async function defineKind(cluster, kind, properties = WIDGET_SPEC as object) {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  const { metadata } = await cluster.client.create(CustomResourceDefinitions, {
    metadata: { name: `${plural}.example.com` },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  await cluster.eventually(CustomResourceDefinitions, metadata, ({ status }) =>
    Boolean(status?.conditions?.some((one) => one.type === 'Established' && one.status === 'True')),
  );
}

export const rule = (group, ...resources) => ({
  apiGroups: [group],
  apiVersions: ['v1'],
  operations: ['CREATE', 'UPDATE'],
  resources,
});

export function createPolicy(cluster, name, { rules, ...spec }) {
  return cluster.client.create(ValidatingAdmissionPolicies, {
    metadata: { name },
    spec: { matchConstraints: { resourceRules: rules }, ...spec },
  });
}

/** Resolves to the policy once its present spec has been checked. */
export const checked = (cluster, name) =>
  cluster.eventually(
    ValidatingAdmissionPolicies,
    { name },
    ({ metadata, status }) => status?.observedGeneration === metadata.generation,
  );

export const fieldRefsOf = ({ status }) =>
  (status.typeChecking?.expressionWarnings ?? []).map(({ fieldRef }) => fieldRef);
