import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import {
  ConfigMaps,
  Events,
  type KubeObject,
  type OwnerReference,
  type Resource,
  type WholeObject,
} from '@kcm/core';
import { eventually, type Cluster } from '@kcm/envtest';
import type { Policy } from './decision.js';

export const NOBODY = { apiVersion: 'v1', kind: 'ConfigMap', name: 'nobody', uid: 'no-such-uid' };

/** Makes objects in a new namespace. */
export async function makerIn(cluster: Cluster) {
  const { client } = cluster;
  const namespace = await cluster.namespace();
  return async (
    name: string,
    kind: Resource = ConfigMaps,
    ownerReferences: OwnerReference[] = [],
    finalizers: string[] = [],
  ) => {
    const at = { namespace, name };
    const draft = { metadata: { ...at, ownerReferences, finalizers } };
    const { uid } = (await client.create<WholeObject>(kind, draft)).metadata;
    const read = async () => (await client.get(kind, at))?.metadata;
    const fieldSelector = `involvedObject.uid=${uid}`;
    return {
      at,
      ref: { apiVersion: kind.apiVersion, kind: kind.kind, name, uid, blockOwnerDeletion: true },
      read,
      edit: (metadata: object) => client.patch(kind, at, { metadata }),
      delete: (propagationPolicy: Policy = 'Background') =>
        client.delete(kind, at, { propagationPolicy }),
      goes: (timeoutMs?: number) => eventually(async () => !(await read()), { timeoutMs }),
      event: () =>
        eventually(async () => (await client.list(Events, { fieldSelector })).items[0] ?? false),
    };
  };
}

/** A CRD whose objects are stored at the version of the resource. */
export function definitionOf({ id, group, version, kind, plural }: Resource, ...more: string[]) {
  const schema = { openAPIV3Schema: { type: 'object' } };
  const versions = [version, ...more].map((name) => ({
    name,
    served: true,
    storage: name === version,
    schema,
  }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: id },
    spec: { group, names: { kind, plural }, scope: 'Namespaced', versions },
  };
}

/** A server on loopback for one aggregated kind, whose objects can be listed and deleted. */
export async function extensionServer(cluster: Cluster, resource: Resource, items: KubeObject[]) {
  const { apiVersion, kind, plural } = resource;
  const deleted: string[] = [];
  const verbs = ['get', 'list', 'watch', 'delete'];
  const resources = [{ name: plural, singularName: '', kind, namespaced: true, verbs }];
  const server = createServer(cluster.tls, ({ method, url = '' }, reply) => {
    const { pathname, searchParams } = new URL(url, 'https://localhost');
    const answer = (code: number, body: object) =>
      reply.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (method === 'DELETE') {
      deleted.push(pathname);
      answer(200, { apiVersion: 'v1', kind: 'Status', status: 'Success' });
    } else if (searchParams.has('watch')) {
      reply.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    } else if (pathname === `/apis/${apiVersion}`) {
      answer(200, {
        apiVersion: 'v1',
        kind: 'APIResourceList',
        groupVersion: apiVersion,
        resources,
      });
    } else if (pathname.endsWith(`/${plural}`)) {
      answer(200, { apiVersion, kind: `${kind}List`, metadata: { resourceVersion: '1' }, items });
    } else answer(404, {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.defer(() => {
    server.close().closeAllConnections();
  });
  const namespace = await cluster.namespace();
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'up', namespace },
    spec,
  });
  const { port } = server.address() as AddressInfo;
  return { deleted, port, service: { namespace, name: 'up', port } };
}

export function apiServiceOf({ group, version }: Resource, service: object) {
  return {
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `${version}.${group}` },
    spec: {
      group,
      version,
      service,
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  };
}
