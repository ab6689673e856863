import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { APIServices, Namespaces } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { parse, stringify } from 'yaml';
import { execute, runProgram } from '../app/program.fixture.js';
import { PROGRAM } from '../harness/manager-process.js';
import { CONTROL_CODES, deployment, stage } from './scenes.fixture.js';

let cluster;
let manager;
let viewer;

beforeAll(async () => {
  ({ cluster, manager } = await stage());
  viewer = await cluster.user('viewer');
  for (const namespace of ['calm', 'shop', 'storage', 'outage', 'quota']) {
    const binding = ['rolebinding', 'viewer', '--clusterrole=view', '--user=viewer'];
    await cluster.kubectl('create', ...binding, '-n', namespace);
  }
}, 240_000);
afterAll(() => cluster?.stop());

// The user's zone is far from UTC, in which schedules must be read all the same.
const why = (words, { kubeconfig } = cluster) =>
  execute(process.execPath, [PROGRAM, 'why', ...words.split(' ')], {
    env: { KUBECONFIG: kubeconfig, TZ: 'Asia/Tokyo' },
  });

/** The objects of a tree from top to bottom, less the parts of their names that are generated. */
const chainIn = (text) =>
  [...text.matchAll(/^[ │├└─]*([a-z]+\/[\w.-]+(?: and \d+ more)?)(?: in \w+)?(?::| is | are )/gm)]
    .map(([, label]) => label.replace(/(-[bcdfghj-np-tv-z2-9]{5,10})+(?= |$)/, '-*'))
    .join(' > ');

/** Waits for an answer, since Go's controllers and the scheduler may still be on their way to it. */
function answers(words, { status = 2, chain, says = [], user }) {
  return eventually(
    async () => {
      const { stdout, ...rest } = await why(words, user);
      for (const pattern of says) expect(stdout).toMatch(pattern);
      if (chain) expect(chainIn(stdout)).toBe(chain);
      expect(rest).toEqual({ status, stderr: '' });
      return stdout;
    },
    { timeoutMs: 50_000 },
  );
}

const rollout = (name, rest) => `deployment/${name} > replicaset/${name}-*${rest}`;

it.each([
  [
    "the scheduler's message",
    'deploy/web -n shop',
    rollout('web', ' > pod/web-* and 2 more'),
    /It cannot be scheduled: 0\/4 nodes .*2 Insufficient cpu\.\n +Next: Lower its requests/,
  ],
  [
    'an image that cannot be pulled',
    'deployment cart -n shop',
    rollout('cart', ' > pod/cart-* and 1 more'),
    /The image registry.example\/cart:2 cannot be pulled: not found\./,
  ],
  [
    'a crash',
    'deployments.apps/api -n shop',
    rollout('api', ' > pod/api-* and 1 more'),
    /keeps exiting with code 1, and has restarted 7 times\.\n.*\n +kubectl logs api-\S+ -n shop -c app --previous\n$/,
  ],
  [
    'a failing probe',
    'deploy/search -n shop',
    rollout('search', ' > pod/search-* and 1 more'),
    /Readiness probe failed: .*connection refused/,
  ],
  [
    'a claim that the binder cannot bind',
    'deploy/unbound -n storage',
    rollout('unbound', ' > pod/unbound-* > persistentvolumeclaim/data'),
    /"fast" not found/,
  ],
  [
    'an attachment that fails',
    'deploy/unattached -n storage',
    rollout('unattached', ' > pod/unattached-* > persistentvolumeclaim/disk'),
    /the CSI attacher failed on VolumeAttachment \S+ the disk is in another zone/,
  ],
  [
    'a volume that a dead node has',
    'deploy/db -n outage',
    rollout('db', ' > pod/db-* > persistentvolumeclaim/data > node/node-doomed'),
    /It has stopped reporting[^]*out-of-service/,
  ],
  [
    'the dead node under its pods',
    'deploy/web -n outage',
    rollout('web', ' > pod/web-* and 1 more > node/node-doomed'),
    /It has stopped reporting/,
  ],
  [
    'a quota',
    'deploy/web -n quota',
    rollout('web', ''),
    /It cannot create pods: exceeded quota: team[^]*describe resourcequota\/team -n quota/,
  ],
  ['a quota, for a StatefulSet', 'sts/db -n quota', 'statefulset/db', /pods: exceeded quota: team/],
  ['a quota, for a Job', 'job/batch -n quota', 'job/batch', /pods: exceeded quota: team/],
  [
    'a webhook',
    'deploy/web -n webhook',
    rollout('web', ''),
    /"policy.example.com" denied the request: images must be signed\\u001b/,
  ],
  [
    "a StatefulSet's blocking ordinal",
    'sts/queue -n shop',
    'statefulset/queue > pod/queue-0',
    /Waiting for queue-0 to be running and ready[^]*code 2/,
  ],
  [
    "a DaemonSet's pods",
    'ds/agent -n shop',
    'daemonset/agent > pod/agent-* and 1 more',
    /cannot be pulled/,
  ],
  [
    "the failures behind a Job's back-off",
    'job/retrying -n batch',
    undefined,
    /It is backing off after .* next pod in \w+\.\n└─ pod\/retrying-.* exited with code 3/,
  ],
  [
    'what failed a Job',
    'job/failed -n batch',
    'job/failed > pod/failed-*',
    /backoff limit[^]*code 4/,
  ],
  [
    'the Job that keeps a CronJob from running',
    'cj/blocked -n batch',
    'cronjob/blocked > job/earlier > pod/earlier-*',
    /waits for the Job earlier to end[^]*Insufficient cpu/,
  ],
  ["a CronJob's missed deadline", 'cj/late -n batch', 'cronjob/late', /Missed scheduled time/],
  [
    "a CronJob's suspension",
    'cj/suspended -n batch',
    'cronjob/suspended',
    /is waiting\. It is suspended/,
  ],
  [
    "a Service's unready pods",
    'svc/api -n shop',
    'service/api > pod/api-* and 1 more',
    /none is ready[^]*code 1/,
  ],
  [
    'the labels nearest to those that a Service selects',
    'svc/search -n shop',
    'service/search',
    /labels app=serach\. The nearest are pod\/search-\S+ and 1 more, with app=search\./,
  ],
  [
    "a load balancer's failure, among later warnings of others",
    'svc/web -n balanced',
    'service/web',
    /no load balancer has given it an address: no address is left/,
  ],
  [
    'the pods and the budget that keep a node from draining',
    'no/node-leaving',
    'node/node-leaving > pod/web-* and 1 more > poddisruptionbudget/web',
    /3 pods have yet to leave[^]*2 pods are healthy and 2 must stay so/,
  ],
  [
    'the dependent and the finalizer that hold up a deletion',
    'cm/parent -n deletions',
    'configmap/parent > configmap/child',
    /The finalizer example.com\/backup holds it, and was set by envtest/,
  ],
  [
    'the pod that keeps a deleted claim',
    'pvc/data -n deletions',
    'persistentvolumeclaim/data > pod/user-*',
    /It is kept until/,
  ],
  [
    'what is left in a deleted namespace',
    'ns/ending',
    'namespace/ending > configmap/a and 1 more',
    /example.com\/backup/,
  ],
  [
    'the pod that Go does not replace when a StatefulSet is mended',
    'sts/db -n mended',
    'statefulset/db > pod/db-0',
    /db-0 is due to be replaced[^]*kubectl delete pod\/db-0 -n mended/,
  ],
  [
    'the object that keeps a deleted CustomResourceDefinition',
    'crd/notes.example.com',
    'customresourcedefinition/notes.example.com > note/first',
    /kubectl patch notes.example.com\/first -n custom/,
  ],
])('finds %s', async (_cause, words, chain, pattern) => {
  expect(await answers(words, { chain, says: [pattern] })).not.toContain('seems not to be working');
});

it('finds nothing stuck, and nothing left undone, where Go has settled everything', async () => {
  await answers('-n calm', { status: 0, says: [/^Nothing is stuck in the namespace calm\.\n$/] });
  await answers('deploy/web -n calm', { status: 0, says: [/^deployment\/web is settled\./] });
});

it("reads a schedule in UTC, and not in the user's zone", async () => {
  await answers('cj/yearly -n calm', { status: 0, says: [/next time is \d+-01-01T00:00:00Z/] });
});

it('lists the custom objects that are not ready', async () => {
  await answers('-n operated', { chain: 'site/broken', says: [/does not hold: no key/] });
});

it('lists what is stuck in a namespace, each cause once', async () => {
  const listed = await answers('-n shop', { says: [/^service\/api is stuck.*\n.*: As above\.$/m] });
  const roots = [...listed.matchAll(/^(\S+) is stuck/gm)].map(([, label]) => label);
  expect(roots).toEqual([
    'daemonset/agent',
    ...['api', 'cart', 'search', 'web'].map((name) => `deployment/${name}`),
    'service/api',
    'service/search',
    'statefulset/queue',
  ]);
});

it('lists what is stuck everywhere as JSON, with no control code in it', async () => {
  const json = await answers('-A -o json', {});
  const { state, findings } = JSON.parse(json);
  const labels = findings.map(({ kind, namespace = '', names }) => `${kind} ${namespace}/${names}`);
  expect(state).toBe('stuck');
  expect(labels).toEqual(
    expect.arrayContaining(['Deployment shop/web', 'Node /node-leaving', 'Namespace /ending']),
  );
  expect(labels.join()).not.toContain('calm');
  expect(json.replaceAll('\n', '')).toMatch(/^[\x20-\x7e]*$/);
  const [refused] = findings.find(({ namespace }) => namespace === 'webhook').causes;
  expect(refused.message).toContain(CONTROL_CODES);
});

describe('with only the view role', () => {
  it.each([
    ['deploy/web -n shop', 2, /Insufficient cpu\.\n.*\n$/],
    ['deploy/web -n quota', 2, /exceeded quota: team/],
    [
      'deploy/unbound -n storage',
      2,
      /"fast" not found[^]*may not read them: persistentvolumes, storageclasses/,
    ],
    ['deploy/web -n outage', 2, /node-doomed stops reporting[^]*may not read them: nodes\./],
    // A controller that took the nodes to be none would delete every pod.
    ['ds/agent -n calm', 0, /is settled[^]*may not read them: nodes\./],
    ['ds/manual -n calm', 0, /is settled.* and 0 an updated one/],
    ['-n calm', 0, /^Nothing is stuck[^]*may not read them: .*secrets/],
    ['node/node-a', 1, /cannot be judged[^]*may not read them: nodes\./],
    ['-n batch', 1, /^Nothing that could be read is stuck/],
  ])('answers %s', async (words, status, pattern) => {
    await answers(words, { status, says: [pattern], user: viewer });
  });
});

it('reads only that namespace, and cluster-scoped kinds that matter', async () => {
  const user = await cluster.user('audited', ['system:masters']);
  const read = async () =>
    (await cluster.requests()).filter((one) => one.user === 'audited' && one.resource);
  const outside = async (...namespaces) => [
    ...new Set(
      (await read()).flatMap((one) => (namespaces.includes(one.namespace) ? [] : one.resource)),
    ),
  ];
  await answers('deploy/web -n shop', { user });
  await answers('cm/parent -n deletions', { user });
  await eventually(async () => (await read()).some(({ resource }) => resource === 'services'));
  expect(await outside('shop', 'deletions')).toEqual([]);
  await answers('deploy/db -n outage', { user });
  await eventually(async () =>
    expect((await outside('shop', 'deletions', 'outage')).sort()).toEqual([
      'csidrivers',
      'csinodes',
      'nodes',
      'persistentvolumes',
      'volumeattachments',
    ]),
  );
});

it("runs as kubectl's plugin, with ~/.kube/config and a context's namespace", async () => {
  const home = join(cluster.directory, 'home');
  mkdirSync(join(home, '.kube'), { recursive: true });
  symlinkSync(join(dirname(PROGRAM), 'kubectl-why.js'), join(home, 'kubectl-why'));
  const config = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  config.contexts.push({
    name: 'x',
    context: { ...config.contexts[0].context, namespace: 'shop' },
  });
  writeFileSync(join(home, '.kube', 'config'), stringify(config));
  const env = { HOME: home, PATH: [home, dirname(process.execPath)].join(delimiter) };
  const result = await execute(cluster.binaries.kubectl, ['why', 'po/queue-0', '--context', 'x'], {
    env,
  });
  expect(result).toMatchObject({ status: 2, stderr: '' });
  expect(result.stdout).toContain('kubectl logs queue-0 -n shop -c app --previous --context=x\n');
});

it.each([
  ['deploy/serch -n shop', 'no deployment/serch in the namespace shop; did you mean search?'],
  ['deplyment/web', 'no kind "deplyment"; did you mean deployment?'],
  ['-n shpo', 'there is no namespace shpo'],
  ['deploy', 'give one KIND/NAME'],
  ['deploy/web -A', 'takes no object'],
  ['--context=other', 'no context named "other"'],
])('says what is wrong with %s', async (words, message) => {
  expect(await why(words)).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

it("is in the program's help", async () => {
  expect((await runProgram('--help')).stdout).toContain('kube-controller-manager why');
});

// These two upset the whole cluster, so they come last.
it('finds the API that holds up the deletion of a namespace', async () => {
  const { client } = cluster;
  const name = await cluster.namespace();
  await client.create(APIServices, {
    metadata: { name: 'v1.down.example.com' },
    spec: {
      ...{ group: 'down.example.com', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 },
      service: { namespace: 'default', name: 'absent' },
      insecureSkipTLSVerify: true,
    },
  });
  await eventually(async () => (await client.discover()).failed.length > 0);
  await client.delete(Namespaces, { name });
  const says = [
    /\n└─ apiservice\/v1.down.example.com: .*service\/absent in "default" is not present/,
  ];
  await answers(`ns/${name}`, { says });
});

it('says that the manager is not working when work is due and nothing does it', async () => {
  await manager.stop('SIGKILL');
  await cluster.apply([deployment('new', 1)], { namespace: 'calm' });
  await cluster.kubectl('-n', 'calm', 'delete', 'pod/db-1', '--force');
  await cluster.kubectl('-n', 'calm', 'delete', 'pods', '-l', 'app=web', '--force');
  await cluster.kubectl(
    '-n',
    'calm',
    'delete',
    'cj/yearly',
    '--cascade=foreground',
    '--wait=false',
  );
  const blame =
    "at once, and nothing has\\. The cluster's controller manager seems not to be working";
  const says = [
    'deployment/new is stuck.* would create 1 ReplicaSet',
    'replicaset/web-.* would create 2 pods',
    'statefulset/db is stuck.* would create 1 pod',
    'cronjob/yearly is stuck.* would let it go',
  ].map((work) => new RegExp(`${work} ${blame}`));
  await answers('-n calm', { says });
});

it('has sent nothing but gets and lists in all this', async () => {
  const ours = (await cluster.requests()).filter(({ userAgent }) => userAgent === 'kubectl-why');
  expect(new Set(ours.map(({ verb }) => verb))).toEqual(new Set(['get', 'list']));
});
