import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import { keeper, secretsIn, wanting } from '../controller/keeper.fixture.js';
import { ApiError, Leases, loadKubeconfig, Secrets, systemClock } from '../index.js';
import { gate, useCluster } from '../rig.fixture.js';

const { scene } = useCluster();
const KEPT = { leaseDurationMs: 300_000, renewDeadlineMs: 200_000, retryPeriodMs: 500 };

const election = (namespace, identity, timing = KEPT) => ({
  leaderElection: { name: 'lease', namespace, identity, ...timing },
});
const has = (s, count) =>
  eventually(async () => (await secretsIn(s.client, s.namespace)).length === count);
const warnings = ({ logs }, msg) => logs.filter((one) => one.level === 'warn' && one.msg === msg);

it.concurrent(
  'warns of a Lease in a namespace that does not exist',
  scene(async (s) => {
    const running = s.launch([], election('missing', 'first'));
    await eventually(() =>
      expect(warnings(running, 'Cannot read or take the Lease')).toMatchObject([
        { lease: 'missing/lease', error: 'namespaces "missing" not found' },
      ]),
    );
  }),
);

it.concurrent(
  'warns of a routine failure of a reconcile once it has lasted, with its object',
  scene(async (s) => {
    const state = { aheadMs: 0, tries: 0 };
    const clock = { ...systemClock, monotonic: () => systemClock.monotonic() + state.aheadMs };
    const reconcile = ({ metadata }) => {
      if (metadata.namespace !== s.namespace) return;
      state.tries++;
      throw new ApiError(403, { details: { causes: [{ reason: 'NamespaceTerminating' }] } });
    };
    const running = await s.run([keeper(s.namespace, { reconcile })], { clock });
    await wanting(s.client, s.namespace, 1);
    await eventually(() => state.tries > 0);
    expect(warnings(running, 'Reconcile failed')).toEqual([]);
    state.aheadMs = 60_000;
    const later = state.tries + 3;
    await eventually(() => state.tries > later);
    expect(warnings(running, 'Reconcile failed')).toMatchObject([{ key: `${s.namespace}/a` }]);
  }),
);

it.concurrent(
  'gives up a Lease that is all that it can reach, until it can work again',
  scene(async (s) => {
    const timing = { leaseDurationMs: 8000, renewDeadlineMs: 7000, retryPeriodMs: 500 };
    const holder = async () =>
      (await s.client.get(Leases, { namespace: s.namespace, name: 'lease' })).spec.holderIdentity;
    const running = await s.run([keeper(s.namespace)], election(s.namespace, 'first', timing));
    const heal = s.proxy.inject(({ resource }) => resource !== 'leases', { type: 'cut' });
    await eventually(async () => (await holder()) === '', { timeoutMs: 60_000 });
    expect(warnings(running, 'No longer the leader').at(-1).reason).toContain('only the Lease');
    await consistently(async () => (await holder()) === '');
    heal();
    await wanting(s.client, s.namespace, 1);
    await has(s, 1);
  }),
);

it.concurrent(
  'gives up the Lease while every list is refused, but not while only some are',
  scene(async (s) => {
    const timing = { leaseDurationMs: 8000, renewDeadlineMs: 7000, retryPeriodMs: 500 };
    const refusing = async (name, isRefused) => {
      const proxy = await s.newProxy();
      const heal = proxy.inject(({ resource }) => isRefused(resource), {
        type: 'refuse',
        code: 403,
      });
      const leaderElection = { name, namespace: s.namespace, identity: name, ...timing };
      const holder = async () =>
        (await s.client.get(Leases, { namespace: s.namespace, name }))?.spec.holderIdentity;
      const running = s.launch([keeper(s.namespace)], {
        kubeconfig: proxy.kubeconfig,
        leaderElection,
      });
      await eventually(async () => (await holder()) === name);
      return { ...running, heal, holder };
    };
    const some = await refusing('some', (resource) => resource === 'secrets');
    const all = await refusing('all', (resource) => ['secrets', 'configmaps'].includes(resource));
    await eventually(async () => (await all.holder()) === '', { timeoutMs: 60_000 });
    expect(warnings(all, 'No longer the leader').at(-1).reason).toContain('every list is refused');
    await consistently(async () => (await all.holder()) === '');
    expect(warnings(some, 'No longer the leader')).toEqual([]);
    all.heal();
    await wanting(s.client, s.namespace, 1);
    await has(s, 1);
  }),
);

it.concurrent(
  'logs what a kubeconfig is warned of',
  scene(async (s) => {
    const config = await loadKubeconfig({ kubeconfig: s.cluster.kubeconfig, env: {} });
    const running = await s.run([], { kubeconfig: { ...config, warnings: ['a slip'] } });
    expect(warnings(running, 'The kubeconfig may be mistaken')).toMatchObject([
      { problem: 'a slip' },
    ]);
  }),
);

/** Keeps clients waiting while the apiserver is away, so that none sees a failure to connect. */
async function loadBalancer({ cluster }) {
  const balancer = { ready: Promise.resolve() };
  const serve = async (socket) => {
    socket.on('error', () => socket.destroy());
    await balancer.ready;
    const upstream = connect(Number(new URL(cluster.server).port), '127.0.0.1');
    upstream.on('error', () => undefined).once('close', () => socket.destroy());
    socket.pipe(upstream).pipe(socket);
  };
  const server = createServer((socket) => void serve(socket));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  cluster.defer(() => server.close());
  const config = await loadKubeconfig({ kubeconfig: cluster.kubeconfig, env: {} });
  const kubeconfig = { ...config, server: `https://127.0.0.1:${server.address().port}` };
  return Object.assign(balancer, { kubeconfig });
}

it(
  'works on an etcd that was restored behind a load balancer, as does the standby after it',
  scene(async (s) => {
    const balancer = await loadBalancer(s);
    const { kubeconfig } = balancer;
    const first = await s.run([keeper(s.namespace)], {
      kubeconfig,
      ...election(s.namespace, 'first'),
    });
    const second = s.launch([keeper(s.namespace)], {
      kubeconfig,
      ...election(s.namespace, 'second'),
    });
    await wanting(s.client, s.namespace, 1);
    await has(s, 1);
    await eventually(() => second.manager.status().isWarm);
    const snapshot = await s.cluster.snapshotEtcd();
    await wanting(s.client, s.namespace, 200);
    await has(s, 200);
    const renewedAt = async () =>
      (await s.client.get(Leases, { namespace: s.namespace, name: 'lease' })).spec.renewTime;
    for (let renewals = 0; renewals < 3; renewals++) {
      const before = await renewedAt();
      await eventually(async () => (await renewedAt()) !== before);
    }

    const back = gate();
    balancer.ready = back.opened;
    await snapshot.restore();
    back.open();
    await wanting(s.client, s.namespace, 3);
    await has(s, 3);
    await eventually(() =>
      expect(warnings(first, 'No longer the leader')).toMatchObject([
        { reason: 'etcd has been restored' },
      ]),
    );

    await first.stop();
    await second.manager.started;
    const [name] = await secretsIn(s.client, s.namespace);
    await s.client.delete(Secrets, { namespace: s.namespace, name });
    await has(s, 3);
  }),
);
