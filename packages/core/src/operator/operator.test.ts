import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { parseAllDocuments } from 'yaml';
import {
  allow,
  asKubectlReads,
  ConfigMaps,
  controllerReference,
  defineController,
  defineCustomController,
  Events,
  Leases,
  Manager,
  Namespaces,
  option,
  owned,
  polled,
  referenced,
  Secrets,
  ServiceAccounts,
} from '../index.js';
import { useCluster } from '../rig.fixture.js';
import { VirtualClock } from '../testing.js';
import { operatorOptions } from './index.js';
import { dispatch } from './run-operator.js';

const rig = useCluster({ audit: true });
const WANTED = 'example.com/secret';

/** Gives each annotated ServiceAccount a ConfigMap, which holds a value of the Secret that it names. */
const copier = defineController({
  name: 'copier',
  for: ServiceAccounts,
  related: {
    copies: owned(ConfigMaps),
    secrets: polled(
      referenced(ServiceAccounts, Secrets, ({ metadata }) => metadata.annotations?.[WANTED]),
    ),
  },
  options: {
    note: option.string('note', ''),
    isLoud: option.gate('Loud', false),
  },
  permissions: [allow(ConfigMaps, 'create', 'patch')],
  async reconcile(account, { related: { copies, secrets }, api, events }) {
    const { namespace, name, annotations } = account.metadata;
    if (!annotations?.[WANTED]) return;
    const data = { value: atob(secrets[0]?.data.value ?? btoa('none')) };
    if (data.value === 'bad') throw new Error('a bad value');
    if (copies[0]) {
      if (copies[0].data.value !== data.value) await api.patch(ConfigMaps, copies[0], { data });
      return;
    }
    const ownerReferences = [controllerReference(ServiceAccounts, account)];
    await api.create(ConfigMaps, { metadata: { namespace, name, ownerReferences }, data });
    events.normal(ServiceAccounts, account, 'Copied', 'Copied');
  },
});
const operator = { name: 'copy-operator', version: '1.2.3', controllers: [copier] };

async function wish(namespace, name, { secret = 'key', labels = {} } = {}) {
  const metadata = { namespace, name, labels, annotations: { [WANTED]: secret } };
  await rig.cluster.client.create(ServiceAccounts, { metadata });
  return { namespace, name };
}
const copied = (at, value = 'none') =>
  rig.cluster.eventually(ConfigMaps, at, ({ data }) => data.value === value);
const command = (args, which = operator) => dispatch(which, args, new AbortController().signal);
const manifests = async (args, which) =>
  parseAllDocuments(await command(['manifests', ...args], which), {
    version: '1.1',
    customTags: asKubectlReads,
  }).map((document) => document.toJS());
const grants = (objects) =>
  objects.flatMap(({ metadata, rules = [] }) =>
    rules.map(
      ({ verbs, resources, resourceNames = [] }) =>
        `${metadata.namespace ?? '*'}: ${verbs} ${[...resources, ...resourceNames].join(' ')}`,
    ),
  );

describe('under its generated roles', () => {
  it('works in the whole cluster, under its own name, and is refused nothing', async () => {
    const { cluster } = rig;
    await using running = await cluster.runOperator(operator);
    const at = await wish(await cluster.namespace(), 'a');
    await copied(at);
    await eventually(async () => (await cluster.client.list(Events, at)).items.length > 0);
    const { namespace } = running;
    await cluster.eventually(Leases, { namespace, name: 'copy-operator' });
    const path = `/api/v1/namespaces/${at.namespace}/configmaps/a`;
    expect((await cluster.client.getPath(path)).metadata.managedFields).toMatchObject([
      { manager: 'copy-operator' },
    ]);
    await running.stop();

    const user = `system:serviceaccount:${namespace}:copy-operator`;
    const requests = (await cluster.requests()).filter((request) => request.user === user);
    expect(requests.filter(({ code }) => code === 403)).toEqual([]);
    expect(new Set(requests.map(({ userAgent }) => userAgent))).toEqual(
      new Set(
        ['shared-informers', 'leader-election', 'copier'].map((to) => `copy-operator/1.2.3/${to}`),
      ),
    );
    expect(running.logs.filter((line) => /warn|error/i.test(line))).toEqual([]);
  });

  it('works in two namespaces with Roles alone, and leaves a third alone', async () => {
    const { cluster } = rig;
    const [one, two, third] = await Promise.all([1, 2, 3].map(() => cluster.namespace()));
    const [early, outside] = [await wish(one, 'early'), await wish(third, 'outside')];
    await using running = await cluster.runOperator(operator, { namespaces: [one, two, one] });
    await copied(early);
    const late = await wish(two, 'late');
    await copied(late);
    await cluster.client.delete(ConfigMaps, late);
    await copied(late);
    expect(await cluster.client.get(ConfigMaps, outside)).toBeUndefined();
    expect(await cluster.kubectl('get', 'clusterroles')).not.toContain(running.namespace);
    expect(running.manager.status().problems).toEqual([]);
  });

  it('reconciles only what a selector matches, and still sees children without the label', async () => {
    const { cluster } = rig;
    const namespace = await cluster.namespace();
    const options = { namespace, namespaces: [namespace], labelSelector: 'tier=gold' };
    const plain = await wish(namespace, 'plain');
    await using running = await cluster.runOperator(operator, options);
    const gold = await wish(namespace, 'gold', { labels: { tier: 'gold' } });
    await copied(gold);
    await cluster.client.patch(ConfigMaps, gold, { data: { value: 'edited' } });
    await copied(gold);
    expect(await cluster.client.get(ConfigMaps, plain)).toBeUndefined();
    await cluster.client.patch(ServiceAccounts, plain, { metadata: { labels: { tier: 'gold' } } });
    await copied(plain);
    expect(running.manager.status().problems).toEqual([]);
  });

  it('follows a named Secret that it may not list, and counts reconciles as controller-runtime does', async () => {
    const { cluster } = rig;
    const [clock, registry] = [new VirtualClock(), new Registry()];
    const namespace = await cluster.namespace();
    const options = { namespaces: [namespace], clock, registry };
    await using running = await cluster.runOperator(operator, options);
    expect(
      await cluster.kubectl(
        'auth',
        'can-i',
        '--list',
        '-n',
        namespace,
        '--kubeconfig',
        running.kubeconfig,
      ),
    ).toMatch(/^secrets .*\[get\]$/m);
    const count = async (result) => {
      const { values } = await registry.getSingleMetric('controller_runtime_reconcile_total').get();
      return values.find(({ labels }) => labels.controller === 'copier' && labels.result === result)
        .value;
    };
    const afterPolls = (check) =>
      eventually(async () => {
        await clock.advance(30_000);
        return check();
      });
    const shows = (at, value) =>
      afterPolls(async () => (await cluster.client.get(ConfigMaps, at)).data.value === value);
    const [a, b] = [await wish(namespace, 'a'), await wish(namespace, 'b')];
    const impossible = await wish(namespace, 'c', { secret: '..' });
    await Promise.all([a, b, impossible].map((at) => copied(at)));

    const key = { namespace, name: 'key' };
    await cluster.client.create(Secrets, { metadata: key, stringData: { value: 'one' } });
    for (const at of [a, b]) await shows(at, 'one');
    await cluster.client.patch(Secrets, key, { stringData: { value: 'two' } });
    for (const at of [a, b]) await shows(at, 'two');
    await cluster.client.delete(Secrets, key);
    for (const at of [a, b]) await shows(at, 'none');

    // A poll that overlapped the last change may wake a parent once more.
    await eventually(async () => {
      const before = await count('success');
      await consistently(
        async () => {
          await clock.advance(30_000);
          expect(await count('success')).toBe(before);
        },
        { forMs: 300 },
      );
    });
    expect(await count('error')).toBe(0);
    await cluster.client.create(Secrets, { metadata: key, stringData: { value: 'bad' } });
    await afterPolls(async () => (await count('error')) > 0);
    const page = await registry.metrics();
    expect(page).toMatch(/^controller_runtime_reconcile_errors_total{controller="copier"} [1-9]/m);
    expect(page).toMatch(/^controller_runtime_reconcile_time_seconds_count{.*} [1-9]/m);
    expect(page).toContain('controller_runtime_max_concurrent_reconciles{controller="copier"} 5');
    expect(page).toContain('controller_runtime_active_workers{controller="copier"}');
  });

  it('makes a Secret once when the answer is lost, without the right to list Secrets', async () => {
    const { cluster } = rig;
    const namespace = await cluster.namespace();
    const made = [];
    const controller = defineCustomController({
      name: 'maker',
      permissions: [allow(Secrets, 'create', 'get')],
      start({ queue }) {
        const metadata = { namespace, generateName: 'key-' };
        const reconcile = async (_, { api }) =>
          void made.push(await api.create(Secrets, { metadata }));
        queue({ name: 'maker', reconcile }).add('once');
      },
    });
    await cluster.apply(
      await manifests(['-n', namespace], { name: 'maker', controllers: [controller] }),
    );
    const proxy = await cluster.proxy(
      await cluster.user(`system:serviceaccount:${namespace}:maker`),
    );
    proxy.inject({ verb: 'create', resource: 'secrets' }, { type: 'timeout', times: 1 });
    await using running = await cluster.run(
      [controller],
      operatorOptions(
        { name: 'maker', controllers: [controller] },
        { kubeconfig: proxy.kubeconfig, useServiceAccountCredentials: false },
      ),
    );
    await eventually(() => made.length > 0);
    expect((await cluster.client.list(Secrets, { namespace })).items).toHaveLength(1);
    expect(running.logs.join()).not.toContain('Reconcile failed');
  });

  it('stops before it takes the Lease if it may watch only its own namespace, and says what to do', async () => {
    const { cluster } = rig;
    const namespace = await cluster.namespace();
    await cluster.apply(await manifests(['-n', namespace, '--namespaces', namespace]));
    const { kubeconfig } = await cluster.user(`system:serviceaccount:${namespace}:copy-operator`);
    const leaderElection = { namespace, name: 'copy-operator' };
    const options = operatorOptions(operator, { kubeconfig, env: {}, leaderElection });
    await expect(new Manager([copier], options).run()).rejects.toThrow(
      /may not list or watch configmaps in all namespaces; .* confine it with --namespaces$/,
    );
    expect(await cluster.client.get(Leases, leaderElection)).toBeUndefined();
  });
});

describe('manifests', () => {
  it('grant what is declared, caches, events, finalizers and the Lease, and no more', async () => {
    expect(grants(await manifests(['-n', 'home']))).toEqual([
      'home: create leases',
      'home: get,update,watch leases copy-operator',
      '*: create,list,patch,watch configmaps',
      '*: create,patch events',
      '*: get secrets',
      '*: list,watch serviceaccounts',
      '*: update serviceaccounts/finalizers',
    ]);
  });

  it('keep a ClusterRole for kinds without a namespace, whose events go to default', async () => {
    const controller = defineController({
      name: 'stamper',
      for: Namespaces,
      permissions: [allow(Secrets, 'create'), allow(Secrets, 'get')],
      reconcile: () => undefined,
    });
    const args = ['-n', 'home', '--namespaces=shop', '--leader-elect=false'];
    expect(grants(await manifests(args, { name: 'stamp', controllers: [controller] }))).toEqual([
      'default: create,patch events',
      'shop: create,patch events',
      'shop: create,get secrets',
      '*: list,watch namespaces',
      '*: update namespaces/finalizers',
    ]);
  });

  it('pass the flags on as they were given, in a pod that the restricted standard admits', async () => {
    const { cluster } = rig;
    const namespace = await cluster.namespace();
    await cluster.kubectl(
      'label',
      'ns',
      namespace,
      'pod-security.kubernetes.io/enforce=restricted',
    );
    const given = ['--note', '$(HOME): on', '--selector=a in (b)', '--feature-gates=Loud=true'];
    const objects = await manifests(['-n', namespace, '--image=on', '--workers=2', ...given]);
    await cluster.apply(objects);
    const { spec } = objects.find(({ kind }) => kind === 'Deployment').spec.template;
    expect(spec.containers).toMatchObject([
      {
        image: 'on',
        args: [
          '--selector=a in (b)',
          '--note=$$(HOME): on',
          '--workers=2',
          '--feature-gates=Loud=true',
        ],
      },
    ]);
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace, name: 'a' },
      spec,
    });
  });
});

describe('the command line', () => {
  it("lists a controller's options and gates in the help", async () => {
    expect(await command(['--help'])).toMatch(
      /--note string[^]*--namespaces list[^]*Loud \(default/,
    );
    expect(await command(['--version'])).toBe('copy-operator 1.2.3\n');
  });

  const custom = (spec) => ({
    name: 'custom',
    controllers: [defineCustomController({ name: 'lower', start: () => undefined, ...spec })],
  });
  const alone = '--leader-elect=false';
  it.each(
    [
      [['--notes=a'], 'unknown flag --notes; did you mean --note?'],
      [['manifest'], 'did you mean manifests?'],
      [['manifests'], 'manifests needs --namespace'],
      [['manifests', '-n', 'a', '--workers=0'], '--workers: it must be at least 1'],
      [[alone, '--namespaces='], 'the list of namespaces is empty'],
      [[alone, '--namespaces=a,B/c'], '"B/c" cannot be a namespace'],
      [[alone, '--selector='], '--selector is empty'],
      [[alone, '--selector=a b'], 'the label selector is not valid'],
      [[alone, '--feature-gates=Laud=true'], 'unknown gate Laud; did you mean Loud?'],
      [[alone, '--health-probe-bind-address=8081'], '"8081" is not an address such as :8081'],
      [[alone, '--selector=a=b'], 'cannot confine lower', custom({})],
      [[], 'declares --selector', custom({ options: { a: option.string('selector', '') } })],
      [[], "an operator's name must be", { ...operator, name: 'My Operator' }],
    ].map(([args, message, which = operator]) => [args, message, which]),
  )('refuses %j: %s', async (args, message, which) => {
    // If one were not refused, it would run here and nowhere else.
    const here = [
      `--kubeconfig=${rig.cluster.kubeconfig}`,
      '--metrics-bind-address=0',
      '--health-probe-bind-address=0',
    ];
    await expect(
      command(args[0] === 'manifests' ? args : [...here, ...args], which),
    ).rejects.toThrow(message);
  });

  it('polls no relation that needs a list', () => {
    expect(() => polled(owned(Secrets))).toThrow('polled takes a `referenced` relation');
  });
});
