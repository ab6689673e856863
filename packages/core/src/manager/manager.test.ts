import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import { keeper, secretsIn, wanting } from '../controller/keeper.fixture.js';
import {
  ConfigError,
  ConfigMaps,
  defineCustomController,
  defineController,
  Leases,
  narrowed,
  neededOnlyWith,
  Secrets,
  ServiceAccounts,
} from '../index.js';
import { useCluster } from '../rig.fixture.js';

const { scene } = useCluster();
const CREATE = { verb: 'create', resource: 'secrets' };
/** So long that nothing in a test can come of a Lease expiring, or of a poll. */
const PATIENT = {
  leaseDurationMs: 3_000_000,
  renewDeadlineMs: 2_000_000,
  retryPeriodMs: 1_000_000,
};

const election = (namespace, identity, timing = PATIENT) => ({
  leaderElection: { name: 'lease', namespace, identity, ...timing },
});
const has = (s, count) =>
  eventually(async () => (await secretsIn(s.client, s.namespace)).length === count);
const holder = async ({ client, namespace }) =>
  (await client.get(Leases, { namespace, name: 'lease' })).spec.holderIdentity;

async function standBy(s, timing?) {
  const proxy = await s.newProxy();
  const standby = s.launch([keeper(s.namespace)], {
    ...election(s.namespace, 'second', timing),
    kubeconfig: proxy.kubeconfig,
    catchUpMs: 600_000,
  });
  await eventually(
    () => proxy.matching({ verb: 'watch' }).filter(({ code }) => code === 200).length === 3,
  );
  return { ...standby, proxy };
}

describe('two managers', () => {
  it.concurrent(
    'hand over on a clean stop, from warm caches',
    scene(async (s) => {
      const first = await s.run([keeper(s.namespace)], election(s.namespace, 'first'));
      const second = await standBy(s);
      await wanting(s.client, s.namespace, 2);
      await has(s, 2);
      expect(second.manager.status()).toMatchObject({
        role: 'standby',
        holder: 'first',
        isWarm: true,
      });
      expect(await first.registry.metrics()).toContain(
        'leader_election_master_status{name="lease"} 1',
      );
      expect(await second.registry.metrics()).toContain(
        'leader_election_master_status{name="lease"} 0',
      );
      const release = s.proxy.matching({ verb: 'update', resource: 'leases' });
      await first.stop();
      await second.manager.started;
      await wanting(s.client, s.namespace, 3);
      await has(s, 3);
      expect(second.proxy.matching(CREATE)).toHaveLength(1);
      expect(release).toEqual([]);
      const [{ body, connection }] = s.proxy.matching({ verb: 'update', resource: 'leases' });
      expect(
        Object.keys(JSON.parse(body.metadata.annotations['kcm-ts/versions']).versions).sort(),
      ).toEqual(['configmaps/v1', 'secrets/v1']);
      expect(
        s.proxy.matching({ resource: 'secrets' }).map((request) => request.connection),
      ).not.toContain(connection);
    }),
  );

  it.concurrent(
    'do not act on a standby cache that missed the last writes',
    scene(async (s) => {
      const first = await s.run([keeper(s.namespace)], election(s.namespace, 'first'));
      const second = await standBy(s);
      second.proxy.inject({ verb: 'watch', resource: 'secrets' }, { type: 'hold' });
      await wanting(s.client, s.namespace, 2);
      await has(s, 2);
      await first.stop();
      await second.manager.started;
      await eventually(
        () =>
          second.manager.explain(ConfigMaps, { namespace: s.namespace, name: 'a' })[0].notes
            .length > 0,
      );
      expect(second.proxy.matching(CREATE)).toEqual([]);
    }),
  );

  it.concurrent(
    'keep the Lease until a write in flight has been answered',
    scene(async (s) => {
      const first = await s.run([keeper(s.namespace)], election(s.namespace, 'first'));
      const answer = s.proxy.inject(CREATE, { type: 'stall' });
      await wanting(s.client, s.namespace, 3);
      await eventually(() => answer.hits === 1);
      const stopped = first.stop();
      await consistently(async () => (await holder(s)) === 'first');
      answer();
      await stopped;
      expect(await holder(s)).toBe('');
      expect(s.proxy.matching(CREATE)).toHaveLength(1);
    }),
  );

  it.concurrent(
    'swap when the leader is cut off from the Lease, and it writes no more',
    scene(async (s) => {
      const timing = { leaseDurationMs: 8000, renewDeadlineMs: 6000, retryPeriodMs: 500 };
      const first = await s.run([keeper(s.namespace)], election(s.namespace, 'first', timing));
      const second = await standBy(s, timing);
      const reconnect = s.proxy.inject({ resource: 'leases' }, { type: 'refuse', code: 500 });
      await second.manager.started;
      expect(first.manager.status().role).toBe('standby');
      await wanting(s.client, s.namespace, 2);
      await has(s, 2);
      expect(s.proxy.matching(CREATE)).toEqual([]);
      reconnect();
      await second.stop();
      await wanting(s.client, s.namespace, 3);
      await has(s, 3);
      expect(s.proxy.matching(CREATE)).toHaveLength(1);
    }),
  );
});

describe('credentials', () => {
  it.concurrent(
    'of a service account are made on demand, and renewed when refused',
    scene(async (s) => {
      const account = { namespace: 'kube-system', name: s.namespace };
      await s.cluster.kubectl(
        'create',
        'clusterrolebinding',
        s.namespace,
        '--clusterrole=cluster-admin',
        `--serviceaccount=kube-system:${s.namespace}`,
      );
      await s.run([keeper(s.namespace, { serviceAccount: s.namespace })], {
        useServiceAccountCredentials: true,
      });
      await wanting(s.client, s.namespace, 1);
      await has(s, 1);
      expect(await s.client.get(ServiceAccounts, account)).toBeDefined();
      const tokens = () =>
        s.proxy.matching({ subresource: 'token' }).filter(({ code }) => code === 201).length;
      s.proxy.inject((request) => request.account === s.namespace && tokens() === 1, {
        type: 'refuse',
        code: 401,
      });
      await wanting(s.client, s.namespace, 2);
      await has(s, 2);
      expect(tokens()).toBe(2);
      expect(new Set(s.proxy.matching(CREATE).map((request) => request.account))).toEqual(
        new Set([s.namespace]),
      );
    }),
  );

  it.concurrent(
    'that are refused end the run with the cause',
    scene(async (s) => {
      const kubeconfig = {
        server: s.cluster.server,
        ca: { text: s.cluster.tls.ca },
        user: { token: { text: 'wrong' } },
      };
      const { done } = s.launch([], { kubeconfig });
      await expect(done).rejects.toThrow(ConfigError);
      await expect(done).rejects.toThrow(/refused our credentials/);
    }),
  );

  it.concurrent(
    'that may not read the Lease end the run with the cause',
    scene(async (s) => {
      const { kubeconfig } = await s.cluster.user('nobody');
      await expect(
        s.launch([], { kubeconfig, ...election(s.namespace, 'x', {}) }).done,
      ).rejects.toThrow(/cannot get resource "leases"/);
    }),
  );

  it.concurrent(
    'that lose a permission work again when it is restored',
    scene(async (s) => {
      const { kubeconfig } = await s.cluster.user(s.namespace);
      const grant = () =>
        s.cluster.kubectl(
          'create',
          'clusterrolebinding',
          s.namespace,
          '--clusterrole=cluster-admin',
          `--user=${s.namespace}`,
        );
      await grant();
      const { logs } = await s.run([keeper(s.namespace)], { kubeconfig });
      await s.cluster.kubectl('delete', 'clusterrolebinding', s.namespace);
      await eventually(() =>
        s.cluster.kubectl('auth', 'can-i', 'create', 'secrets', `--as=${s.namespace}`).then(
          () => false,
          () => true,
        ),
      );
      await wanting(s.client, s.namespace, 2);
      await eventually(() => logs.some(({ error }) => /forbidden/.test(error)));
      await grant();
      await has(s, 2);
    }),
  );
});

it.concurrent(
  'a controller that cannot start stops the manager, which frees the Lease',
  scene(async (s) => {
    const broken = defineCustomController({
      name: 'broken',
      start: () => Promise.reject(new Error('no')),
    });
    await expect(s.launch([broken], election(s.namespace, 'first')).done).rejects.toThrow('no');
    expect(await holder(s)).toBe('');
  }),
);

describe('an apiserver', () => {
  it(
    'that is down is waited for, at the start and later, with one line each time',
    scene(async (s) => {
      const direct = { kubeconfig: s.cluster.kubeconfig };
      const early = await s.run([keeper(s.namespace)], direct);
      await s.cluster.stopApiserver();
      const late = s.launch([], direct);
      const waiting = ({ logs }) =>
        logs.filter(({ msg }) => msg === 'Waiting for the apiserver').length;
      await eventually(() => waiting(early) === 1 && waiting(late) === 1);
      expect(early.manager.status().problems.map(({ source }) => source)).toContain('apiserver');
      await s.cluster.startApiserver();
      await late.manager.started;
      await wanting(s.client, s.namespace, 1);
      await has(s, 1);
      await eventually(() => early.manager.status().problems.length === 0);
      expect([waiting(early), waiting(late)]).toEqual([1, 1]);
    }),
  );

  it(
    'on an etcd that was restored is believed, though its versions are lower',
    scene(async (s) => {
      await s.run([keeper(s.namespace)], { kubeconfig: s.cluster.kubeconfig });
      await wanting(s.client, s.namespace, 1);
      await has(s, 1);
      const snapshot = await s.cluster.snapshotEtcd();
      await wanting(s.client, s.namespace, 200);
      await has(s, 200);
      await snapshot.restore();
      const [survivor] = await secretsIn(s.client, s.namespace);
      await s.client.delete(Secrets, { namespace: s.namespace, name: survivor });
      await wanting(s.client, s.namespace, 3);
      await has(s, 3);
      await consistently(async () => (await secretsIn(s.client, s.namespace)).length === 3);
    }),
  );
});

describe('fields that are needed only with another kind', () => {
  const LIST = { verb: 'list', resource: 'configmaps' };

  async function prepare({ client, namespace }) {
    const at = { namespace, name: 'settings' };
    await client.create(ConfigMaps, { metadata: at, data: { colour: 'red' } });
    const here = (view) => narrowed(view, { namespace });
    const seen = { colours: [], peek: undefined };
    const other = defineCustomController({
      name: 'other',
      watches: { maps: here(ConfigMaps.select('immutable')) },
      start: () => undefined,
    });
    const reader = defineController({
      name: 'reader',
      for: here(Secrets.select()),
      watches: { maps: neededOnlyWith(here(ConfigMaps.select('data')), Secrets) },
      setup({ caches }) {
        seen.peek = () => caches.maps.get(at);
      },
      reconcile(_secret, { caches }) {
        seen.colours.push(caches.maps.get(at).data?.colour);
      },
    });
    const addSecret = () => client.create(Secrets, { metadata: at });
    return { controllers: [other, reader], seen, addSecret };
  }

  it.concurrent(
    'are left out until its first object, which is not reconciled without them',
    scene(async (s) => {
      const { controllers, seen, addSecret } = await prepare(s);
      await s.run(controllers);
      expect(seen.peek()).toEqual({ metadata: expect.objectContaining({ name: 'settings' }) });

      const release = s.proxy.inject(LIST, { type: 'hold' });
      await addSecret();
      await eventually(() => s.proxy.matching(LIST).some(({ open }) => open));
      await consistently(() => seen.colours.length === 0, { forMs: 300 });
      release();
      await eventually(() => expect(seen.colours).toEqual(['red']));
    }),
  );

  it.concurrent(
    'are loaded by a standby too, before it takes over',
    scene(async (s) => {
      const { controllers, seen, addSecret } = await prepare(s);
      const leader = await s.run(controllers, election(s.namespace, 'first'));
      const proxy = await s.newProxy();
      const options = { ...election(s.namespace, 'second'), kubeconfig: proxy.kubeconfig };
      const { manager } = s.launch(controllers, options);
      await eventually(() => manager.status().isWarm);
      expect(proxy.matching(LIST)).toHaveLength(1);

      await addSecret();
      await eventually(() => proxy.matching(LIST).length === 2 && seen.colours.length === 1);
      await leader.stop();
      await eventually(() => expect(seen.colours).toEqual(['red', 'red']));
    }),
  );
});
