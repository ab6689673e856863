import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { BEHAVIOUR_ANNOTATION, eventually, findBinaries, installProgram } from '@kcm/envtest';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const CHART = fileURLToPath(new URL('../test-chart', import.meta.url));
const INSTALL_TIMEOUT_MS = 900_000;
// With a space and a quote, which the printed commands must survive.
const home = mkdtempSync(join(tmpdir(), "kcm sandbox's-"));
const started = [];
let sandbox;

/** `npm start` in a process group of its own, for a user whose own kubeconfigs would be refused. */
function npmStart(args = [], variables = {}) {
  const env = { ...process.env, HOME: home, TMPDIR: home, KUBECONFIG: join(home, '.kube/config') };
  const child = spawn('npm', ['start', '--silent', `--prefix=${ROOT}`, '--', ...args], {
    cwd: home,
    env: { ...env, npm_config_update_notifier: 'false', ...variables },
    detached: true,
  });
  const run = {
    output: '',
    closed: once(child, 'close'),
    isOver: () => child.exitCode !== null || child.signalCode !== null,
    pressCtrlC: () => process.kill(-child.pid, 'SIGINT'),
    async says(text) {
      await eventually(() => run.output.includes(text) || run.isOver(), {
        timeoutMs: 150_000,
        explain: () => run.output,
      });
      expect(run.output).toContain(text);
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (run.output += text));
  }
  started.push(run);
  return run;
}

/** The commands that the sandbox printed under a heading. */
function printedUnder(heading) {
  return sandbox.output.slice(sandbox.output.indexOf(heading)).match(/(^ {2}\S.*\n)+/m)[0];
}

/** Runs commands in the other terminal. */
async function shell(commands) {
  const script = printedUnder('another terminal') + commands;
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home } };
  return (await promisify(execFile)('/bin/sh', ['-ec', script], options)).stdout;
}

async function helmIn(namespace) {
  const helm = await installProgram('helm', 'kubernetes-helm=3');
  return (words) => shell(`HOME="$PWD/helm" '${helm}' -n ${namespace} ${words}`);
}

beforeAll(async () => {
  mkdirSync(join(home, '.kube'));
  writeFileSync(join(home, '.kube/config'), 'not: [a kubeconfig');
  const { etcd, apiserver, kubectl } = await findBinaries();
  const PATH = [...[apiserver, etcd, kubectl].map(dirname), process.env.PATH].join(':');
  sandbox = npmStart([], { PATH });
  await sandbox.says('Ctrl-C removes everything');
}, INSTALL_TIMEOUT_MS);

afterAll(async () => {
  for (const run of started) if (!run.isOver()) run.pressCtrlC();
  await Promise.all(started.map(({ closed }) => closed));
  rmSync(home, { recursive: true, force: true });
});

describe('npm start', () => {
  it('wins the Lease and shows the demo rolling out on three nodes', async () => {
    const holder = await shell(
      'kubectl get lease -n kube-system kube-controller-manager -o jsonpath={.spec.holderIdentity}',
    );
    expect(sandbox.output).toContain(`holds the Lease as ${holder},`);
    expect(sandbox.output).toMatch(/deployment\.apps\/web +3\/3/);
    await sandbox.says('Scaled up replica set web-');
    for (const node of [1, 2, 3]) await sandbox.says(`Ready on node-${node}`);
  });

  it('prints a rollout that works when pasted', async () => {
    expect(await shell(printedUnder('Roll out a new'))).toMatch(/rolled out.*rolled back/s);
  });

  it('explains as printed', async () => {
    expect(await shell(printedUnder('Ask the manager'))).toMatch(
      /^Deployment default\/web\n {2}deployment-controller decided/,
    );
  });

  it('has kubectl why', async () => {
    expect(await shell(printedUnder('Ask whether'))).toMatch(/^deployment\/web is settled/);
  });

  it("ends a Job's pods, unless their annotation says otherwise", async () => {
    await shell(
      `kubectl run doomed --image=x --restart=Never --annotations=${BEHAVIOUR_ANNOTATION}=exitCode=3`,
    );
    expect(await shell(printedUnder('Run a Job'))).toContain('condition met');
    await shell("kubectl wait pod/doomed --for=jsonpath='{.status.phase}'=Failed --timeout=60s");
    await shell('kubectl delete job/report pod/doomed');
  });

  it('gives each LoadBalancer Service an address of its own in each family', async () => {
    const dual = { ipFamilyPolicy: 'RequireDualStack' };
    await shell(
      `kubectl expose deployment web --name=dual --port=80 --type=LoadBalancer --overrides='${JSON.stringify({ spec: dual })}'`,
    );
    await eventually(async () =>
      expect(await shell('kubectl get service web dual -o jsonpath={..ingress[*].ip}')).toBe(
        '192.0.2.1 192.0.2.2 2001:db8::2',
      ),
    );
  });

  it.each([
    'logs deployment/db',
    'exec deployment/db -- true',
    'attach deployment/db',
    'port-forward deployment/db :80',
  ])('answers kubectl %s that the node is simulated', async (words) => {
    expect(await shell(`kubectl ${words} 2>&1 || true`)).toContain('This node is simulated');
  });

  it('scales up when the load is turned up as printed', async () => {
    expect(await shell(printedUnder('Turn the load up'))).toMatch(/CPU\(cores\).*TARGETS/s);
    const ready = () => shell('kubectl get deployment web -o jsonpath={.status.readyReplicas}');
    await sandbox.says('New size: 6');
    await eventually(async () => expect(await ready()).toBe('6'));
  });

  it('moves a disk after its pod', async () => {
    const attachedTo = (node) =>
      eventually(async () => {
        const fields = '{..spec.nodeName} {..status.attached}';
        expect(await shell(`kubectl get volumeattachments -o jsonpath='${fields}'`)).toBe(
          `${node} true`,
        );
      });
    await attachedTo('node-1');
    await shell(printedUnder('Move a pod'));
    await attachedTo('node-2');
  });

  it("drains a node, and moves a dead node's pods", async () => {
    const podsOn = (node) =>
      shell(`kubectl get pods -o name --field-selector=spec.nodeName=${node}`);
    expect(await podsOn('node-3')).not.toBe('');
    await shell(printedUnder('Cut a node off'));
    expect(await shell(printedUnder('Empty a node'))).toMatch(/evicted.*drained.*uncordoned/s);
    await sandbox.says('Marking for deletion Pod default/web-');
    await shell('kubectl rollout status deployment/web');
    await shell(printedUnder('Cut a node off').replace('=true', '=false'));
    await eventually(async () => expect(await podsOn('node-3')).toBe(''));
  });

  it('runs the real scheduler, and the stock admission for accounts and storage', async () => {
    await sandbox.says('Successfully assigned default/web-');
    const volume = await shell('kubectl get pods -l app=web -o jsonpath={..volumes[*].name}');
    expect(volume).toContain('kube-api-access-');
    expect(await shell('kubectl get pvc data -o yaml')).toContain('kubernetes.io/pvc-protection');
  });

  it(
    'lets helm install, upgrade, roll back and uninstall a new chart',
    async () => {
      const run = await helmIn('charts');
      const get = (words) => shell(`kubectl -n charts get ${words}`);
      const state = () =>
        get("deployment shop -o jsonpath='{.status.readyReplicas} {.spec.template..image}'");

      await run('create shop');
      await run('install shop ./shop --create-namespace --wait --set image.tag=1');
      expect(await state()).toBe('1 nginx:1');
      await run('upgrade shop ./shop --wait --set image.tag=2,replicaCount=2');
      await eventually(async () => expect(await state()).toBe('2 nginx:2'));
      await run('rollback shop --wait');
      await eventually(async () => expect(await state()).toBe('1 nginx:1'));
      await run('uninstall shop --wait');
      await eventually(async () => expect(await get('all,endpointslices -o name')).toBe(''));
      await shell('kubectl delete namespace charts --timeout=60s');
    },
    INSTALL_TIMEOUT_MS,
  );

  it(
    'lets helm wait for hooks, a StatefulSet, claims and a load balancer, test them, and drain within a budget',
    async () => {
      const helm = await helmIn('store');
      const kubectl = (words) => shell(`kubectl -n store ${words}`);
      await helm(`install store '${CHART}' --create-namespace --wait --timeout=2m`);
      expect(await kubectl('get job migrate -o jsonpath={.status.succeeded}')).toBe('1');
      expect(await kubectl('get statefulset store -o jsonpath={.status.readyReplicas}')).toBe('2');
      expect(await kubectl('get pvc -o jsonpath={..phase}')).toBe('Bound Bound Bound');
      expect(await helm('test store --logs --timeout=2m')).toMatch(/Succeeded.*is simulated/s);

      const nodeOfFirst = () => kubectl('get pod store-0 -o jsonpath={.spec.nodeName}');
      const node = await nodeOfFirst();
      const drain = `drain ${node} --pod-selector=apps.kubernetes.io/pod-index=0`;
      await kubectl('wait pdb/store --for=jsonpath={.status.currentHealthy}=2 --timeout=60s');
      await expect(kubectl(`${drain} --timeout=1s`)).rejects.toThrow('disruption budget');
      await helm(`upgrade store '${CHART}' --no-hooks --set minAvailable=1`);
      expect(await kubectl(`${drain} --timeout=2m`)).toContain('pod/store-0 evicted');
      await eventually(async () => expect(['', node]).not.toContain(await nodeOfFirst()));
      await kubectl(`uncordon ${node}`);
      await helm('uninstall store --wait');
    },
    INSTALL_TIMEOUT_MS,
  );

  it('runs the manager alone when given a kubeconfig', async () => {
    await shell('cp "$KUBECONFIG" relative.yaml');
    const flags = ['--controllers=replicaset', '--leader-elect=false', '--secure-port=0'];
    const manager = npmStart(['--kubeconfig=relative.yaml', ...flags]);
    await manager.says('Controllers started');
    manager.pressCtrlC();
    await manager.closed;
    expect(manager.output).not.toContain('Starting etcd');
  });

  it('says in one line why it cannot start', async () => {
    const failed = npmStart([], { KUBEBUILDER_ASSETS: home });
    expect(await failed.closed).toEqual([1, null]);
    expect(failed.output).toMatch(/\nsandbox: KUBEBUILDER_ASSETS is .*\n$/);
  });

  it('removes everything on Ctrl-C', async () => {
    const directory = dirname(await shell('printf %s "$KUBECONFIG"'));
    sandbox.pressCtrlC();
    await sandbox.closed;
    expect(sandbox.output).toMatch(/The sandbox is gone.\n$/);
    expect(existsSync(directory)).toBe(false);
    expect(readdirSync(join(home, '.kube'))).toEqual(['config']);
    const processes = () => promisify(execFile)('ps', ['-A', '-ww', '-o', 'args=']);
    await eventually(async () => expect((await processes()).stdout).not.toContain(directory));
  });
});
