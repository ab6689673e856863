import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { eventually, startCluster } from '@kcm/envtest';
import { deployAndAwait, runProgram } from './program.fixture.js';

/** It outlasts the renew deadline, so the leader's term ends. */
const OUTAGE_SECONDS = Number(process.env.KCM_OUTAGE_SECONDS ?? 12);

let cluster, proxy, watchedBefore, retries, logs;

const openWatches = () =>
  proxy
    .matching(({ verb, open, code }) => verb === 'watch' && open && code === 200)
    .map(({ path, query }) => `${path} ${query.get('fieldSelector') ?? ''}`)
    .sort();

beforeAll(
  async () => {
    cluster = await startCluster();
    proxy = await cluster.proxy();
    // The proxy shows each retry, but it accepts connections. The standby has them refused.
    const leader = runProgram(cluster, { kubeconfig: proxy.kubeconfig, flags: ['--leader-elect'] });
    await deployAndAwait(cluster);
    const standby = runProgram(cluster, { flags: ['--leader-elect'] });
    await eventually(() => standby.output().includes('Standing by'));
    await eventually(() => openWatches().some((watch) => watch.includes('/secrets')));
    const logged = [leader, standby].map((manager) => manager.output().length);

    watchedBefore = openWatches();
    await cluster.stopApiserver();
    const stoppedAtMs = performance.now();
    await sleep(OUTAGE_SECONDS * 1000);
    retries = proxy.matching(({ atMs }) => atMs > stoppedAtMs);
    await standby.stop();
    await cluster.startApiserver();
    await deployAndAwait(cluster);
    logs = [leader, standby].map((manager, index) => manager.output().slice(logged[index]));
  },
  (OUTAGE_SECONDS + 240) * 1000,
);

afterAll(() => cluster?.stop());

const listsOf = (resource) =>
  retries.filter((retry) => retry.verb === 'list' && retry.resource === resource);

it('backs off while the apiserver is down', () => {
  expect(listsOf('pods').length).toBeGreaterThan(1);
  expect(listsOf('pods').length).toBeLessThan(8 + OUTAGE_SECONDS / 4);
});

it('jitters its waits', () => {
  const waitsMs = ['pods', 'nodes', 'services', 'deployments', 'replicasets', 'namespaces']
    .map(listsOf)
    .flatMap((lists) => lists.slice(1).map(({ atMs }, index) => atMs - lists[index].atMs))
    .filter((waitMs) => waitMs > 1000);
  const isPlain = (waitMs) =>
    [1600, 3200, 6400, 8000].some((plainMs) => Math.abs(waitMs / plainMs - 1) < 0.03);
  expect(waitsMs.filter(isPlain).length).toBeLessThan(waitsMs.length / 2);
});

it('says so in a few lines', () => {
  if (process.env.KCM_OUTAGE_SECONDS) console.log(`${retries.length} retries\n${logs.join('\n')}`);
  for (const log of logs) {
    expect(log.match(/Waiting for the apiserver/g)).toHaveLength(1);
    expect(log.trim().split('\n').length).toBeLessThan(12);
  }
});

it('has one watch for each resource afterwards', async () => {
  await eventually(() => expect(openWatches()).toEqual(expect.arrayContaining(watchedBefore)));
  await eventually(() => expect(openWatches()).toEqual([...new Set(openWatches())]));
});
