import { expect, it } from '@jest/globals';
import { defineResource, Leases, PersistentVolumes, timestamp } from '@kcm/core';
import { UNREAD } from '../reads.js';
import { examineDeletion } from './deletions.js';
import { examinerFor } from './index.js';
import { pods } from './pods.js';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const ago = (seconds) => timestamp(NOW - seconds * 1000);
const contextWith = (more, events = []) => ({
  sinceMs: (time) => NOW - (time ? Date.parse(time) : 0),
  reads: { get: async () => UNREAD, events: async () => events },
  follow: async () => [],
  ...more,
});
const verdict = ({ state, says }) => `${state}: ${says.join(' ')}`;

const container = (name, state, more) => ({
  ...{ name, image: `${name}:1`, ready: false, restartCount: 0, state },
  ...more,
});
const running = (name, seconds, more) =>
  container(name, { running: { startedAt: ago(seconds) } }, more);
const ended = (name, exitCode) => container(name, { terminated: { exitCode } });
const waiting = (name, reason) => container(name, { waiting: { reason } });
const restarted = { restartCount: 2, lastState: { terminated: { exitCode: 255 } } };
const event = (reason, seconds, message = 'it timed out') => ({
  ...{ reason, message, count: 5, at: NOW - seconds * 1000 },
  isWarning: reason !== 'Pulling',
});
const status = (phase, containerStatuses, initContainerStatuses) => ({
  phase,
  containerStatuses,
  initContainerStatuses,
});

it.each([
  [
    'a failing probe, and not restarts of long ago',
    status('Running', [running('app', 86_400, restarted)]),
    [event('Unhealthy', 5)],
    'stuck: Its container app is not ready: it timed out.',
  ],
  [
    'restarts that go on',
    status('Running', [running('app', 5, restarted)]),
    [],
    'stuck: Its container app keeps exiting with code 255, and has restarted 2 times.',
  ],
  [
    'the container that failed, and not the sidecar that was then killed',
    status('Failed', [ended('app', 3)], [ended('proxy', 137)]),
    [],
    'stuck: Its container app exited with code 3.',
  ],
  [
    'the init container that failed, and not the sidecar before it',
    status('Failed', [waiting('app', 'PodInitializing')], [ended('proxy', 137), ended('setup', 3)]),
    [],
    'stuck: Its init container setup exited with code 3.',
  ],
  [
    'the init container that runs, and not the sidecar before it',
    status('Pending', [], [running('proxy', 9), running('setup', 5)]),
    [],
    'waiting: Its init container setup is still running.',
  ],
  [
    'a container that has finished before another',
    status('Running', [ended('fetch', 0), running('train', 3600, { ready: true })]),
    [],
    'waiting: Its container fetch has finished, and train still runs.',
  ],
  [
    "the registry's answer about this very image",
    status('Pending', [waiting('app', 'ImagePullBackOff')]),
    [
      event('Failed', 1, 'Failed to pull image "other:1": denied'),
      event('Failed', 2, 'Failed to pull image "app:1": not found'),
    ],
    'stuck: The image app:1 cannot be pulled: not found.',
  ],
  [
    'no failed mount once the image is being pulled',
    status('Pending', [waiting('app', 'ContainerCreating')]),
    [event('Pulling', 10), event('FailedMount', 20)],
    'waiting: Its node has yet to start its containers.',
  ],
  [
    'a sandbox that has failed since',
    status('Pending', [waiting('app', 'ContainerCreating')]),
    [event('FailedCreatePodSandBox', 10), event('Pulling', 20)],
    'stuck: Its node cannot start it: it timed out.',
  ],
])('names %s', async (_what, podStatus, events, expected) => {
  const metadata = { name: 'web', uid: 'uid', creationTimestamp: ago(60) };
  const pod = { metadata, spec: { nodeName: 'a' }, status: podStatus };
  expect(verdict(await pods.examine(pod, contextWith({}, events)))).toBe(expected);
});

const kindIn = (group) =>
  defineResource({ group, version: 'v1', kind: 'Thing', plural: 'things', namespaced: true });

it.each([
  ['settled', Leases, undefined],
  ['unknown', kindIn('gateway.networking.k8s.io'), undefined],
  ['settled', kindIn('example.com'), { status: 'True' }],
  ['settled', kindIn('example.com'), { status: 'True', observedGeneration: 2 }],
  ['waiting', kindIn('example.com'), { status: 'True', observedGeneration: 1 }],
  ['waiting', kindIn('example.com'), { status: 'Unknown' }],
  ['stuck', kindIn('example.com'), { status: 'False' }],
])('judges another kind by its Ready condition: %s (%#)', async (state, resource, ready) => {
  const conditions = ready && [{ type: 'Ready', ...ready }];
  const object = { metadata: { name: 'one', generation: 2 }, status: { conditions } };
  expect(await examinerFor(resource).examine(object, { resource })).toMatchObject({ state });
});

it.each([
  ['still has its claim', [{ state: 'stuck' }], undefined],
  ['has none', [], 'patch'],
])("offers to skip a provisioner's clean-up, or not, if the volume %s", async (_, causes, verb) => {
  const finalizers = ['example.com/provisioner', 'kubernetes.io/pv-protection'];
  const context = contextWith({
    resource: PersistentVolumes,
    ask: async () => ({ notes: [], awaited: [], writes: [], unread: [] }),
    follow: async () => causes,
  });
  const volume = { metadata: { name: 'disk', finalizers, deletionTimestamp: ago(60) } };
  expect((await examineDeletion(volume, context)).next?.kubectl[0]).toBe(verb);
});
