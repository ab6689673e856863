// `npm run bench -- [suite…] [--only=go|ours] [--scale=0.1] [--rounds=1]`. docs/performance.md has the method.
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { messageOf } from '@kcm/core';
import { binding } from './binding-suite.js';
import {
  growth,
  main,
  oneNamespace,
  readiness,
  small,
  start,
  throttled,
} from './cluster-suites.js';
import { IMPLEMENTATIONS } from './contender.js';
import { autoscalers, dependents, volumes } from './controller-suites.js';
import { floor } from './floor.js';
import { heartbeats } from './heartbeats.js';
import { replay } from './replay/suite.js';
import { Results } from './results.js';
import type { Run } from './suite.js';
import { why } from './why-suite.js';
import { daemonSet, job, limits } from './workload-suites.js';

const SUITES = new Map(
  Object.entries({
    main,
    start,
    readiness,
    throttled,
    growth,
    small,
    'one-namespace': oneNamespace,
    dependents,
    volumes,
    daemonset: daemonSet,
    job,
    limits,
    binding,
    autoscalers,
    heartbeats,
    floor,
    replay,
    why,
  }),
);

const startedAt = performance.now();
const results = new Results((line) => {
  console.error(`[${Math.round((performance.now() - startedAt) / 1000)} s] ${line}`);
});
const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => {
    stop.abort();
  });
}

function plan(): { names: string[]; run: Run } {
  const options = {
    only: { type: 'string' },
    rounds: { type: 'string' },
    scale: { type: 'string', default: '1' },
  } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const unknown = positionals.find((name) => !SUITES.has(name));
  const implementations = IMPLEMENTATIONS.filter((one) => one === (values.only ?? one));
  const scale = Number(values.scale);
  if (process.platform !== 'linux') throw new Error('it reads /proc, and so needs Linux');
  if (unknown)
    throw new Error(`there is no suite ${unknown}: choose from ${[...SUITES.keys()].join(', ')}`);
  if (implementations.length === 0) throw new Error('--only takes go or ours');
  if (!(scale > 0 && scale <= 1)) throw new Error('--scale takes a number above 0 and up to 1');
  const rounds = values.rounds === undefined ? undefined : Number(values.rounds);
  if (rounds !== undefined && !(Number.isInteger(rounds) && rounds > 0))
    throw new Error('--rounds takes a whole number above 0');
  const sized = (count: number): number => Math.ceil(count * scale);
  return {
    names: positionals.length > 0 ? positionals : [...SUITES.keys()],
    run: { results, implementations, signal: stop.signal, sized, rounds },
  };
}

try {
  const { names, run } = plan();
  for (const name of names) {
    results.progress(`${name}: filling a cluster`);
    await SUITES.get(name)?.(run);
  }
  const memoryGiB = Math.round(totalmem() / 2 ** 30);
  console.log(
    `\n${results.table()}\n${cpus().length} × ${cpus()[0]?.model ?? 'CPU'}, ${memoryGiB} GiB, Node ${process.version}`,
  );
} catch (error) {
  console.error(stop.signal.aborted ? 'Stopped.' : `The benchmark failed: ${messageOf(error)}`);
  process.exitCode = 1;
}
