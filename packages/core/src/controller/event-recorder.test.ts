import { randomUUID } from 'node:crypto';
import { afterEach, expect, it, jest } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { ConfigMaps, connect, createLogger } from '../index.js';
import { useCluster } from '../rig.fixture.js';
import { systemClock } from '../time/clock.js';
import { EventWriter } from './event-recorder.js';

const rig = useCluster();
afterEach(() => {
  jest.restoreAllMocks();
});

it('sends a warning beside a flood of normal events, which gives way until it has ebbed', async () => {
  const namespace = await rig.cluster.namespace();
  const client = await connect({ kubeconfig: rig.cluster.kubeconfig, env: {} });
  rig.cluster.defer(() => client.close());
  const { rest } = client;
  const sent = jest.spyOn(rest, 'object');
  const events = new EventWriter({
    component: 'tester',
    rest,
    policy: {},
    clock: systemClock,
    logger: createLogger(),
    signal: new AbortController().signal,
  });
  const subject = () => ({ metadata: { namespace, name: 'a', uid: randomUUID() } });
  for (let i = 0; i < 111; i++) events.normal(ConfigMaps, subject(), 'Fine', 'All is well.');
  events.warning(ConfigMaps, subject(), 'Failed', 'All is not well.');

  await eventually(() => sent.mock.calls.length === 112);
  expect(sent.mock.calls.map(([, { body, background }]) => [body.type, background])).toEqual([
    ['Normal', false],
    ['Warning', false],
    ...Array(10).fill(['Normal', true]),
    ...Array(100).fill(['Normal', false]),
  ]);
  await Promise.all(sent.mock.results.map(({ value }) => value));
});

it('warns once that events are refused, when that has lasted 15 s', async () => {
  const { client } = await rig.cluster.user('nobody');
  let skippedMs = 0;
  jest.spyOn(systemClock, 'monotonic').mockImplementation(() => skippedMs);
  const logger = { debug: jest.fn(), warn: jest.fn() };
  const events = new EventWriter({
    component: 'tester',
    rest: client.rest,
    policy: {},
    clock: systemClock,
    logger,
    signal: new AbortController().signal,
  });
  for (const [tries, atMs] of [0, 14_999, 15_000, 16_000].entries()) {
    skippedMs = atMs;
    const metadata = { namespace: 'default', name: `at-${atMs}`, uid: randomUUID() };
    events.normal(ConfigMaps, { metadata }, 'Fine', 'All is well.');
    await eventually(() => logger.debug.mock.calls.length + logger.warn.mock.calls.length > tries);
  }
  expect(logger.warn.mock.calls).toMatchObject([
    [{ name: 'at-15000', error: expect.stringContaining('forbidden') }, 'Cannot write an event'],
  ]);
});
