import { setTimeout as sleep } from 'node:timers/promises';
import { Services, type ObjectName } from '@kcm/core';
import { UNLIMITED, type Contender, type Implementation } from './contender.js';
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
import { Stage } from './stage.js';
import { counted, inTurns, type Run, type Suite } from './suite.js';
import { ORIGINAL } from './workload.js';

const STARTS = 7;
const ROUNDS = 3;
const READINESS_ROUNDS = 6;
/** After a manager has gone quiet, its runtime gets this long to hand memory back. */
const SETTLE_MS = 20_000;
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
  for (const implementation of inTurns(run, STARTS)) {
    const report = reporter(run, implementation, `${prefix}Start to first pod made`);
    const before = serverSeconds();
    const manager = await stage.start(implementation);
    report('', 's', (performance.now() - manager.startedAt) / 1000, 0.8);
    report(', CPU', 's', manager.cpuSeconds, 0.8);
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
    0.5,
  );

  reportReadiness(await flipSome(stage, pods), report);
  await manager.quiet();

  const rolling = `Rolling ${counted(rolled.length * stage.podsPerApp, 'pods')}`;
  const requests = await stage.requestsDuring(async () => {
    const cpuSeconds = await manager.cpuFor(async () => {
      report(rolling, 's', await roll(stage, rolled), 1);
    });
    report(`${rolling}, CPU`, 's', cpuSeconds, 0.75);
  });
  const writes = requests.filter(
    ({ verb, resource }) => WRITES.includes(verb) && resource !== 'events',
  );
  report(`${rolling}, writes besides events`, '', writes.length, 0.8);
}

export const start: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    await measureStarts(stage, run);
  });

export const main: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    for (const implementation of inTurns(run, ROUNDS)) {
      const report = reporter(run, implementation);
      const manager = await stage.start(implementation);
      report('Settled RSS', 'MiB', await settledRssMiB(manager, run), 0.35);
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
        0.1,
      );
    }
  });

/** The tail of one round rests on four changes, so this pools many rounds. */
export const readiness: Suite = (run) =>
  Stage.run({}, run.signal, async (stage) => {
    await stage.fillTo(run.sized(10_000));
    const pooled = { go: [] as number[], ours: [] as number[] };
    for (const implementation of inTurns(run, READINESS_ROUNDS)) {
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

export const growth = growthWith(UNLIMITED);

/** The simulated nodes send no heartbeat here, and must not be taken for dead. */
export const growthOfAll = growthWith(
  [...UNLIMITED, '--controllers=*', '--node-monitor-grace-period=24h'],
  'Every default controller: ',
);

function growthWith(flags: readonly string[], prefix = ''): Suite {
  return (run) =>
    Stage.run({}, run.signal, async (stage) => {
      const [few, many] = [run.sized(3000), run.sized(30_000)];
      const rssAt = async (pods: number): Promise<number[]> => {
        await stage.fillTo(pods);
        const figures = [];
        for (const implementation of run.implementations) {
          const manager = await stage.start(implementation, flags);
          figures.push(await settledRssMiB(manager, run));
          reporter(run, implementation, prefix)(
            `Settled RSS at ${counted(pods, 'pods')}`,
            'MiB',
            manager.rssMiB,
          );
          await manager.stop();
        }
        return figures;
      };
      const [before, after] = [await rssAt(few), await rssAt(many)];
      for (const [i, implementation] of run.implementations.entries()) {
        const addedKiB = 1024 * ((after[i] ?? NaN) - (before[i] ?? NaN));
        reporter(run, implementation, prefix)(
          'RSS added per pod between those',
          'KiB',
          addedKiB / (many - few),
          0.1,
        );
      }
    });
}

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
