import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { Leases, ReplicaSets } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { parse, stringify } from 'yaml';
import { launch } from '../../app/program.fixture.js';
import { workloads } from '../../parity/workloads.fixture.js';
import { page, stays } from '../page.js';

const CONTROLLERS = ['replicaset'];
const { row, rowAlone } = page('differences-from-go', { controllers: CONTROLLERS, serves: true });

const leaseOf = ({ namespace }) => ({ namespace: 'kube-system', name: namespace });
const holderOf = async (scene) =>
  (await scene.cluster.client.get(Leases, leaseOf(scene))).spec.holderIdentity;
const HELD = { holderIdentity: 'other', leaseDurationSeconds: 3600 };
const elect = (scene, options = {}) =>
  scene.start({
    flags: ['--leader-elect', `--leader-elect-resource-name=${scene.namespace}`],
    ...options,
  });

async function complaintOf(cluster, options) {
  const go = launch(cluster, { implementation: 'go', controllers: CONTROLLERS, ...options });
  expect(await go.exited).toBe(1);
  return go.output();
}

row('Dry run, explain, /livez and /readyz', async ({ cluster, go }) => {
  expect(await complaintOf(cluster, { flags: ['--dry-run'] })).toContain('unknown flag: --dry-run');
  expect(await complaintOf(cluster, { flags: ['explain'] })).toContain(
    'does not take any arguments',
  );
  const codes = await Promise.all(
    ['/healthz', '/livez', '/readyz'].map(async (path) => (await go.get(path)).code),
  );
  expect(codes).toEqual([200, 404, 404]);
});

row('Profiles', async ({ go }) => {
  expect((await go.get('/debug/pprof/heap?debug=1')).body).toMatch(/^heap profile: /);
});

row('Logs', ({ go }) => {
  expect(go.output()).toMatch(/^I\d{4} [\d:.]{15} +\d+ \w+\.go:\d+\] "Starting"/m);
});

row('User-Agent', ({ go }) => {
  const programs = go.proxy.requests.map(({ headers }) => headers['user-agent'].split('/')[0]);
  expect(new Set(programs)).toEqual(new Set(['kube-controller-manager']));
});

rowAlone("A kubeconfig's auth-provider", async ({ cluster, namespace, start }) => {
  await cluster.kubectl('create', 'serviceaccount', 'manager', '-n', namespace);
  const account = `--serviceaccount=${namespace}:manager`;
  await cluster.kubectl(
    'create',
    'clusterrolebinding',
    namespace,
    '--clusterrole=cluster-admin',
    account,
  );
  const token = (await cluster.kubectl('create', 'token', 'manager', '-n', namespace)).trim();
  const config = parse(readFileSync(cluster.managerKubeconfig, 'utf8'));
  const settings = { 'idp-issuer-url': cluster.server, 'client-id': 'manager', 'id-token': token };
  config.users[0].user = { 'auth-provider': { name: 'oidc', config: settings } };
  const kubeconfig = `${cluster.directory}/auth-provider.kubeconfig`;
  writeFileSync(kubeconfig, stringify(config));
  // It resolves only once Go has logged in and filled its caches.
  await start({ kubeconfig });
});

rowAlone('A standby', async (scene) => {
  const { client } = scene.cluster;
  await client.create(Leases, { metadata: leaseOf(scene), spec: HELD });
  const { proxy } = await elect(scene, { ready: /attempting to acquire/i });
  const reads = () => proxy.matching({ verb: ['list', 'watch'] }).length;
  await stays(reads, 0);
  await client.delete(Leases, leaseOf(scene));
  await eventually(() => reads() > 0);
});

rowAlone('SIGTERM', async (scene) => {
  const go = await elect(scene);
  const holder = await holderOf(scene);
  await go.stop();
  expect([holder, await holderOf(scene)]).toEqual([expect.stringMatching(/./), holder]);
});

rowAlone('A leader loses the Lease, or wakes from a freeze', async (scene) => {
  const { client } = scene.cluster;
  const go = await elect(scene);
  go.child.kill('SIGSTOP');
  await client.patch(Leases, leaseOf(scene), { spec: HELD });
  await workloads(scene).create(ReplicaSets);
  const writes = () => go.proxy.matching({ verb: 'create', namespace: scene.namespace }).length;
  // Longer than the Lease's 15 s.
  await stays(writes, 0, 16_000);
  go.child.kill('SIGCONT');
  expect(await go.exited).toBe(1);
  expect(writes()).toBeGreaterThan(0);
});

rowAlone('--controllers=* beside Go, off its Lease', async ({ start }) => {
  const go = await start({
    controllers: ['*'],
    flags: ['--use-service-account-credentials=false'],
    // The other pages' objects are not for it to change.
    prepare: (_, proxy) =>
      void proxy.inject(({ verb }) => !['get', 'list', 'watch'].includes(verb), {
        type: 'refuse',
        code: 403,
      }),
  });
  await eventually(() =>
    expect(go.output().match(/"Started controller"/g).length).toBeGreaterThan(30),
  );
});
