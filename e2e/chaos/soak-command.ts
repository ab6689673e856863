// `npm run soak`: churns under one manager, and fails unless its heap, sockets, timers and promises stay flat.
import { deepStrictEqual } from 'node:assert';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from '@kcm/envtest';
import { startManager, type ManagerProcess } from '../harness/manager-process.js';
import { readArguments } from './arguments.js';
import { buildWith } from './build.js';
import { workLeft } from './convergence.js';
import { growthIn, SMALL_MEMOS, type Sample } from './growth.js';
import { Kubelets } from './kubelets.js';
import { Observer } from './observer.js';
import { SLOWDOWN } from './settings.js';
import { LONG_LEASE, managerFlags, populate, startStage } from './stage.js';

/** Each stops the manager for a few collections. */
const SAMPLES = 12;
/** The middles of the two quarters that are compared. */
const SNAPSHOTS_AT = [5, 11];
const STEP_PAUSE_MS = 400 * SLOWDOWN;
const PROBE = new URL('soak-probe.js', import.meta.url).href;

async function probe({ child, output }: ManagerProcess): Promise<Sample> {
  const from = output().length;
  if (!child.kill('SIGUSR2')) throw new Error(`the manager has exited:\n${output()}`);
  const read = () => JSON.parse(/^probe (.*)\n/m.exec(output().slice(from))![1]!) as Sample;
  return eventually(read, { timeoutMs: 60_000 * SLOWDOWN });
}

const { seed, durationMs, memos } = readArguments(20, { memos: ['small', 'real'] });
console.log(`Soaking for ${durationMs / 60_000} minutes with seed ${seed} and ${memos[0]} memos`);
const directory = await mkdtemp(join(tmpdir(), 'kcm-soak-'));
const program = await buildWith(memos[0] === 'small' ? SMALL_MEMOS : [], directory);
const cluster = await startStage();
try {
  const { workload, timeline } = await populate(cluster, seed);
  const observer = new Observer(cluster.etcdUrl, {
    deletedByUsers: workload.deleted,
    timeline,
    signal: cluster.stopped,
    haveWeWritten: () => true,
  });
  void new Kubelets(cluster.nodes, () => observer.world).run(cluster.stopped);
  const manager = startManager(cluster, {
    controllers: ['*'],
    // A probe must not end its term, which would empty its memos.
    flags: [...managerFlags(cluster), ...LONG_LEASE],
    nodeArguments: [
      '--no-warnings',
      '--heapsnapshot-signal=SIGTTOU',
      `--diagnostic-dir=${directory}`,
      `--import=${PROBE}`,
      program,
    ],
  });
  cluster.defer(() => manager.stop('SIGKILL'));
  await eventually(() => manager.output().includes('Became the leader'));

  let steps = 0;
  const samples: Sample[] = [];
  for (let taken = 1; taken <= SAMPLES; taken++) {
    steps += await workload.churn(
      STEP_PAUSE_MS,
      AbortSignal.timeout(Math.ceil(durationMs / SAMPLES)),
    );
    // Work in progress would drown a small leak.
    await observer.catchUp();
    const isAtRest = () => deepStrictEqual(workLeft(observer.world), []);
    await Promise.race([eventually(isAtRest, { timeoutMs: 100_000 * SLOWDOWN }), observer.failure]);
    samples.push(await probe(manager));
    console.log(`${taken}/${SAMPLES}`, JSON.stringify(samples.at(-1)));
    if (SNAPSHOTS_AT.includes(taken)) manager.child.kill('SIGTTOU');
  }
  const growth = growthIn(samples);
  console.log(`${steps} steps. The manager said:`);
  console.log(manager.output().replaceAll(/^probe .*\n/gm, ''));
  console.table(growth);
  deepStrictEqual(observer.breaches, []);
  if (growth.every(({ isFlat }) => isFlat)) {
    await rm(directory, { recursive: true });
  } else {
    console.log(`Compare the two heap snapshots in ${directory}`);
    process.exitCode = 1;
  }
} finally {
  await cluster.stop();
}
