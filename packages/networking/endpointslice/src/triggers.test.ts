import { expect, it } from '@jest/globals';
import { VirtualClock } from '@kcm/core/testing';
import { selectors } from '@kcm/service-endpoints';
import { pod, service } from './objects.fixture.js';
import { TriggerTimes } from './trigger-times.js';
import { wakeOnPods } from './triggers.js';

/** The Services that a new pod wakes, and how much of the Service cache was read to find them. */
function wake(serviceCount) {
  const filed = new Map();
  for (let i = 0; i < serviceCount; i++) {
    const one = service({ selector: { app: 'shared', part: `p${i}` } }, { name: `s${i}` });
    for (const value of selectors.index(one)) {
      if (!filed.has(value)) filed.set(value, []);
      filed.get(value).push(one);
    }
  }
  const outcome = { woken: [], reads: 0 };
  const services = {
    count: (_index, value) => (outcome.reads++, filed.get(value)?.length ?? 0),
    by: (_index, value) => (
      (outcome.reads += filed.get(value)?.length ?? 1),
      filed.get(value) ?? []
    ),
  };
  const added = pod(1);
  added.metadata.labels = { app: 'shared', part: 'p1' };
  const pods = { onChange: (listener) => listener(added, undefined) };
  const queue = { addAfter: (key) => outcome.woken.push(key) };
  wakeOnPods(
    { services, pods, queue, clock: new VirtualClock(), batchPeriodMs: 0 },
    new TriggerTimes(),
  );
  return outcome;
}

it("finds a pod's Service among 2,000 that share a label with as few reads as among 2", () => {
  expect(wake(2).woken).toEqual(['ns/s1']);
  expect(wake(2000)).toEqual(wake(2));
});

/** How long each change of a pod holds its Service back, when they come `apartMs` apart. */
function holds(changes, { spec, apartMs = 10 } = {}) {
  const web = service(spec);
  const version = (id, state) => {
    if (state === 'absent') return undefined;
    const made = pod(id, { ready: state !== 'unready' });
    const deletionTimestamp = state === 'terminating' ? '2030-01-01T00:00:00Z' : undefined;
    return { ...made, metadata: { ...made.metadata, deletionTimestamp, labels: { app: 'web' } } };
  };
  const services = { count: () => 1, by: () => [web] };
  const delays = [];
  const onChange = (listener) => {
    for (const [id, from, to] of changes.split(', ').map((change) => change.split(' ')))
      listener(version(+id, to), version(+id, from));
  };
  const queue = { addAfter: (_key, delayMs) => delays.push(delayMs) };
  const clock = { monotonic: () => delays.length * apartMs };
  wakeOnPods({ services, pods: { onChange }, queue, clock, batchPeriodMs: 0 }, new TriggerTimes());
  return delays;
}

it.each([
  ['1 absent ready, 2 absent ready, 3 absent ready', [0, 1000, 1000]],
  ['1 absent unready, 2 absent unready, 3 absent ready', [0, 1000, 0]],
  ['1 unready ready, 2 unready ready, 1 ready unready, 2 ready unready', [0, 0, 0, 0]],
  ['1 ready terminating, 2 ready terminating, 1 terminating absent', [0, 0, 1000]],
  ['1 ready terminating, 2 ready absent, 3 ready absent', [0, 0, 0]],
  ['1 terminating absent, 2 absent ready', [0, 0]],
  ['1 absent ready, 1 ready absent, 2 absent ready', [0, 0, 0]],
])('holds the pod changes %s for %j ms', (changes, expected) => {
  expect(holds(changes)).toEqual(expected);
});

it('holds no pod that joins a second after the last', () => {
  expect(holds('1 absent ready, 2 absent ready', { apartMs: 1000 })).toEqual([0, 0]);
});

it('never holds the loss of a pod that is published though not ready', () => {
  const spec = { publishNotReadyAddresses: true };
  const changes = '1 unready absent, 2 unready absent, 3 terminating absent, 4 terminating absent';
  expect(holds(changes, { spec })).toEqual([0, 0, 0, 0]);
});
