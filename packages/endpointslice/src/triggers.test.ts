import { expect, it } from '@jest/globals';
import { pod, service } from './objects.fixture.js';
import { TriggerTimes } from './trigger-times.js';
import { selectors, wakeOnPods } from './triggers.js';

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
  wakeOnPods({ services, pods, queue, batchPeriodMs: 0 }, new TriggerTimes());
  return outcome;
}

it("finds a pod's Service among 2,000 that share a label with as few reads as among 2", () => {
  expect(wake(2).woken).toEqual(['ns/s1']);
  expect(wake(2000)).toEqual(wake(2));
});
