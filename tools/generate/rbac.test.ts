import { expect, it } from '@jest/globals';
import {
  allow,
  allowNamed,
  ConfigMaps,
  defineCustomController,
  Deployments,
  Pods,
  Signers,
  SubjectAccessReviews,
  subresource,
} from '@kcm/core';
import { controllers } from '@kcm/kube-controller-manager';
import { parseAllDocuments } from 'yaml';
import { controllerRoles } from './rbac.js';

const rulesFor = (controller) =>
  parseAllDocuments(controllerRoles([controller], ''))[0].toJS().rules;

it('grants what is declared, what caches need and a look after a create, and nothing else', () => {
  const controller = defineCustomController({
    name: 'example',
    watches: { pods: Pods.select() },
    permissions: [
      allow(Pods, 'delete'),
      allow(ConfigMaps, 'create'),
      allow(subresource(Deployments, 'status'), 'update'),
    ],
    start: () => undefined,
  });
  expect(rulesFor(controller)).toEqual([
    { apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'list'] },
    { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
    { apiGroups: [''], resources: ['pods'], verbs: ['delete', 'list', 'watch'] },
    { apiGroups: ['apps'], resources: ['deployments/status'], verbs: ['update'] },
  ]);
});

it('keeps names to their own rule, and grants no list of reviews', () => {
  const controller = defineCustomController({
    name: 'example',
    eventSource: false,
    permissions: [
      allowNamed(Signers, ['a.io/b'], 'sign'),
      allow(Signers, 'attest'),
      allow(SubjectAccessReviews, 'create'),
    ],
    start: () => undefined,
  });
  const signers = { apiGroups: ['certificates.k8s.io'], resources: ['signers'] };
  expect(rulesFor(controller)).toEqual([
    { apiGroups: ['authorization.k8s.io'], resources: ['subjectaccessreviews'], verbs: ['create'] },
    { ...signers, verbs: ['attest'] },
    { ...signers, resourceNames: ['a.io/b'], verbs: ['sign'] },
  ]);
});

it('gives the bootstrap controllers no right outside the namespaces that they work in', () => {
  const names = ['bootstrap-signer-controller', 'token-cleaner-controller'];
  const chosen = names.map((name) => controllers.find((one) => one.name === name));
  const summaries = parseAllDocuments(controllerRoles(chosen, '')).map((document) => {
    const { kind, metadata, roleRef, rules } = document.toJS();
    const grants = rules?.map(({ verbs, resources }) => `${verbs} ${resources}`).join('; ');
    return `${kind} in ${metadata.namespace}: ${grants ?? roleRef.kind}`;
  });
  expect(summaries).toEqual([
    'Role in kube-public: list,watch configmaps; update configmaps',
    'RoleBinding in kube-public: Role',
    'Role in kube-system: list,watch secrets',
    'RoleBinding in kube-system: Role',
    'Role in kube-system: delete,get,list,watch secrets',
    'RoleBinding in kube-system: Role',
  ]);
});
