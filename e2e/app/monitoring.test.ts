import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { APIServices, Deployments, Events } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import {
  launch,
  launchServing,
  loginIn,
  runProgram,
  service,
  workload,
} from './program.fixture.js';
import { startPrometheus } from './prometheus.fixture.js';

const EVERY = ['*', 'bootstrap-signer-controller', 'token-cleaner-controller'];
const FLAGS = [
  '--allocate-node-cidrs',
  '--cluster-cidr=10.244.0.0/16,fd00:244::/56',
  '--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112',
  '--concurrent-job-syncs=7',
  '--node-monitor-grace-period=1h',
];
const ODD_NAMES_OF_GO =
  /^(pv_collector_|volume_operation_total_errors|attach_detach_controller_|endpoint_slice_mirroring_controller_changes)/;
const gos = {};
let query, cluster, ours, admin, namespace;

const page = async (path, manager = ours) => (await manager.get(path, admin)).body;
const namesIn = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
const families = (text) => namesIn(text, /^# TYPE (.*)/gm);
const queues = (text) => namesIn(text, /^workqueue_depth\{name="(.*)"/gm);

async function rollOut(name, replicas) {
  await cluster.apply([workload('Deployment', name, replicas), service(name)], { namespace });
  await cluster.eventually(
    Deployments,
    { namespace, name },
    ({ status }) => status.replicas === replicas && status.readyReplicas === replicas,
  );
}

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
  admin = loginIn(cluster.kubeconfig);
  namespace = await cluster.namespace();
  const options = { controllers: EVERY, flags: FLAGS };
  const go = await launchServing(cluster, { ...options, implementation: 'go' });
  await rollOut('gos', 1);
  await eventually(async () =>
    queues(await page('/metrics', go)).includes('resourcequota_primary'),
  );
  for (const path of ['/healthz', '/metrics', '/metrics/slis', '/configz'])
    gos[path] = await page(path, go);
  await go.stop();
  ours = await launchServing(cluster, { ...options, flags: [...FLAGS, '--logging-format=klog'] });
  query = await startPrometheus(cluster, { port: ours.port, token: admin.token });
  await ours.says('Controllers started');
  await rollOut('web', 2);
  await rollOut('web', 1);
});
afterAll(() => cluster?.stop());

describe('/metrics', () => {
  it("lacks only Go's metrics about its runtime and its server libraries", async () => {
    const GOS_OWN =
      /^(go_|api|aggregator_|auth|cardinality_|(disabled|hidden|registered)_metrics|process_network_|rest_client_(exec|transport)|version_info)/;
    const present = families(await page('/metrics'));
    const lacking = families(gos['/metrics']).filter((one) => !present.includes(one));
    expect(lacking.filter((one) => !GOS_OWN.test(one))).toEqual([]);
  });

  it("lacks only Go's queues for steps that need none here", async () => {
    const present = queues(await page('/metrics'));
    const lacking = queues(gos['/metrics']).filter((one) => !present.includes(one));
    expect(lacking.filter((one) => !/^(Dynamic|RequestHeader)/.test(one))).toEqual([
      'daemonset-node-updates',
      'disruption_recheck',
      'garbage_collector_graph_changes',
      'noexec_taint_node',
      'pvcs',
      'resource_quota_controller_resource_changes',
      'resourcequota_priority',
    ]);
  });

  it("has Go's series for gates and running controllers, and counts a scale-down", async () => {
    const metrics = await page('/metrics');
    const gates = metrics.match(/^kubernetes_feature_enabled.*/gm);
    expect(gates.filter((line) => !gos['/metrics'].includes(line))).toEqual([
      'kubernetes_feature_enabled{name="HPAConfigurableTolerance",stage="ALPHA"} 1',
    ]);
    expect(metrics).toContain(/^running_managed_controllers.*/m.exec(gos['/metrics'])[0]);
    expect(metrics).toContain('replicaset_controller_sorting_deletion_age_ratio_count 1\n');
  });

  it("follows Prometheus's naming rules, but in names that are Go's", async () => {
    const metrics = await page('/metrics');
    const odd = families(metrics).filter((family) => {
      const [name, type] = family.split(' ');
      return (
        !/^[a-z][a-z0-9_]*$/.test(name) ||
        /_(count|sum|bucket|ms|milliseconds|minutes)$/.test(name) ||
        name.endsWith('_total') !== (type === 'counter') ||
        !new RegExp(`^# HELP ${name} \\S`, 'm').test(metrics)
      );
    });
    expect(odd).toContain('endpoint_slice_controller_changes counter');
    const unseen = odd.filter((family) => !families(gos['/metrics']).includes(family));
    // Go shows a family only once it has a series.
    expect(unseen.filter((family) => !ODD_NAMES_OF_GO.test(family))).toEqual([]);
  });
});

it('accepts each gate that Go has, at the value that it has there', async () => {
  const rows = gos['/metrics'].matchAll(
    /^kubernetes_feature_enabled\{name="(?!AllAlpha|AllBeta)(\w+)".* (\d)$/gm,
  );
  const gates = [...rows].map(([, name, value]) => `${name}=${value}`);
  expect(gates.length).toBeGreaterThan(150);
  const { stderr } = await runProgram('--secure-port=0', `--feature-gates=${gates.join()}`);
  expect(stderr).toContain('no cluster to talk to');
});

it('shows its settings in /configz where Go does, and leaves out only those that it lacks', async () => {
  const leaves = (value, path = '') =>
    value?.constructor?.name === 'Object'
      ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, `${path}.${key}`))
      : [[path, value]];
  const [shown, expected] = [await page('/configz'), gos['/configz']].map((text) =>
    Object.fromEntries(leaves(JSON.parse(text)['kubecontrollermanager.config.k8s.io'])),
  );
  expect(expected).toMatchObject(shown);
  const LACKED =
    /Cloud(Provider|Volume|Routes)|Untagged|Route|ClusterName|NodeSync|\.ServiceController|Migration|Flex|Generic\.(Port|Address|MinResync|ControllerStart)|Accept|Contention|GCIgnored|MaximumRetry/;
  expect(Object.keys(expected).filter((path) => !(path in shown) && !LACKED.test(path))).toEqual(
    [],
  );
});

it('counts the results of probes in /metrics/slis, as Go does', async () => {
  await page('/healthz');
  const slis = await page('/metrics/slis');
  expect(families(slis).sort()).toEqual(families(gos['/metrics/slis']).sort());
  for (const text of [slis, gos['/metrics/slis']]) {
    expect(text).toContain('kubernetes_healthcheck{name="job-controller",type="healthz"} 1\n');
    expect(text).toMatch(/_total\{name="job-controller",status="success",type="healthz"\} [1-9]/);
  }
});

it("changes its verbosity for a caller who may, and logs in klog's layout", async () => {
  const put = (body, login = admin) =>
    ours.get('/debug/flags/v', { ...login, method: 'PUT', body });
  const writes = () => ours.output().match(/^I.* controller="deployment-controller".*replicasets/m);
  expect((await put('4', {})).code).toBe(403);
  for (const body of ['', '-1', '4x', '4'.repeat(1e6)]) expect((await put(body)).code).toBe(400);
  expect([await page('/debug/flags/v'), writes()]).toEqual(['0\n', null]);
  expect((await put('4')).body).toBe('successfully set klog.logging.verbosity to 4\n');
  await rollOut('web', 2);
  await eventually(() => writes() ?? false);
  await put('0\n');
  expect(await page('/debug/flags/v')).toBe('0\n');
  expect(ours.output()).toMatch(/^I\d{4} [\d:.]{15} [ \d]{7} \S+:\d+\] "Controllers started"/m);
});

it('stays ready while an aggregated API is dead, and names it', async () => {
  const name = 'v1beta1.metrics.k8s.io';
  await cluster.client.create(APIServices, {
    metadata: { name },
    spec: {
      group: 'metrics.k8s.io',
      version: 'v1beta1',
      service: { namespace, name: 'none' },
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await eventually(async () => expect(await page('/debug/health')).toContain('metrics.k8s.io'));
  expect(await ours.get('/readyz')).toMatchObject({ code: 200 });
  await cluster.client.delete(APIServices, { name });
});

it("gives a real Prometheus what kube-prometheus's dashboard and alerts ask for, but goroutines", async () => {
  const latency = (verb) =>
    `histogram_quantile(0.99, sum by (verb, le) (rate(rest_client_request_duration_seconds_bucket{verb="${verb}"}[5m])))`;
  for (const expression of [
    'sum(up) == 2',
    'sum by (name) (rate(workqueue_adds_total[5m]))',
    'sum by (name) (rate(workqueue_depth[5m]))',
    'histogram_quantile(0.99, sum by (name, le) (rate(workqueue_queue_duration_seconds_bucket[5m])))',
    'sum(rate(rest_client_requests_total{code=~"2.."}[5m]))',
    latency('POST'),
    latency('GET'),
    'process_resident_memory_bytes',
    'rate(process_cpu_seconds_total[5m])',
    'rate(nodejs_eventloop_active_seconds_total[5m])',
    'kubernetes_healthcheck',
  ]) {
    await eventually(async () => (await query(expression)).length > 0, {
      explain: () => expression,
    });
  }
});

describe("off Go's Lease", () => {
  const sightings = async () =>
    namesIn(
      await page('/metrics'),
      /^controller_manager_duplicate_work_total\{controller="(.*)"\} [1-9]/gm,
    );

  it('names the one controller that Go also runs, and takes no other change for such work', async () => {
    await cluster.kubectl('-n', namespace, 'scale', 'deployment/web', '--replicas=3');
    await cluster.kubectl('-n', namespace, 'delete', 'pods', '-l', 'app=web', '--wait=false');
    await rollOut('web', 4);
    await cluster.client.create(Events, {
      metadata: { namespace, name: 'borrowed-name' },
      involvedObject: {
        apiVersion: 'apps.example.com/v1',
        kind: 'StatefulSet',
        namespace,
        name: 'a',
      },
      source: { component: 'statefulset-controller' },
      firstTimestamp: new Date().toISOString(),
    });
    // Go announces each node when it starts.
    const go = launch(cluster, {
      implementation: 'go',
      controllers: ['nodelifecycle'],
      flags: FLAGS,
    });
    await ours.says(
      /^W.*"Another program also runs this controller.*controller="node-lifecycle-controller"/m,
    );
    await go.stop();
    expect(await sightings()).toEqual(['node-lifecycle-controller']);
    expect(await page('/debug/health')).toMatch(
      /node-lifecycle-controller: another program .* RegisteredNode on Node /,
    );
    expect(await ours.get('/readyz')).toMatchObject({
      code: 200,
      body: expect.stringContaining('[!]node-lifecycle-controller'),
    });
  });

  it('notices a second Deployment controller once that does some of the work', async () => {
    const go = launch(cluster, { implementation: 'go', controllers: ['deployment'] });
    ours.child.kill('SIGSTOP');
    await cluster.apply([workload('Deployment', 'contested', 1)], { namespace });
    await eventually(async () =>
      expect(await cluster.kubectl('-n', namespace, 'get', 'events')).toContain('contested'),
    ).finally(() => ours.child.kill('SIGCONT'));
    await go.stop();
    await eventually(async () => expect(await sightings()).toContain('deployment-controller'));
  });
});
