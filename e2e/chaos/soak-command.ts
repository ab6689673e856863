// `npm run soak`: churns under one manager, and fails unless its heap, sockets and timers stay flat.
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '@kcm/envtest';
import { PROGRAM, startManager, type ManagerProcess } from '../harness/manager-process.js';
import { readArguments } from './arguments.js';
import { growthIn, type Sample } from './growth.js';
import { LONG_LEASE, managerFlags, populate, startStage } from './stage.js';

const SAMPLES = 40;
const STEP_PAUSE_MS = 400;
const PROBE = new URL('soak-probe.js', import.meta.url).href;

async function probe({ child, output }: ManagerProcess): Promise<Sample> {
  const from = output().length;
  if (!child.kill('SIGUSR2')) throw new Error(`the manager has exited:\n${output()}`);
  return eventually(() => JSON.parse(/^probe (.*)\n/m.exec(output().slice(from))![1]!) as Sample);
}

const { seed, durationMs } = readArguments(20);
console.log(`Soaking for ${durationMs / 60_000} minutes with seed ${seed}`);
const snapshots = (process.env.KCM_SOAK_DIRECTORY = await mkdtemp(join(tmpdir(), 'kcm-soak-')));
console.log(`A heap snapshot of each quarter goes to ${snapshots}`);
const cluster = await startStage();
try {
  const { workload } = await populate(cluster, seed);
  const manager = startManager(cluster, {
    controllers: ['*'],
    // A snapshot stops it for seconds, which must not end its term and so empty its memos.
    flags: [...managerFlags(cluster), ...LONG_LEASE],
    nodeArguments: ['--no-warnings', `--import=${PROBE}`, PROGRAM],
  });
  cluster.defer(() => manager.stop('SIGKILL'));
  await eventually(() => manager.output().includes('Became the leader'));

  const startedAt = performance.now();
  const churning = workload.churn(STEP_PAUSE_MS, AbortSignal.timeout(durationMs));
  const samples: Sample[] = [];
  for (let taken = 1; taken <= SAMPLES; taken++) {
    await sleep(Math.max(0, startedAt + (taken * durationMs) / SAMPLES - performance.now()));
    if (taken % (SAMPLES / 4) === 0) manager.child.kill('SIGTTOU');
    samples.push(await probe(manager));
    console.log(`${taken}/${SAMPLES}`, JSON.stringify(samples.at(-1)));
  }
  const growth = growthIn(samples);
  console.log(`${await churning} steps. The manager said:`);
  console.log(manager.output().replaceAll(/^probe .*\n/gm, ''));
  console.table(growth);
  if (!growth.every(({ isFlat }) => isFlat)) process.exitCode = 1;
} finally {
  await cluster.stop();
}
