import { execFile } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll } from '@jest/globals';
import { makeKeys, makeRequest, nodeSubject } from '@kcm/certificate-requests/fixture';
import {
  CertificateSigningRequests,
  ClusterRoleBindings,
  ClusterRoles,
  ConfigMaps,
  Secrets,
  ServiceAccounts,
  timestamp,
} from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { parse } from 'yaml';

export const HOUR_MS = 3_600_000;
export const APISERVER_CLIENT = 'kubernetes.io/kube-apiserver-client';
export const KUBELET_CLIENT = 'kubernetes.io/kube-apiserver-client-kubelet';
export const KUBELET_SERVING = 'kubernetes.io/kubelet-serving';
export const CLUSTER_INFO = { namespace: 'kube-public', name: 'cluster-info' };
export const INVALID_SINCE = 'kubernetes.io/legacy-token-invalid-since';
export const GATES = '--feature-gates=ClusterTrustBundle=true,PodCertificateRequest=true';

export const CONTROLLERS = [
  'csrapproving',
  'csrsigning',
  'csrcleaner',
  'serviceaccount-token',
  'legacy-service-account-token-cleaner',
  'bootstrapsigner',
  'tokencleaner',
  'clusterrole-aggregation',
  'kube-apiserver-serving-clustertrustbundle-publisher-controller',
  'podcertificaterequest-cleaner-controller',
];

/** A directory for this file's keys, and the options of a cluster that serves every credential. */
export async function credentials(accountKeyType = 'RSA') {
  const directory = mkdtempSync(join(tmpdir(), 'kcm-credentials-'));
  afterAll(() => rmSync(directory, { recursive: true }));
  const accountKeyFile = join(directory, 'sa.key');
  // The apiserver does not find the public half of an ECDSA key in PKCS #8.
  const form = { type: accountKeyType === 'RSA' ? 'pkcs1' : 'sec1', format: 'pem' };
  const accountKey = createPrivateKey((await makeKeys(accountKeyType)).key).export(form);
  writeFileSync(accountKeyFile, accountKey);
  const apiserverFlags = [
    GATES,
    '--runtime-config=certificates.k8s.io/v1beta1=true,certificates.k8s.io/v1alpha1=true',
    '--enable-bootstrap-token-auth',
    `--service-account-key-file=${accountKeyFile}`,
    `--service-account-signing-key-file=${accountKeyFile}`,
  ];
  return { directory, accountKey, accountKeyFile, cluster: { apiserverFlags } };
}

export const ago = (ms) => timestamp(Date.now() - ms);

/** Stores an object that the API would not take: an old one, or a request to the legacy signer. */
export async function plant(cluster, kind, object) {
  const { namespace, name } = object.metadata;
  const key = ['/registry', kind.plural, namespace, name].filter(Boolean).join('/');
  const metadata = { uid: crypto.randomUUID(), creationTimestamp: ago(0), ...object.metadata };
  const value = JSON.stringify({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    ...object,
    metadata,
  });
  const body = JSON.stringify({ key: btoa(key), value: btoa(value) });
  const answer = await fetch(`${cluster.etcdUrl}/v3/kv/put`, { method: 'POST', body });
  const text = await answer.text();
  if (!answer.ok) throw new Error(text);
}

/** The spec of a kubelet's request for a client certificate. */
export async function kubeletSpec(node, options) {
  const { request } = await makeRequest(nodeSubject(node), options);
  return { request, signerName: KUBELET_CLIENT, usages: ['digital signature', 'client auth'] };
}

export function submit({ client }, name, spec) {
  return client.create(CertificateSigningRequests, { metadata: { name }, spec });
}

export function decide({ client }, name, type = 'Approved', lastUpdateTime = ago(0)) {
  const status = { conditions: [{ type, status: 'True', reason: 'Test', lastUpdateTime }] };
  return client.patch(
    CertificateSigningRequests,
    { name },
    { status },
    { subresource: 'approval' },
  );
}

export async function certificateOf(cluster, name) {
  const { status } = await cluster.eventually(CertificateSigningRequests, { name }, (csr) =>
    Boolean(csr.status?.certificate),
  );
  return new X509Certificate(atob(status.certificate));
}

export async function issued(cluster, name, spec) {
  await submit(cluster, name, spec);
  await decide(cluster, name);
  return certificateOf(cluster, name);
}

export function bind({ client }, user, role) {
  return client.create(ClusterRoleBindings, {
    metadata: { generateName: 'test-' },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'User', name: user }],
  });
}

export function createTokenSecret({ client }, at, account, { uid, ...rest } = {}) {
  const annotations = {
    'kubernetes.io/service-account.name': account,
    'kubernetes.io/service-account.uid': uid,
  };
  const type = 'kubernetes.io/service-account-token';
  return client.create(Secrets, { metadata: { ...at, annotations }, type, ...rest });
}

export async function tokenIn(cluster, at) {
  const { data } = await cluster.eventually(Secrets, at, (secret) => Boolean(secret.data?.token));
  return atob(data.token);
}

/** An account with a token of the kind that Kubernetes made for it years ago. */
export async function plantLegacyToken(
  cluster,
  at,
  { labels, isListed = true, ca = '', ...rest } = {},
) {
  const { token = 'old', creationTimestamp = '2020-01-01T00:00:00Z' } = rest;
  const secrets = isListed ? [{ name: at.name }] : [];
  await cluster.client.create(ServiceAccounts, { metadata: at, secrets });
  const annotations = { 'kubernetes.io/service-account.name': at.name };
  await plant(cluster, Secrets, {
    metadata: { ...at, annotations, labels, creationTimestamp },
    type: 'kubernetes.io/service-account-token',
    data: { token: btoa(token), namespace: btoa(at.namespace), 'ca.crt': btoa(ca) },
  });
}

export function trackTokensSince({ client }, since) {
  const name = 'kube-apiserver-legacy-service-account-token-tracking';
  return eventually(() =>
    client.patch(ConfigMaps, { namespace: 'kube-system', name }, { data: { since } }),
  );
}

export const bootstrapAt = (id) => ({ namespace: 'kube-system', name: `bootstrap-token-${id}` });

export function createBootstrapToken({ client }, id, values = {}) {
  const stringData = {
    'token-id': id,
    'token-secret': '0123456789abcdef',
    'usage-bootstrap-signing': 'true',
    'usage-bootstrap-authentication': 'true',
    ...values,
  };
  const type = 'bootstrap.kubernetes.io/token';
  return client.create(Secrets, { metadata: bootstrapAt(id), type, stringData });
}

export const kubeconfigOf = ({ kubeconfig }) => parse(readFileSync(kubeconfig, 'utf8'));

/** Publishes `cluster-info` as `kubeadm init` does, and resolves to the server's address. */
export async function publishClusterInfo(cluster) {
  const { server } = kubeconfigOf(cluster).clusters[0].cluster;
  const clusters = [
    { name: '', cluster: { server, 'certificate-authority-data': btoa(cluster.tls.ca) } },
  ];
  const kubeconfig = JSON.stringify({ apiVersion: 'v1', kind: 'Config', clusters });
  await eventually(() =>
    cluster.client.create(ConfigMaps, { metadata: CLUSTER_INFO, data: { kubeconfig } }),
  );
  const inPublic = ['--namespace=kube-public'];
  await cluster.kubectl(
    'create',
    'role',
    'info',
    '--verb=get',
    '--resource=configmaps',
    ...inPublic,
  );
  await cluster.kubectl(
    'create',
    'rolebinding',
    'info',
    '--role=info',
    '--user=system:anonymous',
    ...inPublic,
  );
  return new URL(server).host;
}

/**
 * Resolves to the output of kubeadm's discovery. The phase goes on to read the ConfigMap
 * `kubeadm-config`, which is not there, and so ends before it writes anything. The runtime's socket is
 * named so that kubeadm does not look for the machine's own.
 */
export async function discover(cluster, directory, bootstrapToken) {
  const config = join(directory, `join-${crypto.randomUUID()}.json`);
  const configuration = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'JoinConfiguration',
    discovery: { bootstrapToken },
    nodeRegistration: { name: 'joining', criSocket: `unix://${join(directory, 'none.sock')}` },
    // kubeadm refuses loopback here. This would only go into a certificate, and nothing dials it.
    controlPlane: { localAPIEndpoint: { advertiseAddress: '192.0.2.1' } },
    timeouts: { kubernetesAPICall: '1s' },
  };
  writeFileSync(config, JSON.stringify(configuration));
  const kubeadm = join(cluster.binaries.apiserver, '../kubeadm');
  const phase = ['join', 'phase', 'control-plane-prepare', 'certs', `--config=${config}`, '-v=1'];
  const run = promisify(execFile)(kubeadm, phase, { env: { HOME: directory }, cwd: directory });
  const { stdout, stderr } = await run.catch((error) => error);
  return stdout + stderr;
}

export const rule = (resource) => ({ apiGroups: [''], resources: [resource], verbs: ['get'] });

/** Each of `labels` and `selects` is the key of a label whose value is `yes`. */
export function createRole({ client }, name, { labels = [], selects, resources = [] }) {
  const labelled = (keys) => Object.fromEntries(keys.map((key) => [key, 'yes']));
  const clusterRoleSelectors = selects?.map((key) => ({ matchLabels: labelled([key]) }));
  return client.create(ClusterRoles, {
    metadata: { name, labels: labelled(labels) },
    aggregationRule: selects && { clusterRoleSelectors },
    rules: resources.map(rule),
  });
}

export function grants(cluster, name, resources) {
  return cluster.eventually(
    ClusterRoles,
    { name },
    ({ rules }) => (rules ?? []).map((one) => one.resources[0]).join() === resources.join(),
  );
}

/** The roles `left` and `right` select each other, and have a rule from the role `source`. */
export async function createRoleCycle(cluster) {
  await createRole(cluster, 'source', { labels: ['to-left'], resources: ['secrets'] });
  await createRole(cluster, 'left', { labels: ['to-right'], selects: ['to-left'] });
  await createRole(cluster, 'right', { labels: ['to-left'], selects: ['to-right'] });
  await grants(cluster, 'right', ['secrets']);
}
