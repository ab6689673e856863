import { expect, it } from '@jest/globals';
import { pod, service } from './objects.fixture.js';
import { TriggerTimes } from './trigger-times.js';

const at = (second) => `2026-01-01T00:00:0${second}Z`;
const since = (second) =>
  pod(1, { status: { conditions: [{ type: 'Ready', lastTransitionTime: at(second) }] } });
const web = service({}, { creationTimestamp: at(0) });

it("gives a Service's creation first, and then the earliest readiness change since the last take", () => {
  const times = new TriggerTimes();
  times.notePod(web, since(1), undefined);
  expect(times.take(web)).toBe(at(0));
  times.notePod(web, since(5), since(1));
  times.notePod(web, since(3), undefined);
  times.notePod(web, since(4), since(2));
  expect(times.take(web)).toBe(at(3));
  times.notePod(web, since(5), since(5));
  expect(times.take(web)).toBeUndefined();
});
