import { setImmediate as turn } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { Metrics } from '../telemetry/metrics.js';
import { VirtualClock } from '../time/virtual-clock.js';
import { Workers } from './workers.js';

function started(isEager, onKey) {
  const workers = new Workers({
    name: 'test',
    count: 1,
    isEager,
    clock: new VirtualClock(),
    metrics: new Metrics(),
    signal: new AbortController().signal,
    laneOf: () => '',
    async work(key) {
      await Promise.resolve();
      onKey(key, workers.queue);
      return {};
    },
  });
  workers.start();
  return workers.queue;
}

it('begins the key of an eager queue first, and still merges a burst', async () => {
  const begun = [];
  const [plain, eager] = [false, true].map((isEager) => started(isEager, (key) => begun.push(key)));
  plain.add('plain');
  eager.add('eager');
  eager.add('eager');
  await turn();
  await turn();
  expect(begun).toEqual(['eager', 'plain']);
});

it('lets the event loop turn while each key of an eager queue adds the next', async () => {
  let done = 0;
  started(true, (_key, queue) => ++done < 1000 && queue.add(String(done))).add('0');
  await turn();
  expect(done).toBe(1);
  while (done < 1000) await turn();
});
