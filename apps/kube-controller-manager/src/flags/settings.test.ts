import { describe, expect, it } from '@jest/globals';
import { ConfigError, defineCustomController, option } from '@kcm/core';
import { parseFlags, readSettings } from './settings.js';

const start = () => undefined;
const all = [
  defineCustomController({
    name: 'deployment-controller',
    aliases: ['deployment'],
    options: {
      workers: option.integer('concurrent-deployment-syncs', 5, '', { min: 1 }),
      terminating: option.gate('DeploymentReplicaSetTerminatingReplicas', false),
      cost: option.gate('PodDeletionCost', true),
    },
    start,
  }),
  defineCustomController({ name: 'hpa-controller', aliases: ['horizontalpodautoscaling'], start }),
];
const read = (text: string) => readSettings(parseFlags(text.split(' ').filter(Boolean), all), all);

describe("Go's syntax", () => {
  it.each([
    ['', { election: { isOn: true, name: 'kube-controller-manager' }, serving: { port: 10257 } }],
    ['--leader-elect=F', { election: { isOn: false } }],
    ['--leader-elect=0 --leader-elect', { election: { isOn: true } }],
    ['--leader-elect-lease-duration 1m30.5s', { election: { leaseDurationMs: 90_500 } }],
    ['--kube_api_qps 2.5 --kube-api-burst=7', { cluster: { rateLimit: { qps: 2.5, burst: 7 } } }],
    ['--kube-api-qps -1', { cluster: { rateLimit: { qps: -1 } } }],
    ['--kube-api-qps=0 --master=', { cluster: { rateLimit: { qps: 5 }, server: undefined } }],
    [
      '--kubeconfig=a_b=c --master https://127.0.0.1',
      { cluster: { kubeconfig: 'a_b=c', server: 'https://127.0.0.1' } },
    ],
    ['--secure-port=1 --secure-port=2', { serving: { port: 2 } }],
    [
      '--disabled-metrics=a,b --disabled-metrics=c',
      { serving: { disabledMetrics: ['a', 'b', 'c'] } },
    ],
    ['--dry-run', { serving: { port: 0 } }],
    ['--dry-run --secure-port=10257', { serving: { port: 10257 } }],
    ...['-v=3', '-v3', '-v 3', '--v=3'].map((text) => [text, { log: { verbosity: 3 } }]),
  ])('reads "%s"', (text, expected) => {
    expect(read(text)).toMatchObject(expected);
  });

  it.each([
    ['--kubeconfg=x', 'unknown flag --kubeconfg; did you mean --kubeconfig?'],
    ['--qps=1', 'did you mean --kube-api-qps?'],
    ['--constructor', /^unknown flag --constructor$/],
    ['--__proto__=1', /^unknown flag/],
    ['-x', /^unknown flag -x$/],
    ['-kubeconfig=x', 'unknown flag -kubeconfig; did you mean --kubeconfig?'],
    ['--kubeconfig', '--kubeconfig needs a value'],
    ['--leader-elect false', 'as in --leader-elect=false'],
    ['--leader-elect=no', '--leader-elect: "no" is neither true nor false'],
    ['--leader-elect-retry-period=2', /^--leader-elect-retry-period: /],
    ['--leader-elect-resource-lock=endpoints', 'it must be leases'],
    ['--secure-port=70000', '--secure-port: it must be at most 65535'],
    ['--bind-address=localhost', 'is not an IP address'],
    ['--concurrent-deployment-syncs=0', '--concurrent-deployment-syncs: it must be at least 1'],
    ['--tls-cert-file=a', 'must be given together'],
    ['--authorization-always-allow-paths=/a*/b', 'a * can only end a path'],
    ['--once', '--once needs --dry-run'],
    ['explian pod/a', 'did you mean explain?'],
    [
      '--enable-leader-migration',
      '--enable-leader-migration: not supported: it takes no migration lock',
    ],
    ['--tls-sni-cert-key=a,b', '--tls-sni-cert-key: not supported'],
    ['--emulated-version=1.32', 'it behaves as 1.34'],
    ['--controllers=deploymnet', 'unknown controller "deploymnet"; did you mean deployment?'],
    ['--controllers=*,-nonsense', 'unknown controller "nonsense"'],
    ['--controllers=deployment,job', 'Go has job-controller, but this program does not'],
    ['--controllers=-deployment', 'selects no controller'],
    ['--feature-gates=PodDeletionCost', 'write Name=true or Name=false'],
    ['--feature-gates=PodDeletionCost=maybe', 'neither true nor false'],
    ['--feature-gates=PodDeletionCosts=false', 'did you mean PodDeletionCost?'],
    ['--feature-gates=CoordinatedLeaderElection=true', 'is always false here'],
  ])('refuses "%s"', (text, message) => {
    expect(() => read(text)).toThrow(ConfigError);
    expect(() => read(text)).toThrow(message);
  });
});

describe('--controllers', () => {
  it.each([
    ['', ['deployment-controller', 'hpa-controller']],
    ['--controllers=deployment', ['deployment-controller']],
    ['--controllers=*,-deployment,-job', ['hpa-controller']],
    ['--controllers=* --controllers -horizontalpodautoscaling', ['deployment-controller']],
    ['--controllers=-deployment,deployment-controller,hpa-controller', ['hpa-controller']],
  ])('selects from "%s"', (text, names) => {
    expect(read(text).controllers.map(({ name }) => name)).toEqual(names);
  });

  it("takes kubeadm's list, and knows which of its controllers will not run", () => {
    const { missing } = read('--controllers=*,bootstrapsigner,-job');
    expect(missing).toEqual(
      expect.arrayContaining(['bootstrap-signer-controller', 'statefulset-controller']),
    );
    expect(missing).not.toContain('job-controller');
    expect(missing).not.toContain('token-cleaner-controller');
  });
});

it.each([
  ['--concurrent-deployment-syncs=9', { workers: 9, terminating: false, cost: true }],
  ['--feature-gates=kube:PodDeletionCost=false', { cost: false }],
  ['--feature-gates=PodDeletionCost=false --feature-gates=PodDeletionCost=true', { cost: true }],
  ['--feature-gates=AllAlpha=true,HPAConfigurableTolerance=false', { terminating: true }],
  [
    '--feature-gates=DeploymentReplicaSetTerminatingReplicas=false,AllAlpha=false',
    { terminating: false },
  ],
])('gives a controller its values from "%s"', (text, values) => {
  expect(read(text).controllers[0].values).toMatchObject(values);
});

it('lists what has no effect, with security flags apart', () => {
  const settings = read(
    '--controllers=hpa-controller --concurrent-deployment-syncs=2 --allocate-node-cidrs --cluster-name a --cluster-name b ' +
      '--cluster-signing-key-file=k --feature-gates=MemoryQoS=true --enable-leader-migration=false --emulated-version=1.34',
  );
  expect(settings).toMatchObject({
    ignoredFlags: ['--allocate-node-cidrs', '--cluster-name', '--concurrent-deployment-syncs'],
    ignoredSecurityFlags: [{ names: ['--cluster-signing-key-file'] }],
    ignoredGates: ['MemoryQoS'],
  });
  expect(read('--concurrent-deployment-syncs=2').ignoredFlags).toEqual([]);
});

describe('a controller that joins the list', () => {
  const more = [
    ...all,
    defineCustomController({
      name: 'statefulset-controller',
      options: {
        workers: option.integer('concurrent-statefulset-syncs', 5),
        maxUnavailable: option.gate('MaxUnavailableStatefulSet', false),
        key: option.string('cluster-signing-key-file', ''),
      },
      start,
    }),
    defineCustomController({ name: 'token-cleaner-controller', isOffByDefault: true, start }),
  ];
  const readMore = (text) => readSettings(parseFlags(text.split(' '), more), more);
  const names = (text) => readMore(text).controllers.map(({ name }) => name);

  it("takes over Go's name, old name, flags and gates", () => {
    const flags =
      '--concurrent-statefulset-syncs=7 --cluster-signing-key-file=k --feature-gates=AllAlpha=true,HPAConfigurableTolerance=false';
    expect(readMore(`--controllers=statefulset ${flags}`)).toMatchObject({
      controllers: [{ values: { workers: 7, key: 'k', maxUnavailable: true } }],
      ignoredFlags: [],
      ignoredSecurityFlags: [],
    });
    expect(readMore('--controllers=*').missing).not.toContain('statefulset-controller');
  });

  it('leaves its security flags with a warning when it does not run', () => {
    const warned = {
      ignoredFlags: [],
      ignoredSecurityFlags: [{ names: ['--cluster-signing-key-file'] }],
    };
    expect(readMore('--controllers=deployment --cluster-signing-key-file=k')).toMatchObject(warned);
    expect(readMore('--cluster-signing-key-file=k').besideGo).toMatchObject(warned);
  });

  it('runs only when named if it is off by default', () => {
    expect(names('--controllers=*')).not.toContain('token-cleaner-controller');
    expect(names('--controllers=*,tokencleaner')).toContain('token-cleaner-controller');
  });

  it.each([
    ['*,-hpa-controller', ['statefulset-controller']],
    ['*,-hpa-controller,statefulset', []],
    [
      '*,-hpa-controller,bootstrapsigner,tokencleaner',
      ['statefulset-controller', 'token-cleaner-controller'],
    ],
    ['statefulset,tokencleaner', []],
  ])('beside Go, "%s" leaves %j to Go', (list, leftToGo) => {
    expect(readMore(`--controllers=${list}`).leftToGo).toEqual(leftToGo);
  });
});

it("accepts the names of Go's cloud controllers, which do nothing", () => {
  expect(
    read('--controllers=deployment,service,node-route-controller,-cloud-node-lifecycle'),
  ).toMatchObject({
    controllers: [{ name: 'deployment-controller' }],
    missing: [],
  });
});
