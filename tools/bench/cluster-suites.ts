import { setTimeout as sleep } from 'node:timers/promises';
import { Deployments, ServiceAccounts, Services, type ObjectName } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { Contender, UNLIMITED, type Implementation } from './contender.js';
import {
  annotate,
  deleteNamespaces,
  failOver,
  flipReadiness,
  podsOf,
  roll,
  smallNamespaces,
} from './exercises.js';
import { cpuSecondsOf } from './proc.js';
import { percentile } from './results.js';
import { PATIENCE, Stage } from './stage.js';
import { counted, inTurns, type Run, type Suite } from './suite.js';
import { deployment, ORIGINAL, service } from './workload.js';

const STARTS = 7;
const ROUNDS = 3;
const READINESS_ROUNDS = 6;
/** After a manager has gone quiet, its runtime gets this long to hand memory back. */
const SETTLE_MS = 20_000;
const SMALL_PODS = 100;
const ONE_NAMESPACE = 'One namespace: ';
const WRITES = ['create', 'update', 'patch', 'delete'];

type Report = (name: string, unit: string, value: number, target?: number) => void;

function reporter({ results }: Run, implementation: Implementation, prefix = ''): Report {
  return (name, unit, value, target) => {
    results.add({ name: prefix + name, unit, target }, implementation, value);
  };
}

async function settledRssMiB(manager: Contender, run: Run): Promise<number> {
  await manager.quiet();
  await sleep(run.sized(SETTLE_MS));
  return manager.rssMiB;
}

async function measureStarts(stage: Stage, run: Run, prefix = ''): Promise<void> {
  const { apiserver, etcd } = stage.cluster.pids;
  const serverSeconds = (): number => cpuSecondsOf(apiserver) + cpuSecondsOf(etcd);
  for (const implementation of inTurns(run, run.rounds ?? STARTS)) {
    const report = reporter(run, implementation, `${prefix}Start to first pod made`);
    const before = serverSeconds();
    const manager = await stage.start(implementation);
    report('', 's', (performance.now() - manager.startedAt) / 1000, 0.7);
    report(', CPU', 's', manager.cpuSeconds, 0.7);
    report(', CPU of apiserver and etcd', 's', serverSeconds() - before);
    await manager.quiet();
    await manager.stop();
  }
}

function flipSome(stage: Stage, pods: readonly ObjectName[]): Promise<number[]> {
  return flipReadiness(
    stage,
    pods.filter((_pod, i) => i % 5 === 0),
  );
}

function reportReadiness(latenciesMs: readonly number[], report: Report): void {
  report('Pod readiness to EndpointSlice, p50', 'ms', percentile(latenciesMs, 0.5), 1);
  report('Pod readiness to EndpointSlice, p99', 'ms', percentile(latenciesMs, 0.99), 1);
}

async function measureWork(
  stage: Stage,
  manager: Contender,
  { sized }: Run,
  report: Report,
): Promise<void> {
  const rolled = stage.lend(sized(50));
  const pods = await podsOf(stage, stage.lend(sized(50)));
  const updates = await manager.cpuFor(async () => {
    for (let round = 0; round < 5; round++) await annotate(stage, pods);
  });
  report(
    `${counted(5 * pods.length, 'pod updates')} that concern no controller, CPU`,
    's',
    updates,
    0.33,
  );

  reportReadiness(await flipSome(stage, pods), report);
  await manager.quiet();

  const rolling = `Rolling ${counted(rolled.length * stage.podsPerApp, 'pods')}`;
  const requests = await stage.requestsDuring(async () => {
    const cpuSeconds = await manager.cpuFor(async () => {
      report(rolling, 's', await roll(stage, rolled), 1);
    });
    report(`${rolling}, CPU`, 's', cpuSeconds, 0.4);
  });
  const writes = requests.filter(
    ({ verb, resource }) => WRITES.includes(verb) && resource !== 'events',
  );
  report(`${rolling}, writes besides events`, '', writes.length, 0.75);
}

export const start: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    await measureStarts(stage, run);
  });

export const main: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    for (const implementation of inTurns(run, run.rounds ?? ROUNDS)) {
      const report = reporter(run, implementation);
      const manager = await stage.start(implementation);
      report('Settled RSS', 'MiB', await settledRssMiB(manager, run), 0.2);
      await measureWork(stage, manager, run, report);
      const doomed = await smallNamespaces(stage, run.sized(50));
      const requests = await stage.requestsDuring(() => deleteNamespaces(stage, doomed));
      report(
        `Requests to delete ${counted(doomed.length, 'namespaces')}`,
        '',
        requests.length,
        0.7,
      );
      report('Peak RSS', 'MiB', manager.peakRssMiB, 0.5);
      report(
        'SIGTERM of the leader to the next pod made',
        's',
        await failOver(stage, implementation, manager),
        0.02,
      );
    }
  });

/** The tail of one round rests on four changes, so this pools many rounds. */
export const readiness: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    const pooled = { go: [] as number[], ours: [] as number[] };
    for (const implementation of inTurns(run, run.rounds ?? READINESS_ROUNDS)) {
      const manager = await stage.start(implementation);
      await manager.quiet();
      const pods = await podsOf(stage, stage.lend(run.sized(50)));
      pooled[implementation].push(...(await flipSome(stage, pods)));
      await manager.quiet();
      await manager.stop();
      run.results.progress(
        `${implementation}: ${counted(pooled[implementation].length, 'changes')}`,
      );
    }
    for (const implementation of run.implementations) {
      reportReadiness(pooled[implementation], reporter(run, implementation, 'Pooled: '));
    }
  });

export const throttled: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    for (const implementation of run.implementations) {
      const manager = await stage.start(implementation, []);
      await manager.quiet();
      const apps = stage.lend(run.sized(50));
      const name = `Rolling ${counted(apps.length * stage.podsPerApp, 'pods')} at the default 20 QPS`;
      reporter(run, implementation)(name, 's', await roll(stage, apps), 0.8);
      await manager.quiet();
      await manager.stop();
    }
  });

export const growth: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    const rssAt = async (pods: number, target?: number): Promise<number[]> => {
      await stage.fillTo(pods);
      const figures = [];
      for (const implementation of run.implementations) {
        const manager = await stage.start(implementation);
        const rssMiB = await settledRssMiB(manager, run);
        figures.push(rssMiB);
        reporter(run, implementation)(
          `Settled RSS at ${counted(pods, 'pods')}`,
          'MiB',
          rssMiB,
          target,
        );
        await manager.stop();
      }
      return figures;
    };
    const [few, many] = [run.sized(3000), run.sized(30_000)];
    const [before, after] = [await rssAt(few), await rssAt(many)];
    for (const [i, implementation] of run.implementations.entries()) {
      const addedKiB = 1024 * ((after[i] ?? NaN) - (before[i] ?? NaN));
      const report = reporter(run, implementation);
      report('RSS added per pod between those', 'KiB', addedKiB / (many - few), 0.07);
    }
  });

/** An edge or laptop cluster, where a runtime's own footprint is nearly everything. */
export const small: Suite = async (run) => {
  for (const implementation of run.implementations) {
    await using cluster = await startCluster({ nodes: 1, signal: run.signal });
    const manager = await Contender.start(cluster, implementation, UNLIMITED);
    const account = { namespace: 'default', name: 'default' };
    await cluster.eventually(ServiceAccounts, account, () => true, PATIENCE);
    const report = reporter(run, implementation);
    report('Settled RSS, empty cluster', 'MiB', await settledRssMiB(manager, run), 0.9);
    const namespace = await cluster.namespace();
    const metadata = { namespace, name: ORIGINAL.name };
    await cluster.client.create(Services, { ...service(), metadata });
    await cluster.client.create(Deployments, { ...deployment(SMALL_PODS), metadata });
    await cluster.eventually(
      Deployments,
      metadata,
      ({ status }) => status?.availableReplicas === SMALL_PODS,
      PATIENCE,
    );
    report(`Settled RSS, ${SMALL_PODS} pods`, 'MiB', await settledRssMiB(manager, run), 0.9);
    await manager.stop();
  }
};

export const oneNamespace: Suite = (run) =>
  Stage.run({ namespaces: 1 }, run.signal, async (stage) => {
    await stage.fillTo(run.sized(5000));
    const metadata = { namespace: ORIGINAL.namespace, name: 'everything' };
    await stage.client.create(Services, {
      metadata,
      spec: { clusterIP: 'None', selector: { tier: 'web' }, ports: [{ port: 80 }] },
    });
    for (const implementation of run.implementations) {
      const manager = await stage.start(implementation);
      await manager.quiet();
      const pods = await podsOf(stage, stage.lend(run.sized(5)));
      const cpuSeconds = await manager.cpuFor(() => flipReadiness(stage, pods, metadata.name));
      const name = `One pod's change in a Service of ${counted(run.sized(5000), 'pods')}, CPU`;
      reporter(run, implementation)(name, 'ms', (1000 * cpuSeconds) / (2 * pods.length), 1);
      await manager.stop();
    }
    await stage.client.delete(Services, metadata);
    await stage.fillTo(run.sized(10_000));
    await measureStarts(stage, run, ONE_NAMESPACE);
    for (const implementation of run.implementations) {
      const report = reporter(run, implementation, ONE_NAMESPACE);
      const manager = await stage.start(implementation);
      await manager.quiet();
      await measureWork(stage, manager, run, report);
      await manager.stop();
    }
  });
