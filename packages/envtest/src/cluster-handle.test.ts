import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { allow, ConfigMaps, defineController, defineResource, Pods, Secrets } from '@kcm/core';
import { eventually, startCluster } from './index.js';

const definitionOf = (kind, plural = `${kind.toLowerCase()}s`) => `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: ${plural}.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: ${kind}, plural: ${plural} }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
`;
const Widgets = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Widget',
  plural: 'widgets',
  namespaced: true,
});
const settings = (data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data });

const mirror = defineController({
  name: 'mirror',
  for: Widgets,
  permissions: [allow(ConfigMaps, 'create')],
  async reconcile(widget, { api, events }) {
    const { namespace, name } = widget.metadata;
    await api.create(ConfigMaps, { metadata: { namespace, name } });
    events.normal(Widgets, widget, 'Mirrored', 'made a ConfigMap');
  },
});

let cluster;
beforeAll(async () => {
  cluster = await startCluster({
    audit: true,
    crds: definitionOf('Widget'),
    controllers: [mirror],
  });
});
afterAll(() => cluster?.stop());

describe('controllers', () => {
  it.concurrent('run as their own account, with what they declare and no more', async () => {
    const namespace = await cluster.namespace();
    await cluster.client.create(Widgets, { metadata: { namespace, name: 'a' } });
    await cluster.eventually(ConfigMaps, { namespace, name: 'a' });
    const user = 'system:serviceaccount:kube-system:mirror';
    await eventually(async () => {
      expect(await cluster.requests()).toContainEqual(
        expect.objectContaining({
          verb: 'create',
          resource: 'configmaps',
          namespace,
          user,
          code: 201,
        }),
      );
    });
    await expect(cluster.kubectl('get', 'configmaps', `--as=${user}`)).rejects.toThrow('Forbidden');
    expect(cluster.running.logs.join()).toContain('Controllers started');
  });

  it.concurrent('get no more than their built-in role, whatever they declare', async () => {
    const namespace = await cluster.namespace();
    const proxy = await cluster.proxy();
    const greedy = defineController({
      name: 'replicaset-controller',
      for: ConfigMaps,
      permissions: [allow(Secrets, 'create')],
      async reconcile({ metadata }, { api }) {
        if (metadata.namespace !== namespace) return;
        await api.create(Secrets, { metadata: { namespace, name: 'a' } });
      },
    });
    const running = await cluster.run([greedy], { kubeconfig: proxy.kubeconfig });
    await cluster.apply(settings(), { namespace });
    await eventually(() => {
      expect(proxy.matching({ resource: 'secrets' })[0]).toMatchObject({
        account: 'replicaset-controller',
        code: 403,
      });
    });
    await running.stop();
    expect(running.manager.status().role).toBe('stopped');
  });

  it.concurrent('that cannot start make `run` throw', async () => {
    const broken = defineController({
      name: 'broken',
      for: Pods,
      setup: () => Promise.reject(new Error('no luck')),
      reconcile() {},
    });
    await expect(cluster.run([broken])).rejects.toThrow('no luck');
  });

  it.concurrent.each([
    [{ plural: 'ghosts' }, /haunted cannot start.*ghosts.example.com at v1: give its Custom/],
    [{ version: 'v2' }, /widgets.example.com at v2: its CustomResourceDefinition serves v1$/],
  ])('of a kind that is not served make `run` throw: %j', async (change, reason) => {
    const names = { group: 'example.com', version: 'v1', kind: 'Widget', plural: 'widgets' };
    const view = defineResource({ ...names, namespaced: true, ...change });
    const haunted = defineController({ name: 'haunted', for: view, reconcile() {} });
    await expect(cluster.run([haunted], { kubeconfig: cluster.kubeconfig })).rejects.toThrow(
      reason,
    );
  });

  it.concurrent('may wait for a kind, if asked to', async () => {
    const names = { group: 'example.com', version: 'v1', kind: 'Guest', plural: 'guests' };
    const Guests = defineResource({ ...names, namespaced: true });
    const host = defineController({ name: 'host', for: Guests, reconcile() {} });
    const { manager, stop } = await cluster.run([host], { allowMissingKinds: true });
    expect(await cluster.explain()).toContain('There is a problem with host: ');
    await cluster.apply(definitionOf('Guest'));
    await eventually(() => manager.unserved().length === 0);
    await stop();
  });
});

describe('apply', () => {
  it.concurrent('creates, updates and removes fields', async () => {
    const namespace = await cluster.namespace();
    await cluster.apply(settings({ x: '1', y: '1' }), { namespace });
    const [stored] = await cluster.apply(settings({ x: '2' }), { namespace });
    expect([stored.metadata.namespace, stored.data]).toEqual([namespace, { x: '2' }]);
  });

  it.concurrent('reads a folder, and puts namespaces and definitions first', async () => {
    const folder = join(cluster.directory, 'manifests');
    await mkdir(folder);
    await writeFile(
      join(folder, 'a.yaml'),
      'apiVersion: example.com/v1\nkind: Gadget\nmetadata: { generateName: g-, namespace: late }\nsize: 9007199254740993\n',
    );
    await writeFile(join(folder, 'b.yml'), definitionOf('Gadget'));
    await writeFile(
      join(folder, 'c.json'),
      '{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"late"}}',
    );
    await writeFile(join(folder, 'README.md'), 'not: [a manifest');
    const stored = await cluster.apply(folder);
    expect(stored.map(({ kind }) => kind)).toEqual([
      'Gadget',
      'CustomResourceDefinition',
      'Namespace',
    ]);
    expect(stored[0].size).toBe(9007199254740993n);
  });

  it.concurrent.each([
    ['a misspelt field', 'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndta: {}', /dta/],
    [
      'one in a generated object',
      'apiVersion: v1\nkind: Secret\nmetadata: {generateName: a}\ndta: {}',
      /dta/,
    ],
    ['an old version', 'apiVersion: v1\nkind: Deployment\nmetadata: {name: a}', /one in apps\/v1/],
    ['an unknown kind', 'apiVersion: a.io/v1\nkind: Thing\nmetadata: {name: a}', /CRD installed/],
    ['a name in use', definitionOf('Widget', 'others').trim(), /already in use/],
  ])('names the line of %s', async (_, text, problem) => {
    const { message } = await cluster.apply(`# first\n---\n${text}`).catch((error) => error);
    expect(message).toMatch(/^<text>:3: /);
    expect(message).toMatch(problem);
  });
});

describe('a cluster', () => {
  it.concurrent('shows the object and its events when a wait fails', async () => {
    const namespace = await cluster.namespace();
    const at = { namespace, name: 'a' };
    await cluster.client.create(Widgets, { metadata: at, colour: 'red' });
    const isBlue = (widget) => widget.colour === 'blue';
    await eventually(() =>
      expect(cluster.eventually(Widgets, at, isBlue, { timeoutMs: 0 })).rejects.toThrow(
        /=== 'blue'.*colour: red.*Events:\n {2}Normal Mirrored: made a ConfigMap/s,
      ),
    );
  });

  it.concurrent('shows the last error and decision when a child never comes', async () => {
    const [namespace, other] = [await cluster.namespace(), await cluster.namespace()];
    const clumsy = defineController({
      name: 'clumsy',
      for: Widgets,
      reconcile({ metadata }, { explain }) {
        if (![namespace, other].includes(metadata.namespace)) return;
        explain(`It needs a Secret in ${metadata.namespace}.`);
        throw new Error('no \u001b[2Jluck');
      },
    });
    const { stop } = await cluster.run([clumsy]);
    for (const one of [other, namespace]) {
      await cluster.client.create(Widgets, { metadata: { namespace: one, name: 'a' } });
    }
    await eventually(async () => (await cluster.explain({ namespace: other })).includes('Failed'));
    await eventually(async () => {
      const { message } = await cluster
        .eventually(Secrets, { namespace, name: 'child' }, undefined, { timeoutMs: 0 })
        .catch((error) => error);
      expect(message).toMatch(
        /no Secret named child.*Widget test-\w+\/a\n {2}clumsy decided.*needs a Secret.*Failed.*luck/s,
      );
      expect(message).toMatch(/mirror decided/);
      expect(message).not.toContain(other);
      expect(message).not.toContain('\u001b');
    });
    await stop();
  });

  it.concurrent('does not show what a Secret holds', async () => {
    const at = { namespace: await cluster.namespace(), name: 'a' };
    await cluster.client.create(Secrets, { metadata: at, data: { key: 'c2VjcmV0' } });
    const error = await cluster
      .eventually(Secrets, at, () => false, { timeoutMs: 0 })
      .catch((e) => e);
    expect(error.message).toContain(at.namespace);
    expect(error.message).not.toContain('c2VjcmV0');
  });

  it.concurrent('makes users with groups and no permissions', async () => {
    const { kubeconfig, client } = await cluster.user('zoë', ['a', 'b']);
    await expect(client.list(Pods)).rejects.toThrow('User "zoë" cannot list');
    const output = await cluster.kubectl('auth', 'whoami', `--kubeconfig=${kubeconfig}`);
    expect(output).toContain('[a b system:authenticated]');
  });

  it.concurrent('gives client-node a KubeConfig', async () => {
    const { CoreV1Api } = await import('@kubernetes/client-node');
    const api = (await cluster.clientNodeConfig()).makeApiClient(CoreV1Api);
    expect((await api.readNamespace({ name: 'default' })).status.phase).toBe('Active');
  });

  it.concurrent('records each request once', async () => {
    const namespace = await cluster.namespace();
    await cluster.client.get(Pods, { namespace, name: 'a' });
    await eventually(async () => {
      const [, requests] = await Promise.all([cluster.requests(), cluster.requests()]);
      expect(requests.filter((request) => request.namespace === namespace)).toMatchObject([
        {
          verb: 'get',
          resource: 'pods',
          name: 'a',
          user: 'admin',
          userAgent: 'envtest',
          code: 404,
        },
      ]);
    });
  });
});
